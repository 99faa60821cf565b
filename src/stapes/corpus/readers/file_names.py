"""Public corpora whose file and folder names say who speaks, and in which language."""

import re
from pathlib import Path

from stapes.corpus.clips import Clip

_LANGUAGES = {
    "dutch": "nl",
    "english": "en",
    "french": "fr",
    "german": "de",
    "italian": "it",
    "polish": "pl",
    "portuguese": "pt",
    "russian": "ru",
    "spanish": "es",
}


def is_singing(path: Path) -> bool:
    """The DNS Challenge keeps VocalSet, which is sung, among its clean speech."""
    place = path.absolute().as_posix()
    return bool(re.search(r"/clean(?:_fullband)?/(?:VocalSet[^/]*|singing_voice)/", place))


def recognise(path: Path) -> Clip | None:
    """The clip, if ``path`` is laid out as one of the public corpora."""
    place = path.absolute().as_posix()
    readers = (_librispeech, _mls, _voxlingua, _musan, _dns_speech)
    return next((clip for reader in readers if (clip := reader(path, place))), None)


def _librispeech(path: Path, place: str) -> Clip | None:
    """``train-clean-100/19/198/19-198-0001.flac``: speaker, chapter, utterance."""
    match = re.search(r"/(\d+)/(\d+)/\1-\2-\d{4}\.\w+$", place)
    return Clip(path, "librispeech", match[1], "en") if match else None


def _mls(path: Path, place: str) -> Clip | None:
    """``mls_polish_opus/train/audio/6892/10920/6892_10920_000000.opus``: speaker, book, segment."""
    match = re.search(r"/mls_([a-z]+)(?:_opus)?/\w+/audio/(\d+)/(\d+)/\2_\3_\d+\.\w+$", place)
    return Clip(path, "mls", match[2], _LANGUAGES.get(match[1])) if match else None


def _voxlingua(path: Path, place: str) -> Clip | None:
    """``et/VIDEO__U__S12---0012.340-0020.120.wav``. Speakers are held out by the video."""
    match = re.search(r"/([a-z]{2,3})/([\w-]{11})__\w__S\d+---[\d.]+-[\d.]+\.\w+$", place)
    return Clip(path, "voxlingua107", match[2], match[1]) if match else None


def _musan(path: Path, place: str) -> Clip | None:
    """``musan/noise/free-sound/noise-free-sound-0000.wav``. It names no speakers."""
    match = re.search(r"/(music|noise|speech)/([\w-]+)/\1-\2-\d{4}\.\w+$", place)
    return Clip(path, f"musan-{match[2]}") if match else None


def _dns_speech(path: Path, place: str) -> Clip | None:
    """``clean_fullband/read_speech/book_00000_chp_0009_reader_06709_0.wav``, and its kin.

    The challenge's noise and impulse responses are plain folders.
    """
    if reader := re.match(r"book_\d+_chp_\d+_reader_(\d+)_", path.name):
        return Clip(path, "dns", reader[1], "en")
    part = re.search(r"/clean(?:_fullband)?/([a-z]+)_(?:speech|data)/", place)
    return Clip(path, "dns", None, _LANGUAGES.get(part[1])) if part else None
