"""Samples of any numeric type as float32."""

import numpy as np
from numpy.typing import ArrayLike

from woodnote.dsp.spectrogram import Floats
from woodnote.errors import WoodnoteError


def full_scale(samples: ArrayLike) -> Floats:
    """With full scale at 1. Integers are PCM of their own width, and unsigned ones rest at half their range.

    No recorder writes 64-bit integers, which are what Python's own become. They are read as the narrowest
    of 16, 32 and 64 bits that holds them.
    """
    array = np.asarray(samples)
    if array.dtype.kind == "f":
        return array.astype(np.float32, copy=False)
    if array.dtype.kind not in "iu":
        raise WoodnoteError(f"Samples must be real numbers, and these are of the type {array.dtype}.")
    bits = 8 * array.dtype.itemsize
    if array.dtype.kind == "u":
        return np.asarray(array / 2.0 ** (bits - 1) - 1, np.float32)
    if bits == 64:
        largest = max(int(array.max(initial=0)), -1 - int(array.min(initial=0)))
        bits = next(width for width in (16, 32, 64) if largest < 2 ** (width - 1))
    return array.astype(np.float32) * np.float32(2.0 ** (1 - bits))
