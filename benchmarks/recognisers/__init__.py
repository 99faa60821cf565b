"""Feeding Whisper.

Whisper is `openai/whisper-tiny` from the model hub, run by faster-whisper in INT8 on one thread,
with greedy decoding, word times, no prompt from earlier text and at most 200 tokens a call. Stapes
feeds `WhisperModel.transcribe` as [the subtitles example](../../examples/subtitles.py) does. Silero
is faster-whisper's own, at its defaults: `vad_filter=True` in that same call. With no detector,
that call hears everything.

The English clips of TEN VAD's test set are put in a random order, 3 to 17 s apart. Held-out noise,
music, or laughs and coughs fill the pauses. That is done in four conditions, and a fifth recording
has no talk. The truth is model-labelled: it is the same Whisper's transcript of each clean clip.

**Word errors** are the edits that turn the transcript into the truth, as a share of its words.
**Words lost** are its words that are missing or wrong. **Invented words** are those not in the
truth that lie over half a second from any clip. So small a Whisper drops or garbles whole phrases
at the least change in a chunk: read the interval before you rank two rows.

`python -m benchmarks.recognisers.settings` compares settings, on other speech and sounds.
"""

from collections.abc import Callable, Iterator
from functools import partial
from time import process_time

from benchmarks.frame import Bench, Table, machine
from benchmarks.recognisers.recordings import RATE, Samples, recordings, sounds_in
from benchmarks.recognisers.scoring import HEADER, Score, cells, english_clips, more_lost, score
from benchmarks.recognisers.whisper import Transcript, Whisper, our_chunks, silero_chunk_count
from stapes.audio import find_audio

SILERO = "Silero"


def measure(bench: Bench) -> Iterator[Table]:
    talk = sorted(find_audio(bench.test_set("labelled/ten")))
    sounds = sounds_in(**{kind: bench.test_set(kind) for kind in ("noise", "music", "vocal")})
    whisper = Whisper(bench)
    made = list(recordings(english_clips(bench, whisper, talk), sounds))
    peers = {SILERO: whisper.with_silero, "No detector": whisper.alone}
    models = bench.chosen_models or ["base"]
    detectors: dict[str, Callable[[Samples], Transcript]] = {
        f"`{model}`": partial(whisper.with_stapes, model=model) for model in models
    }
    scores: dict[str, list[Score]] = {}
    seconds = {}
    for name, run in (detectors | peers).items():
        start = process_time()
        transcripts = [run(made[0].samples)]
        seconds[name] = process_time() - start
        for recording in made[1:]:
            job, key = partial(run, recording.samples), (name, whisper.key, recording.samples)
            transcripts.append(Transcript(*bench.cached(job, *key)) if name in peers else job())
        scores[name] = list(map(score, made, transcripts))

    minutes = [len(recording.samples) / RATE / 60 for recording in made]
    yield Table(
        "In all",
        f"{sum(minutes):.0f} minutes with {sum(each.words for each in scores[SILERO]):,} words. "
        f"The time is of one run on the first recording, of {minutes[0]:.0f} minutes, with "
        f"detection. {machine()}.",
        ["Detector", *HEADER, "Processor time"],
        [[name, *cells(each), f"{seconds[name]:.1f} s"] for name, each in scores.items()],
    )
    yield Table(
        "Against Silero",
        "With a 95% interval. Below zero, Stapes loses fewer.",
        ["Model", "More words lost"],
        [[name, more_lost(scores[name], scores[SILERO])] for name in detectors],
    )
    audio = [recording.samples for recording in made]
    ours = [[f"`{m}`", sum(len(our_chunks(x, model=m)) for x in audio)] for m in models]
    theirs = bench.cached(lambda: sum(map(silero_chunk_count, audio)), "chunks", whisper.key, audio)
    yield Table(
        "Chunks",
        "Before Whisper hears them. If it stops early in a chunk, it is called on the rest.",
        ["Detector", "Chunks"],
        [*ours, ["faster-whisper's batched pipeline", theirs]],
    )
    yield Table(
        "By condition",
        "",
        ["Recording", "Detector", *HEADER],
        [
            [recording.name, name, *cells([each[index]])]
            for index, recording in enumerate(made)
            for name, each in scores.items()
        ],
        keys=2,
    )
