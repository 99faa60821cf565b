"""Write a recording's subtitles as SRT, with faster-whisper.

    pip install faster-whisper
    python examples/subtitles.py examples/talk.mp3 > talk.srt

Whisper does the work for 30 s of audio in every call, and invents words where nobody speaks. So it
is given chunks that hold only speech, and each word's time is mapped back to the recording.
"""

import argparse
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from faster_whisper import WhisperModel

import stapes
from stapes.audio import read_mono

SETTINGS: dict[str, Any] = {"pad_seconds": 0.2, "max_segment_seconds": 30}
TAIL_SECONDS = 0.7
"""So little is left of a chunk only after its last word. Whisper would spend a call on it."""
CUE_SECONDS, CUE_CHARACTERS, PAUSE_SECONDS = 7, 80, 0.5


class Text(NamedTuple):
    start: float
    end: float
    text: str


def transcribe(
    whisper: WhisperModel,
    chunks: Iterable[stapes.SpeechChunk],
    language: str | None = None,
    **options: Any,
) -> Iterator[Text]:
    """Each word, with its times in the recording. The first chunk settles an unknown language."""
    for chunk in chunks:
        audio = chunk.audio.astype("float32") / 32768
        parts, heard = whisper.transcribe(audio, language, word_timestamps=True, **options)
        language = heard.language
        for part in parts:
            yield from (Text(*chunk.source_span(w.start, w.end), w.word) for w in part.words)
            if part.end > chunk.duration - TAIL_SECONDS:
                break


def cues(words: Iterable[Text]) -> list[Text]:
    """A cue ends with a sentence, at a pause, or when it is full."""
    joined: list[Text] = []
    for word in words:
        if (
            joined
            and not (cue := joined[-1]).text.endswith((".", "?", "!"))
            and word.start - cue.end < PAUSE_SECONDS
            and word.end - cue.start <= CUE_SECONDS
            and len(cue.text + word.text) <= CUE_CHARACTERS
        ):
            joined[-1] = Text(cue.start, word.end, cue.text + word.text)
        else:
            joined.append(word)
    return joined


def clock(seconds: float) -> str:
    whole, milliseconds = divmod(round(seconds * 1000), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02},{milliseconds:03}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("recording")
    parser.add_argument("--recogniser", default="tiny", help="a faster-whisper model or folder")
    parser.add_argument("--language", help="such as en; by default Whisper detects it")
    arguments = parser.parse_args()

    samples = read_mono(arguments.recording)
    chunks = stapes.pack_speech(samples, 16_000, stapes.detect(samples, 16_000, **SETTINGS))
    if not chunks:
        sys.exit(f"{arguments.recording}: no speech, so no subtitles")
    whisper = WhisperModel(arguments.recogniser, compute_type="auto")
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    for number, cue in enumerate(cues(transcribe(whisper, chunks, arguments.language)), 1):
        print(f"{number}\n{clock(cue.start)} --> {clock(cue.end)}\n{' '.join(cue.text.split())}\n")


if __name__ == "__main__":
    try:
        main()
    except (stapes.StapesError, OSError) as error:
        sys.exit(str(error))
