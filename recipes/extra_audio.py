"""Build the training audio that comes from Debian packages: telephone prompts and music.

    apt-get install asterisk-core-sounds-{en,es,fr,it,ru}-wav asterisk-moh-opsound-wav \
        hyperrogue-music fluidsynth fluid-soundfont-gm
    python recipes/extra_audio.py FOLDER
"""

import csv
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

from stapes.audio import read_mono

SHARE = Path("/usr/share")
RATE = 16_000
PROMPTS_PER_VOICE = 70
GENERATED_PIECES = 260
SCALES = ((0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 10), (0, 3, 5, 6, 7, 10), (0, 2, 4, 7, 9))
VOCAL_PROGRAMS = {52, 53, 54, 85}
LEAD_PROGRAMS = (21, 22, 26, 29, 30, 40, 41, 42, 56, 57, 59, 60, *range(64, 80), 109, 110, 111)
TICKS_PER_BEAT = 24

Message = tuple[int, bytes]


def save(path: Path, samples: NDArray[np.int16]) -> None:
    """Write Ogg Opus, like the rest of the corpus, so that the codec is no clue to the class."""
    path.parent.mkdir(parents=True, exist_ok=True)
    peak = max(1, int(np.abs(samples.astype(np.int32)).max()))
    frame = av.AudioFrame.from_ndarray(
        (samples * (23_000 / peak)).astype(np.int16)[None], format="s16", layout="mono"
    )
    frame.sample_rate = RATE
    with av.open(str(path), "w") as container:
        options = {"b": "28k", "compression_level": "3"}
        stream = container.add_stream("libopus", RATE, options, layout="mono")
        container.mux([*stream.encode(frame), *stream.encode(None)])


def prompts(folder: Path, rng: np.random.Generator) -> None:
    rows = [("path", "speaker", "language")]
    for voice in sorted((SHARE / "asterisk/sounds").glob("??_??_?_*")):
        spoken = [
            path
            for path in sorted(voice.rglob("*.wav"))
            if path.stat().st_size < 200_000
            and not any(word in str(path) for word in ("beep", "tone", "silence", "tt-", "confb"))
        ]
        for number in rng.permutation(len(spoken))[:PROMPTS_PER_VOICE]:
            name = f"{voice.name}/{number}.opus"
            save(folder / name, read_mono(spoken[number]))
            rows.append((name, voice.name.rpartition("_")[2], voice.name[:2]))
    with (folder / "clips.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def recorded_music(folder: Path) -> None:
    # FFmpeg refuses the headers of some of HyperRogue's other tracks.
    tracks = [*(SHARE / "asterisk/moh").glob("*.wav"), *SHARE.glob("hyperrogue/music/hr3-*.ogg")]
    for track in sorted(tracks):
        samples = read_mono(track)
        for number, start in enumerate(np.linspace(0, len(samples) - 20 * RATE, 5).astype(int)):
            save(folder / f"{track.stem}_{number}.opus", samples[start : start + 20 * RATE])


def part(rng: np.random.Generator, channel: int, notes: list[int], ticks: int) -> list[Message]:
    """One instrument's random walk. Channel 0 leads, with vibrato and slides; 9 is the drums."""
    programs = LEAD_PROGRAMS if channel == 0 and rng.random() < 0.7 else range(112)
    program = rng.choice([number for number in programs if number not in VOCAL_PROGRAMS])
    messages = [(0, bytes([0xC0 | channel, 0 if channel == 9 else program]))]
    lengths = rng.choice([6, 12, 12, 24, 24, 48, 96][: 4 if channel in (0, 9) else 7], 3)
    chord = (0, 2, 4) if channel == 1 else (0,)
    tick, degree = 0, int(rng.integers(len(notes)))
    while tick < ticks:
        length = int(rng.choice(lengths))
        degree = int(np.clip(degree + rng.integers(-3, 4), 0, len(notes) - 5))
        if rng.random() < 0.85:
            end = tick + max(2, int(length * rng.uniform(0.5, 1)))
            loudness = int(rng.integers(85, 125) if channel == 0 else rng.integers(45, 100))
            for note in (notes[degree + step] for step in chord):
                messages.append((tick, bytes([0x90 | channel, note, loudness])))
                messages.append((end, bytes([0x80 | channel, note, 0])))
            if channel == 0:
                slide = rng.integers(-60, 60) * (rng.random() < 0.25)
                messages.append((tick, bytes([0xB0, 1, rng.integers(100)])))
                for at in range(6):
                    messages.append((tick + at, bytes([0xE0, 0, 64 + slide * (5 - at) // 5])))
        tick += length
    return messages


def midi_piece(rng: np.random.Generator, seconds: float) -> bytes:
    beat_seconds = 60 / rng.uniform(60, 170)
    ticks = int(seconds / beat_seconds * TICKS_PER_BEAT)
    key, scale = int(rng.integers(12)), SCALES[rng.integers(len(SCALES))]
    messages = [(0, b"\xff\x51\x03" + int(beat_seconds * 1e6).to_bytes(3))]
    for channel, lowest in (
        (0, int(rng.choice([36, 48, 48, 60]))),
        (1, 48),
        (2, 24),
        (3, 48),
        (9, 0),
    ):
        notes = [lowest + key + 12 * octave + step for octave in range(3) for step in scale]
        if channel == 0 or rng.random() < 0.55:
            messages += part(rng, channel, list(range(35, 56)) if channel == 9 else notes, ticks)
    track, now = b"", 0
    for tick, message in sorted(messages, key=lambda item: item[0]):
        high, low = divmod(tick - now, 128)
        track += bytes([0x80 | high, low]) + message
        now = tick
    track += b"\x00\xff\x2f\x00"
    return struct.pack(">4sIHHH4sI", b"MThd", 6, 0, 1, TICKS_PER_BEAT, b"MTrk", len(track)) + track


def generated_music(folder: Path, rng: np.random.Generator) -> None:
    font = SHARE / "sounds/sf2/FluidR3_GM.sf2"
    with tempfile.TemporaryDirectory() as scratch:
        midi, wave = Path(scratch, "piece.mid"), Path(scratch, "piece.wav")
        for number in range(GENERATED_PIECES):
            midi.write_bytes(midi_piece(rng, 12))
            options = ["-niq", "-r", "32000", "-o", "synth.dynamic-sample-loading=1"]
            command = ["fluidsynth", *options, "-F", str(wave), str(font), str(midi)]
            subprocess.run(command, check=True, capture_output=True)
            save(folder / f"{number:03}_piece.opus", read_mono(wave)[: 12 * RATE])


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    root = Path(sys.argv[1])
    prompts(root / "speech/asterisk", np.random.default_rng(0))
    recorded_music(root / "music/debian")
    generated_music(root / "music/generated", np.random.default_rng(1))
