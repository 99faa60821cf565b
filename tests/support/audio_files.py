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
    noisy=False,
    retime=lambda seconds: seconds,
    piped=False,
    **options,
):
    """Any codec. ``video`` adds a picture, which starts ``delay`` seconds before the sound.

    ``retime`` gives each packet a new time, or None to lose it. With ``piped`` the writer cannot
    go back to state the file's length. A ``noisy`` picture has large frames.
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
            if codec == "libmp3lame" and samples.shape[1] > 1:
                track.codec_context.options = {"abr": "1"}  # LAME 4 cannot end a constant rate
            packets = []
            if video:
                seconds = len(samples) / rate + delay + 2
                packets += _picture(output, "mpeg4" if video is True else video, seconds, noisy)
            for packet in _sound(track, samples, kind, rate, delay):
                tick = float(packet.time_base)
                if (seconds := retime(packet.pts * tick)) is not None:
                    packet.pts = packet.dts = round(seconds / tick)
                    packets.append(packet)
            output.mux(sorted(packets, key=lambda packet: packet.dts * float(packet.time_base)))
    return path


def _picture(output, codec, seconds, noisy):
    side = 256 if noisy else 32
    picture = output.add_stream(codec, 5, width=side, height=side)
    if noisy:
        picture.codec_context.bit_rate = 4_000_000
    for number in range(int(5 * seconds)):
        colours = np.random.default_rng(number).integers(0, 1 + 255 * noisy, (side, side, 3), "u1")
        yield from picture.encode(av.VideoFrame.from_ndarray(colours, "rgb24"))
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


def assert_plays(found, expected, late=0.075, but=None):
    """Each quarter second of ``expected`` is in ``found``, within ``late`` seconds of its place.

    Both are at 16 kHz. Silence must be silent. ``but`` is a span of seconds that is not compared.
    Some containers cannot say how much silence the encoder put first, hence the default.
    """
    reach, width = round(late * 16_000), 4_000
    edge = 2 * reach + 1_600
    assert abs(len(found) - len(expected)) <= edge, f"it lasts {len(found) / 16_000:.2f} s"
    found = np.pad(found.astype(float), (reach, edge + reach))
    size = 1 << (width + 2 * reach).bit_length()
    for start in range(0, len(expected) - width + 1, width):
        if but and but[0] * 16_000 < start + width and start < but[1] * 16_000:
            continue
        wanted, near = expected[start : start + width], found[start : start + width + 2 * reach]
        place = f"at {start / 16_000:.2f} s"
        if not wanted.any():
            assert np.median(np.abs(near)) < 30, f"sound {place}"
        elif np.count_nonzero(wanted) > 0.9 * width:
            sums = np.fft.irfft(np.fft.rfft(near, size) * np.fft.rfft(wanted, size).conj())
            best = near[sums[: 2 * reach + 1].argmax() :][:width]
            assert best @ wanted > 0.7 * np.linalg.norm(best) * np.linalg.norm(wanted), place
            assert 0.6 < best.std() / wanted.std() < 1.4, f"the level is wrong {place}"


def lateness(found, expected):
    """How many seconds late a stretch of 16 kHz audio is."""
    size = 1 << (len(found) + len(expected)).bit_length()
    sums = np.fft.irfft(np.fft.rfft(found, size) * np.fft.rfft(expected, size).conj())
    assert sums.max() > 0.5 * np.linalg.norm(expected.astype(float)) ** 2
    return ((sums.argmax() + size // 2) % size - size // 2) / 16_000


def silenced(samples, start, end):
    """A copy that is silent from ``start`` to ``end`` seconds."""
    samples = samples.copy()
    samples[round(start * 16_000) : round(end * 16_000)] = 0
    return samples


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
