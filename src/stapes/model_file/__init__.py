"""What a model is made of, and its files.

>>> model = decode(Path("mine.stapes").read_bytes())
"""

from stapes.model_file.binary import decode, encode

__all__ = ["decode", "encode"]
