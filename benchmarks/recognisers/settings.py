"""Compare settings for the subtitles example, on audio that the benchmark does not report.

python -m benchmarks.recognisers.settings CORPUS [PAD_SECONDS,MIN_EVIDENCE]...

The speech and the sounds are those that training holds out.
"""

import argparse
import os
from pathlib import Path

from benchmarks.frame import ROOT, Bench, Table
from benchmarks.recognisers.recordings import recordings
from benchmarks.recognisers.scoring import HEADER, cells, english_clips, more_lost, score
from benchmarks.recognisers.whisper import Whisper, our_chunks, silero_chunk_count
from recipes.validation_set import held_out

CLIPS = 60
SOURCES = ("common_voice_en", "librispeech", "speechocean762")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("settings", nargs="*", default=["0.3,0.3", "0.3,0.8", "0.2,0.8"])
    options = parser.parse_args()
    cache = Path(os.environ.get("STAPES_BENCHMARK_CACHE", ROOT / "runs" / "benchmarks" / "cache"))
    bench = Bench(options.corpus, options.corpus, cache)
    whisper, corpus = Whisper(bench), held_out(options.corpus, cache / "training")
    talk = [c.clip.path for c in corpus.speech.clips if c.clip.source in SOURCES]
    pools = {"noise": corpus.noise, "music": corpus.music, "vocal": corpus.wordless}
    sounds = {kind: [c.clip.path for c in pool.clips] for kind, pool in pools.items()}
    made = list(recordings(english_clips(bench, whisper, talk[:: len(talk) // CLIPS]), sounds))
    silero = [score(each, whisper.with_silero(each.samples)) for each in made]
    rows = [["Silero", *cells(silero), sum(silero_chunk_count(each.samples) for each in made), ""]]
    for pair in options.settings:
        values = dict(
            zip(("pad_seconds", "min_evidence"), map(float, pair.split(",")), strict=True)
        )
        ours = [score(each, whisper.with_stapes(each.samples, **values)) for each in made]
        chunks = sum(len(our_chunks(each.samples, **values)) for each in made)
        rows.append([pair, *cells(ours), chunks, more_lost(ours, silero)])
    header = ["Padding, evidence", *HEADER, "Chunks", "More words lost"]
    print(Table("", "", header, rows).grid())


if __name__ == "__main__":
    main()
