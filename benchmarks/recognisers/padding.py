"""Compare paddings for the subtitles example, on audio that the benchmark does not report.

python -m benchmarks.recognisers.padding [SECONDS]...
"""

import os
import sys
from functools import partial
from pathlib import Path

from benchmarks.frame import ROOT, Bench, Table
from benchmarks.recognisers.recordings import recordings, sounds_in
from benchmarks.recognisers.scoring import HEADER, cells, english_clips, more_lost, score
from benchmarks.recognisers.whisper import Transcript, Whisper, our_chunks, silero_chunk_count

DATA = ROOT / "tests" / "data"


def main() -> None:
    cache = os.environ.get("STAPES_BENCHMARK_CACHE", ROOT / "runs" / "benchmarks" / "cache")
    bench = Bench(DATA, DATA, Path(cache))
    whisper = Whisper(bench)
    talk = [*sorted(DATA.glob("speech/*.opus")), DATA / "conversation.flac"]
    sounds = sounds_in(noise=DATA / "noise", music=DATA / "music")
    made = list(recordings(english_clips(bench, whisper, talk), sounds))
    silero = []
    for each in made:
        job = partial(whisper.with_silero, each.samples)
        transcript = Transcript(*bench.cached(job, "Silero", whisper.key, each.samples))
        silero.append(score(each, transcript))
    rows = [["Silero", *cells(silero), sum(silero_chunk_count(each.samples) for each in made), ""]]
    for pad in map(float, sys.argv[1:] or ["0.12", "0.3", "0.5"]):
        ours = [score(each, whisper.with_stapes(each.samples, pad_seconds=pad)) for each in made]
        chunks = sum(len(our_chunks(each.samples, pad_seconds=pad)) for each in made)
        rows.append([f"{pad:g} s", *cells(ours), chunks, more_lost(ours, silero)])
    print(Table("", "", ["Padding", *HEADER, "Chunks", "More words lost"], rows).grid())


if __name__ == "__main__":
    main()
