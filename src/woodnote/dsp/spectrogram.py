"""The one spectrogram that the classifier and the default indices share."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import rfft

Floats = NDArray[np.float32]

RATE_HZ = 24_000
FFT_SIZE = 1024
HOP = 512
WINDOW_S = 5
WINDOW_SAMPLES = WINDOW_S * RATE_HZ


@cache
def _taper(fft_size: int) -> Floats:
    hann = np.hanning(fft_size + 1)[:-1]
    return (hann * np.sqrt(2 / (fft_size * np.sum(hann**2)))).astype(np.float32)


def power_spectrogram(samples: Floats, *, fft_size: int = FFT_SIZE, hop: int = HOP) -> Floats:
    """Power of periodic Hann frames, (..., samples) to (..., frames, fft_size // 2 + 1).

    The first frame starts at the first sample, and each row's mean (the DC offset) is removed.
    A frame's bins add up to its mean square, so a full-scale sine sums to 0.5.
    """
    centred = samples - samples.mean(axis=-1, keepdims=True)
    frames = sliding_window_view(centred, fft_size, axis=-1)[..., ::hop, :]
    spectrum = rfft(frames * _taper(fft_size), overwrite_x=True)
    power: Floats = np.square(spectrum.real)
    power += np.square(spectrum.imag)
    return power
