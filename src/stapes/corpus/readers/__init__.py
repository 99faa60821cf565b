"""Listing the clips of a corpus, whatever its layout.

    for clip in list_clips(Path("LibriSpeech/train-clean-100")):
        print(clip.path, clip.speaker, clip.language)

A folder with a ``clips.csv`` or a Common Voice table is read from that. Elsewhere, files named as
in LibriSpeech, MLS, VoxLingua107, MUSAN or the DNS Challenge get their speaker and language from
the name. Any other audio file is a clip of unknown speaker, and its source is the first sub-folder.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from stapes.audio.reading import AUDIO_SUFFIXES
from stapes.corpus.clips import Clip
from stapes.corpus.readers import common_voice, file_names, musan, table
from stapes.errors import StapesError

_MIXED_ROOTS = ({"speech", "noise"}, {"clean", "noise"}, {"clean_fullband", "noise_fullband"})


def list_clips(folder: Path, unknown_speakers: Sequence[str] = ()) -> Iterator[Clip]:
    """Yield the clips below ``folder`` in a fixed order, one folder in memory at a time.

    ``unknown_speakers`` holds patterns such as ``fleurs/*``, matched against ``source/speaker``.
    They name ids that are not people, and those clips lose their speaker.
    """
    if not folder.is_dir():
        raise StapesError(f"{folder}: no such folder")
    found = False
    for clip in _walk(folder, folder.resolve().name, frozenset()):
        found = True
        name = f"{clip.source}/{clip.speaker}"
        unknown = any(fnmatchcase(name, pattern) for pattern in unknown_speakers)
        yield replace(clip, speaker=None) if unknown else clip
    if not found:
        raise StapesError(f"{folder}: no audio files in this folder or below it")


def _walk(folder: Path, source: str, ancestors: frozenset[Path]) -> Iterator[Clip]:
    here = folder.resolve()
    if here in ancestors:  # a link that leads back up
        return
    if (folder / "validated.tsv").is_file() and (folder / "clips").is_dir():
        yield from common_voice.read_clips(folder)
        return
    entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    listing = next((path for path in entries if path.name.lower() == "clips.csv"), None)
    if listing:
        yield from table.read_clips(listing)
        return
    folders = [path for path in entries if path.is_dir()]
    for parts in _MIXED_ROOTS:
        if not ancestors and parts <= {path.name for path in folders}:
            names = " and ".join(sorted(parts))
            raise StapesError(f"{folder} holds both {names}; name one of those sub-folders")
    sung = musan.tracks_with_vocals(folder)
    for path in entries:
        # A link that leads nowhere is listed, so that it is named when it cannot be read.
        readable = path.is_file() or not path.exists()
        spoken = path.stem not in sung and not file_names.is_singing(path)
        if path.suffix.lower() in AUDIO_SUFFIXES and readable and spoken:
            yield file_names.recognise(path) or Clip(path, source)
    for child in folders:
        yield from _walk(child, source if ancestors else child.name, ancestors | {here})
