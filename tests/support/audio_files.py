"""Making audio files for tests without the code under test, and judging segments."""

import subprocess
import sys
import wave
from pathlib import Path

import av
import numpy as np

PROGRAM = [sys.executable, "-m", "stapes"]


def write_wav(path, samples, rate=16_000):
    """int16 (samples,) or (samples, channels), through the standard library."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setnchannels(1 if samples.ndim == 1 else samples.shape[1])
        file.setsampwidth(2)
        file.setframerate(rate)
        file.writeframes(samples.astype("<i2").tobytes())
    return path


def encode(path, samples, codec, rate=16_000, *, container=None, delay=0, video=False, **options):
    """Any codec. ``video`` adds a picture, which starts ``delay`` seconds before the sound."""
    samples = samples.reshape(len(samples), -1)
    layout = f"{samples.shape[1]}c"
    kind = {"int16": "s16", "int32": "s32", "float32": "flt", "float64": "dbl"}[samples.dtype.name]
    with Path(path).open("w+b") as file, av.open(file, "w", container, options=options) as output:
        track = output.add_stream(codec, rate, layout=layout)
        for offered in track.codec_context.codec.audio_formats:
            if offered.packed.name == kind:
                track.codec_context.format = offered
        if video:
            picture = output.add_stream("mpeg4", 5, width=32, height=32)
            for _ in range(int(5 * (len(samples) / rate + delay + 2))):
                black = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8), "rgb24")
                output.mux(picture.encode(black))
            output.mux(picture.encode(None))
        for start in range(0, len(samples), 4096):
            packed = np.ascontiguousarray(samples[start : start + 4096]).reshape(1, -1)
            frame = av.AudioFrame.from_ndarray(packed, kind, layout)
            frame.sample_rate, frame.pts = rate, start + delay * rate
            output.mux(track.encode(frame))
        output.mux(track.encode(None))
    return path


def decode(path):
    """((samples, channels) as stored, rate, codec name)."""
    with av.open(str(path)) as container:
        track = container.streams.audio[0]
        parts = [
            frame.to_ndarray().T if frame.format.is_planar else frame.to_ndarray()
            for frame in container.decode(track)
        ]
        samples = np.concatenate([part.reshape(-1, track.codec_context.channels) for part in parts])
        return samples, track.codec_context.sample_rate, track.codec_context.name


def at_rate(samples, rate):
    """16 kHz int16 at another rate, by ideal band-limited interpolation."""
    padded = np.pad(samples, (0, -len(samples) % 16_000))
    count = len(padded) // 16_000 * rate
    resampled = np.fft.irfft(np.fft.rfft(padded), count) * rate / 16_000
    return np.rint(resampled[: len(samples) * rate // 16_000]).clip(-32768, 32767).astype(np.int16)


def frame_f1(found, truth):
    """Agreement of two lists of (start, end) seconds, on a 10 ms grid."""
    ours, theirs = (
        {frame for start, end in spans for frame in range(round(start * 100), round(end * 100))}
        for spans in (found, truth)
    )
    return 2 * len(ours & theirs) / (len(ours) + len(theirs))


def peak_kilobytes(*arguments):
    """The peak memory of one run of the program, on Linux."""
    report = "import atexit; atexit.register(lambda: print(open('/proc/self/status').read()))"
    code = f"{report}; from stapes.cli.app import main; main()"
    command = [sys.executable, "-c", code, *map(str, arguments)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return int(output.split("VmHWM:")[1].split()[0])
