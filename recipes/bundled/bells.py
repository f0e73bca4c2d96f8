"""Livestock bells, far off. They carry through a quiet night, and sound like a faint owl or dove."""

import numpy as np
from scipy.signal import fftconvolve, periodogram

from woodnote.dsp.spectrogram import RATE_HZ, Floats
from woodnote.training.soundscapes.noise import recorder_noise


def distant_bells(random: np.random.Generator) -> Floats:
    """Recorder noise with a few bells, each a little above the noise at its own pitch."""
    noise = recorder_noise(random)
    frequencies_hz, density = periodogram(noise, RATE_HZ)
    time_s = np.arange(2 * RATE_HZ) / RATE_HZ
    herd_hz, mixed = np.exp(random.uniform(np.log(360), np.log(800))), noise.astype(np.float64)
    for pitch_hz in herd_hz * np.exp(random.normal(0, 0.22, random.integers(1, 6))):
        ring = np.sin(2 * np.pi * pitch_hz * time_s) * np.exp(-time_s / random.uniform(0.06, 0.4))
        moving = np.interp(np.arange(len(noise)), np.linspace(0, len(noise), 7), random.random(7) ** 2)
        struck = random.random(len(noise)) < moving * random.uniform(2, 14) / RATE_HZ
        bell = fftconvolve(struck * random.lognormal(0, 0.5, len(noise)), ring)[: len(noise)]
        in_band = 50 * np.median(density[np.abs(frequencies_hz - pitch_hz) < 50])
        mixed += bell / (bell.std() + 1e-9) * np.sqrt(in_band * 10 ** random.uniform(-0.8, 0.7))
    return mixed.astype(np.float32)
