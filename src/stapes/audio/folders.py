"""Finding the audio and video files in a folder."""

import os
import stat
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

AUDIO_SUFFIXES = frozenset(
    f".{suffix}"
    for group in (
        "3ga aac ac3 adts aif aifc aiff amb amr ape au awb bwf caf dff dsf dss dts eac3 ec3 f4a",
        "flac g722 g729 gsm ircam latm loas m2a m4a m4b m4r mka mlp mp1 mp2 mp3 mpa mpc mpga nist",
        "oga ogg oma opus qcp ra rf64 shn snd sph spx tak thd tta voc w64 wav wave weba wma wv",
        "3g2 3gp 3gpp asf avi divx dv f4v flv m2t m2ts m4v mkv mov mp4 mpeg mpg mts mxf nut ogm",
        "ogv ogx qt rm rmvb ts vob webm wmv wtv",
    )
    for suffix in group.split()
)
"""What counts as audio in a folder. A file that is named is read whatever its suffix."""


class FolderSearch(NamedTuple):
    """Both lists are sorted. Other suffixes, pipes and devices are passed over."""

    found: list[Path]
    passed_over: list[Path]


def _raise(error: OSError) -> None:
    raise error


def _is_special(path: Path) -> bool:
    """Opening a pipe would wait for ever. A broken link is kept, so that it is reported."""
    try:
        return not stat.S_ISREG(path.stat().st_mode)
    except OSError:
        return False


def search_folder(
    folder: str | os.PathLike[str], on_error: Callable[[OSError], object] = _raise
) -> FolderSearch:
    """The audio and video files below ``folder``, and the others. Hidden ones are in neither."""
    found: list[Path] = []
    passed_over: list[Path] = []
    visited = {Path(folder).resolve()}
    for parent, folders, names in os.walk(folder, onerror=on_error, followlinks=True):
        visited.add(Path(parent).resolve())
        folders[:] = [
            name
            for name in sorted(folders)
            if not name.startswith(".") and Path(parent, name).resolve() not in visited
        ]
        for path in (Path(parent, name) for name in names if not name.startswith(".")):
            is_audio = path.suffix.lower() in AUDIO_SUFFIXES and not _is_special(path)
            (found if is_audio else passed_over).append(path)
    return FolderSearch(sorted(found), sorted(passed_over))


def find_audio(
    folder: str | os.PathLike[str], on_error: Callable[[OSError], object] = _raise
) -> list[Path]:
    """The audio and video files below ``folder``, sorted. Hidden files and folders are left out."""
    return search_folder(folder, on_error).found
