"""Making audio files for tests without the code under test, and judging segments."""

import subprocess
import sys
import wave
from pathlib import Path
from types import SimpleNamespace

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


def encode(
    path,
    samples,
    codec,
    rate=16_000,
    *,
    container=None,
    delay=0,
    video=False,
    retime=lambda seconds: seconds,
    piped=False,
    **options,
):
    """Any codec. ``video`` adds a picture, which starts ``delay`` seconds before the sound.

    ``retime`` gives each packet a new time, or None to lose it. With ``piped`` the writer cannot
    go back to state the file's length.
    """
    samples = samples.reshape(len(samples), -1)
    layout = f"{samples.shape[1]}c"
    kind = {"int16": "s16", "int32": "s32", "float32": "flt", "float64": "dbl"}[samples.dtype.name]
    with Path(path).open("w+b") as file:
        target = SimpleNamespace(name=file.name, write=file.write) if piped else file
        with av.open(target, "w", container, options=options) as output:
            track = output.add_stream(codec, rate, layout=layout)
            for offered in track.codec_context.codec.audio_formats:
                if offered.packed.name == kind:
                    track.codec_context.format = offered
            if codec.startswith("wma"):
                track.codec_context.bit_rate = 32_000
            packets = []
            if video:
                seconds = len(samples) / rate + delay + 2
                packets += _picture(output, "mpeg4" if video is True else video, seconds)
            for packet in _sound(track, samples, kind, rate, delay):
                tick = float(packet.time_base)
                if (seconds := retime(packet.pts * tick)) is not None:
                    packet.pts = packet.dts = round(seconds / tick)
                    packets.append(packet)
            output.mux(sorted(packets, key=lambda packet: packet.dts * float(packet.time_base)))
    return path


def _picture(output, codec, seconds):
    picture = output.add_stream(codec, 5, width=32, height=32)
    black = np.zeros((32, 32, 3), np.uint8)
    for _ in range(int(5 * seconds)):
        yield from picture.encode(av.VideoFrame.from_ndarray(black, "rgb24"))
    yield from picture.encode(None)


def _sound(track, samples, kind, rate, delay=0):
    for start in range(0, len(samples), 4096):
        packed = np.ascontiguousarray(samples[start : start + 4096]).reshape(1, -1)
        frame = av.AudioFrame.from_ndarray(packed, kind, f"{samples.shape[1]}c")
        frame.sample_rate, frame.pts = rate, start + delay * rate
        yield from track.encode(frame)
    yield from track.encode(None)


def encode_tracks(path, tracks, default=None):
    """Several int16 AAC tracks at 16 kHz, by language. ``default`` is the one to flag as such."""
    with av.open(str(path), "w") as output:
        streams = []
        for language, samples in tracks.items():
            samples = samples.reshape(len(samples), -1)
            stream = output.add_stream("aac", 16_000, layout=f"{samples.shape[1]}c")
            stream.metadata["language"] = language
            stream.disposition = av.stream.Disposition.default.value * (language == default)
            streams.append((stream, samples))
        for stream, samples in streams:
            output.mux(list(_sound(stream, samples, "s16", 16_000)))
    return path


def lags(found, source):
    """For each tenth of a second of ``found`` that is in ``source``, how many seconds late it is.

    Both are at 16 kHz. Stretches that are quiet or garbled match nothing, and are left out.
    """
    found, source, width = found[::2].astype(float), source[::2].astype(float), 800
    size = 1 << len(source).bit_length()
    spectrum, energy = np.fft.rfft(source, size), np.cumsum(np.append(0, source**2))
    norms = np.sqrt(np.abs(energy[width:] - energy[:-width])) + 1e3
    late = []
    for start in range(0, len(found) - width, 3 * width):
        window, same = found[start : start + width], source[start : start + width]
        if window.std() < 100:
            continue
        window = window / np.linalg.norm(window)
        if len(same) == width and window @ same > 0.8 * norms[start - 1]:
            late.append(0.0)
            continue
        match = np.fft.irfft(spectrum * np.fft.rfft(window, size).conj())[: len(norms)] / norms
        if match.max() > 0.8:
            late.append((start - match.argmax()) / 8_000)
    return np.array(late)


def babble(seconds):
    """int16 noise at 16 kHz that codecs keep well, and in which no stretch is like another."""
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=seconds * 16_000))
    spectrum[: 200 * seconds] = spectrum[1_500 * seconds :] = 0
    return (np.fft.irfft(spectrum) * 8_000).astype(np.int16)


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
