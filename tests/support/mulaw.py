"""Speech as a telephone line would carry it."""

import numpy as np


def roughly_mulaw(samples):
    """G.711 bytes from the smooth curve that the standard's segments follow."""
    size = np.log1p(255 * np.abs(samples / 32768)) / np.log(256)
    return np.where(samples < 0, 127, 255).astype("u1") - (127 * size).astype("u1")
