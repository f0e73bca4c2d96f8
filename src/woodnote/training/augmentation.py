"""Each paper's augmentation: from a clip to a changed clip's mel power, by a given random generator."""

from collections.abc import Callable

import numpy as np
from audiomentations import PitchShift, TimeStretch

from woodnote.dsp.spectrogram import RATE_HZ, Floats
from woodnote.model.front_end import FrontEnd

Augmentation = Callable[[Floats, FrontEnd, np.random.Generator], Floats]

# Shennongjia states this chance for each change. Guangzhou states none.
_CHANCE = 0.5
# Guangzhou gives no widths. A tenth of each axis seldom hides the only call in a clip.
_MAX_MASK_SHARE = 0.1


def shennongjia_augmentation(samples: Floats, front_end: FrontEnd, rng: np.random.Generator) -> Floats:
    """Gaussian noise of amplitude 0.001 to 0.015, pitch shift of ±4 semitones, time stretch of 0.8 to 1.2."""
    if rng.random() < _CHANCE:
        samples = _with_noise(samples, rng.uniform(0.001, 0.015), rng)
    # audiomentations draws from Python's global generator, so it is given ranges of one value.
    if rng.random() < _CHANCE:
        semitones = rng.uniform(-4, 4)
        samples = PitchShift(min_semitones=semitones, max_semitones=semitones, p=1)(samples, RATE_HZ)
    if rng.random() < _CHANCE:
        rate = rng.uniform(0.8, 1.2)
        samples = TimeStretch(min_rate=rate, max_rate=rate, p=1)(samples, RATE_HZ)
    return front_end.window(samples)


def guangzhou_augmentation(samples: Floats, front_end: FrontEnd, rng: np.random.Generator) -> Floats:
    """White noise at 3 to 10 dB SNR, gain of ±12 dB, a circular shift, a frequency mask and a time mask."""
    if rng.random() < _CHANCE:
        samples = _with_noise(samples, float(samples.std()) * 10 ** (-rng.uniform(3, 10) / 20), rng)
    if rng.random() < _CHANCE:
        samples = samples * np.float32(10 ** (rng.uniform(-12, 12) / 20))
    if rng.random() < _CHANCE:
        samples = np.roll(samples, rng.integers(len(samples)))
    mel = front_end.window(samples)
    for rows in (mel.T, mel):
        if rng.random() < _CHANCE:
            width = rng.integers(int(_MAX_MASK_SHARE * len(rows)) + 1)
            start = rng.integers(len(rows) - width + 1)
            # The mean in decibels, as a hole of no power would be the spectrogram's strongest edge.
            rows[start : start + width] = np.exp(np.log(mel + 1e-20).mean())
    return mel


def _with_noise(samples: Floats, amplitude: float, rng: np.random.Generator) -> Floats:
    return samples + np.float32(amplitude) * rng.standard_normal(len(samples), np.float32)
