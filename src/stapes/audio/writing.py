"""Writing audio files, which keep their source's rate, channels and samples unless told not to."""

import errno
import io
import wave
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

from stapes.audio.frames import frame_of
from stapes.audio.reading import AudioReader
from stapes.errors import StapesError
from stapes.model_file.layers import SAMPLE_RATE

# For each suffix: the container, and the codec for each depth that it holds exactly. A depth is
# a count of integer bits, or the name of a float type or a companding law.
_COMPANDED = {"mulaw": "pcm_mulaw", "alaw": "pcm_alaw"}
_LITTLE = {
    **{"8": "pcm_u8", "16": "pcm_s16le", "24": "pcm_s24le", "32": "pcm_s32le"},
    **{"flt": "pcm_f32le", "dbl": "pcm_f64le", **_COMPANDED},
}
_BIG = {depth: codec.replace("le", "be") for depth, codec in _LITTLE.items()} | {"8": "pcm_s8"}
_COARSE = ("8", *_COMPANDED)
_UP_TO_24 = (*_COARSE, "16", "24")
_LOSSLESS = {
    ".wav": ("wav", _LITTLE),
    ".w64": ("w64", _LITTLE),
    ".flac": ("flac", dict.fromkeys(_UP_TO_24, "flac")),
    ".aiff": ("aiff", _BIG),
    ".aif": ("aiff", _BIG),
    ".au": ("au", _BIG),
    ".caf": ("caf", _BIG),
}
_LOSSY = {
    ".mp3": ("mp3", "libmp3lame"),
    ".m4a": ("ipod", "aac"),
    ".ogg": ("ogg", "libopus"),
    ".opus": ("opus", "libopus"),
    ".webm": ("webm", "libopus"),
}
_SAMPLE_FORMATS = {"24": "s32", "32": "s32", "flt": "flt", "dbl": "dbl"}
_LOSSY_BITS_PER_CHANNEL = 96_000


class Encoding(NamedTuple):
    """How to write a file. Blocks in the packed ``sample_format`` are stored unchanged."""

    container: str
    codec: str
    sample_format: str
    sample_rate: int
    layout: av.AudioLayout
    bit_rate: int | None = None


class Conversion(NamedTuple):
    """What to change on the way from a source to a new file. By default, nothing."""

    sample_rate: int | None = None
    mono: bool = False
    bit_rate: int | None = None
    channel: int | None = None
    """With ``mono``, the one channel to keep in place of a mix."""


def _depth(track: av.AudioStream) -> str | None:
    """What holds the track's samples exactly, or None for a lossy one."""
    decoder = track.codec_context
    name, header = decoder.codec.name, decoder.extradata or b""
    if name in _COMPANDED.values():
        return name.removeprefix("pcm_")
    if not decoder.codec.lossless:
        return None
    assert decoder.format, "a track that was opened has a sample format"
    stored = decoder.format.packed.name
    if stored != "s32":
        return {"u8": "8", "s16": "16", "s64": "dbl"}.get(stored, stored)
    # FFmpeg widens 24 bits to 32, and PyAV does not pass on how many there were.
    if name == "flac" and len(header) >= 14:
        return "24" if (int.from_bytes(header[12:14]) >> 4 & 31) < 24 else "32"
    if name == "alac" and len(header) >= 18:
        return "24" if header[17] <= 24 else "32"
    return "24" if "24" in name else "32"


def lossless_suffix(path: Path) -> str:
    """The file's own suffix where that is a lossless format that can be written, else ".wav"."""
    return path.suffix.lower() if path.suffix.lower() in _LOSSLESS else ".wav"


def check_suffix(suffix: str, bit_rate: int | None = None) -> None:
    """Refuse a format that cannot be written."""
    if suffix.lower() not in _LOSSLESS | _LOSSY:
        raise StapesError(
            f"cannot write audio as '{suffix}'; use one of {' '.join(_LOSSLESS | _LOSSY)}"
        )
    if bit_rate and suffix.lower() in _LOSSLESS:
        raise StapesError(f"{suffix} is lossless; --bit-rate needs one of {' '.join(_LOSSY)}")


def choose_encoding(
    suffix: str,
    sample_rate: int,
    layout: av.AudioLayout,
    depth: str | None = None,
    bit_rate: int | None = None,
) -> Encoding:
    """How a file with this suffix holds such audio. With no depth, PCM has 16 bits."""
    check_suffix(suffix, bit_rate)
    suffix = suffix.lower()
    if suffix in _LOSSLESS:
        container, codecs = _LOSSLESS[suffix]
        depth = depth or "16"
        if depth not in codecs:
            raise StapesError(f"{suffix} cannot hold 32-bit or float samples exactly; use .wav")
        return Encoding(
            container, codecs[depth], _SAMPLE_FORMATS.get(depth, "s16"), sample_rate, layout
        )
    container, codec = _LOSSY[suffix]
    rates = av.Codec(codec, "w").audio_rates
    if rates and sample_rate not in rates:
        nearest = min((rate for rate in rates if rate > sample_rate), default=max(rates))
        raise StapesError(
            f"cannot write {suffix} at {sample_rate} Hz; "
            f"use --sample-rate {nearest}, or .flac or .wav"
        )
    bit_rate = bit_rate or min(_LOSSY_BITS_PER_CHANNEL, 4 * sample_rate) * layout.nb_channels
    return Encoding(container, codec, "flt", sample_rate, layout, bit_rate)


def encoding_like(reader: AudioReader, suffix: str, conversion: Conversion) -> Encoding:
    """The encoding that changes the reader's audio least, apart from ``conversion``."""
    depth = _depth(reader.track)
    rate = conversion.sample_rate or reader.sample_rate
    layout = av.AudioLayout("mono") if conversion.mono else reader.layout
    if depth in _COARSE and (rate, layout.nb_channels) != (reader.sample_rate, reader.channels):
        depth = "16"  # rounding new samples to eight bits would add noise
    is_alac = reader.track.codec_context.name == "alac" and depth != "32"
    if suffix.lower() == ".m4a" and is_alac and not conversion.bit_rate:
        return Encoding("ipod", "alac", _SAMPLE_FORMATS.get(depth or "", "s16"), rate, layout)
    return choose_encoding(suffix, rate, layout, depth, conversion.bit_rate)


def _named_layout(layout: av.AudioLayout) -> av.AudioLayout:
    """Encoders want to know which speaker is which, and a plain WAV file does not say."""
    if not layout.name.endswith(" channels"):
        return layout
    try:
        return av.AudioLayout(f"{layout.nb_channels}c")
    except ValueError:
        return layout


class AudioWriter:
    """Encodes (samples, channels) blocks. Get one from ``open_writer``."""

    def __init__(self, container: av.container.OutputContainer, encoding: Encoding) -> None:
        self._container = container
        self._layout = _named_layout(encoding.layout)
        track = container.add_stream(encoding.codec, encoding.sample_rate)
        assert isinstance(track, av.AudioStream)
        encoder = track.codec_context
        encoder.layout, encoder.thread_count = self._layout, 1
        for offered in encoder.codec.audio_formats or ():
            if offered.packed.name == encoding.sample_format:
                encoder.format = offered
        if encoding.bit_rate:
            encoder.bit_rate = encoding.bit_rate
        full_stereo = self._layout.nb_channels > 1 and encoding.sample_rate > 32_000
        if encoding.codec == "libmp3lame" and full_stereo:
            # At a constant rate, LAME 4.1 holds back more of this than FFmpeg has room to flush.
            encoder.options = {"abr": "1"}
        self._track = track
        self._count = 0
        container.start_encoding()

    def write(self, block: NDArray[Any], sample_rate: int) -> None:
        """Append a block, which is converted to the file's rate and sample type if need be."""
        if not len(block):
            return
        frame = frame_of(block, self._layout, sample_rate)
        frame.pts = self._count
        self._count += len(block)
        self._container.mux(self._track.encode(frame))

    def finish(self) -> None:
        """Write what the encoder holds back."""
        self._container.mux(self._track.encode(None))


@contextmanager
def open_writer(path: Path, encoding: Encoding) -> Iterator[AudioWriter]:
    """Write ``path`` directly. Wrap this in ``files.atomic_path``.

    The same samples give the same bytes: "bitexact" leaves out random serial numbers.
    """
    options = {"fflags": "+bitexact"}
    if encoding.container == "wav":
        options["rf64"] = "auto"  # for over 4 GB
    try:
        with av.open(f"file:{path}", "w", encoding.container, container_options=options) as output:
            writer = AudioWriter(output, encoding)
            yield writer
            writer.finish()
    except av.FFmpegError as error:
        if error.errno != errno.EINVAL and error.errno in errno.errorcode:  # the disk's fault
            raise OSError(error.errno, error.strerror, str(path)) from error
        bits = f" and {encoding.bit_rate / 1000:g} kbit/s" if encoding.bit_rate else ""
        raise StapesError(
            f"cannot write {encoding.layout.nb_channels} channels at {encoding.sample_rate} Hz"
            f"{bits} as {path.suffix} ({error.strerror}); try .wav"
        ) from error


def write_samples(path: Path, samples: NDArray[Any], sample_rate: int) -> None:
    """Write (samples,) or (samples, channels) directly, at 16 bits or as the suffix has it."""
    block = samples[:, None] if samples.ndim == 1 else samples
    layout = av.AudioLayout(f"{block.shape[1]} channels")
    with open_writer(path, choose_encoding(path.suffix, sample_rate, layout)) as writer:
        writer.write(block, sample_rate)


def wav_bytes(samples: NDArray[np.int16]) -> bytes:
    """A WAV file of mono samples at 16 kHz."""
    buffer = io.BytesIO()
    with wave.open(buffer, "wb") as file:
        file.setparams((1, 2, SAMPLE_RATE, len(samples), "NONE", ""))
        file.writeframes(samples.tobytes())
    return buffer.getvalue()
