"""Between FFmpeg's frames and (samples, channels) arrays. PyAV's own ways cost far more."""

from typing import Any

import av
import numpy as np
from numpy.typing import NDArray

_TYPES = {"s16": "int16", "s32": "int32", "flt": "float32", "dbl": "float64"}
_FORMATS = {name: sample_format for sample_format, name in _TYPES.items()}


def samples_of(frame: av.AudioFrame) -> NDArray[Any]:
    """A view of a packed frame, or a copy of a planar one."""
    sample_type = _TYPES[frame.format.packed.name]
    planes: Any = frame.planes
    if len(planes) == 1:
        return np.ndarray((frame.samples, frame.layout.nb_channels), sample_type, planes[0])
    return np.array([np.ndarray(frame.samples, sample_type, plane) for plane in planes]).T


def frame_of(block: NDArray[Any], layout: av.AudioLayout, rate: int) -> av.AudioFrame:
    """A packed frame that holds a copy of ``block``."""
    frame = av.AudioFrame(_FORMATS[block.dtype.name], layout, len(block))
    frame.sample_rate = rate
    samples_of(frame)[:] = block
    return frame
