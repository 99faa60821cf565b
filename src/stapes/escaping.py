"""Users' text, such as a file's name, made safe to show: it stays text wherever it goes.

>>> printable("red\\x1b[31m.wav")
'red\\\\x1b[31m.wav'
>>> csv_cell("=1+1.wav")
'./=1+1.wav'
"""

import re

# Control codes, the marks that break a line or reverse its direction, and the bytes of a name
# that is not UTF-8. Wide spaces and joiners are left alone: ordinary names hold them.
_STEERING = r"\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff"


def _spelled_out(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()


def printable(text: str) -> str:
    """Text on one line that cannot steer a terminal."""
    return re.sub(rf"[\t\n{_STEERING}]", _spelled_out, text)


def csv_cell(text: str) -> str:
    """A name as one CSV cell, quoted if need be, that no spreadsheet runs and no terminal obeys."""
    text = re.sub(f"[{_STEERING}]", _spelled_out, text)
    if text[:1].isspace() or text.startswith(("=", "+", "-", "@")):
        text = f"./{text}"  # as a path it means the same, and it is no formula
    # Quoted for any separator, because spreadsheets differ by locale in where they split.
    return '"{}"'.format(text.replace('"', '""')) if re.search(r'[",;\t\n]', text) else text


def markdown_text(text: str) -> str:
    """Text that Markdown shows as it is, also in a table's cell."""
    return re.sub(r"[\\`*<>|&~\[]|(?<!\w)_|_(?!\w)", r"\\\g<0>", printable(text))


def one_field(name: str) -> str:
    """A name for RTTM or Kaldi, which have no quoting. RTTM readers take ";" to start a comment."""
    return re.sub(r"[\s;]", "_", "".join(c if c.isprintable() else "_" for c in name)) or "_"
