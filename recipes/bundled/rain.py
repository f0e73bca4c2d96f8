"""Rain as an unattended recorder catches it. Sound libraries keep their microphones dry."""

import numpy as np
from scipy.signal import fftconvolve

from woodnote.dsp.spectrogram import RATE_HZ, Floats
from woodnote.training.soundscapes.noise import through_opus

_SURFACES = 4
_RING_SAMPLES = 1024


def with_drops(rain: Floats, random: np.random.Generator) -> Floats:
    """Add drops that hit the case and the leaves around it, at random times and of very unequal force."""
    drops_per_s = np.exp(random.uniform(np.log(4), np.log(120)))
    drops = np.zeros(len(rain))
    for _ in range(_SURFACES):
        hit = random.random(len(rain)) < drops_per_s / _SURFACES / RATE_HZ
        drops += fftconvolve(hit * random.lognormal(0, 0.9, len(rain)), _ring(random))[: len(rain)]
    mixed = rain / rain.std() + drops / (drops.std() + 1e-9) * 10 ** (random.uniform(-8, 8) / 20)
    return through_opus((mixed / np.abs(mixed).max() / 2).astype(np.float32), random)


def _ring(random: np.random.Generator) -> np.ndarray:
    bins = np.linspace(0, 1, _RING_SAMPLES // 2 + 1) ** 0.5
    colour_db = np.interp(bins, np.linspace(0, 1, 9), random.normal(0, 5, 9)) - random.uniform(0, 25) * bins
    noise = np.fft.irfft(np.fft.rfft(random.standard_normal(_RING_SAMPLES)) * 10 ** (colour_db / 20))
    return noise * np.exp(-np.arange(_RING_SAMPLES) / (RATE_HZ * random.uniform(0.001, 0.008)))
