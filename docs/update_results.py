"""Measure the shipped models again, and rewrite one section of results.md and the README's table.

python docs/update_results.py headline DATA WHISPERS
python docs/update_results.py accuracy DATA
python docs/update_results.py robustness DATA
python docs/update_results.py winch DATA
python docs/update_results.py speed
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from stapes import shipped_models
from stapes.errors import StapesError
from stapes.evaluation.tables import markdown_table

ROOT = Path(__file__).resolve().parents[1]
PAGE, README = ROOT / "docs/results.md", ROOT / "README.md"
STREAMING_MODELS = ("base", "tiny", "nano")
LABELLED = ("ten", "ten_noisy", "ten_far", "ten_codecs", "ami")
PEERS = ("silero", "ten-vad", "earshot", "pulsevad")


def stapes(*arguments: str | Path) -> str:
    command = [sys.executable, "-m", "stapes", *arguments, "--markdown"]
    done = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8")
    if done.returncode:
        sys.exit(f"{PAGE.name} is unchanged")
    return done.stdout


def headline(data: Path, whispers: Path) -> str:
    from headline import headline_tables  # Silero's package loads torch, which takes seconds

    return headline_tables(data, whispers, LABELLED, STREAMING_MODELS)


def accuracy(data: Path) -> str:
    return stapes(
        "evaluate",
        *(data / "labelled" / name for name in LABELLED),
        *(f"--no-speech={data / name}" for name in ("noise", "music", "vocal", "singing")),
        *(f"--words={data / 'words'}", "--model=all"),
        *(f"--peer={peer}" for peer in (*PEERS, "silero-cold", "webrtc", "webrtc-1")),
    )


def robustness(data: Path) -> str:
    text = stapes(
        *("evaluate", data / "labelled/ten", data / "labelled/ami", "--sweep"),
        *(f"--model={model}" for model in (*STREAMING_MODELS, "kilo-2k")),
        *(f"--peer={peer}" for peer in PEERS),
    )
    return titled(text, "Robustness")


def winch(data: Path) -> str:
    from winch_study import winch_table

    return winch_table(data, LABELLED, shipped_models())


def speed() -> str:
    return stapes(
        "bench", "--model=all", "--file-minutes=60", f"--audio={ROOT / 'examples/talk.mp3'}"
    )


def titled(text: str, title: str) -> str:
    """A heading with its caption and table."""
    found = re.search(rf"^### {title}\n(?:(?!\|).*\n)*(?:\|.*\n)+", text, re.MULTILINE)
    if not found:
        raise StapesError(f"there is no table called {title!r}")
    return found[0]


def rows_of(table: str) -> list[dict[str, str]]:
    lines = [line[2:-2].split(" | ") for line in table.splitlines() if line.startswith("|")]
    header, _, *rows = lines
    return [dict(zip(header, row, strict=True)) for row in rows]


def readme_table(page: str) -> str:
    """Figures copied from the page, so that the two agree. Silero's speed is its fastest port's."""
    speeds = {
        row["Detector"].split()[0]: row["Streaming"] for row in rows_of(titled(page, "Throughput"))
    }
    silero = max(
        (speeds.get(name, "0") for name in ("silero", "livekit")),
        key=lambda text: int(text.replace(",", "")),
    )
    header = ["Detector", "Parameters", "Dev AUC", "Segment F1", "False segments"]
    rows = [
        [
            *(row[name] for name in header),
            silero if "Silero" in row["Detector"] else speeds[row["Detector"].strip("`")],
        ]
        for row in rows_of(titled(page, "In brief"))
    ]
    return markdown_table([*header, "Times real time"], rows)


def replace_section(path: Path, name: str, tables: str) -> None:
    section = re.compile(rf"(<!-- {name} -->\n).*(<!-- /{name} -->)", re.DOTALL)
    text, count = section.subn(
        lambda found: f"{found[1]}\n{tables}\n{found[2]}", path.read_text(encoding="utf-8")
    )
    if not count:
        raise StapesError(f"{path.name} has no '{name}' markers, so it is unchanged")
    path.write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    sections = parser.add_subparsers(required=True)
    for measure in (headline, accuracy, robustness, winch, speed):
        options = sections.add_parser(measure.__name__)
        options.set_defaults(measure=measure)
        if measure is not speed:
            options.add_argument("data", type=Path, help="the sets that results.md describes")
        if measure is headline:
            options.add_argument("whispers", type=Path, help="a folder of whispered sentences")
    folders = vars(parser.parse_args())
    measure = folders.pop("measure")
    try:
        tables = measure(**folders)
        print(tables)
        replace_section(PAGE, measure.__name__, tables)
        if measure in (headline, speed):
            replace_section(README, "headline", readme_table(PAGE.read_text(encoding="utf-8")))
    except StapesError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
