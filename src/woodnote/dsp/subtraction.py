"""Spectral subtraction: taking steady background noise out of a few seconds of sound."""

import math

import numpy as np

from woodnote.dsp.spectrogram import FFT_SIZE, RATE_HZ, Floats, frames_of

NOISE_QUANTILE = 0.25
OVERSUBTRACTION = 3.0
FLOOR = 1e-3


def subtract_noise(power: Floats) -> Floats:
    """max(P − 3 N, 0.001 P) for a power spectrogram P of (frames, bins).

    N is each bin's noise power. Noise power is exponentially distributed, so N follows from the
    bin's lower quartile, which calls barely move unless they fill most of the frames.
    """
    rank = int(NOISE_QUANTILE * len(power))
    by_bin = power.T.copy()
    by_bin.partition(rank)
    noise = by_bin[:, rank] / -math.log1p(-NOISE_QUANTILE)
    cleaned: Floats = np.maximum(power - OVERSUBTRACTION * noise, FLOOR * power)
    return cleaned


def subtract_noise_from_samples(samples: Floats, rate_hz: int) -> Floats:
    """`subtract_noise` on a waveform, by overlap-add with the phases and the DC offset kept."""
    hop = 2 ** round(math.log2(FFT_SIZE / 2 * rate_hz / RATE_HZ))
    # Applied before and after, this is a Hann window, whose halves add up to one.
    taper = np.sin(np.pi * np.arange(2 * hop) / (2 * hop)).astype(np.float32)
    offset = samples.mean()
    padded = np.pad(samples - offset, (hop, hop + -len(samples) % hop), "reflect")
    spectra = np.fft.rfft(frames_of(padded, 2 * hop, hop) * taper, norm="ortho")
    power = np.square(np.abs(spectra))
    spectra *= np.sqrt(subtract_noise(power) / np.maximum(power, np.finfo(np.float32).tiny))
    frames = np.fft.irfft(spectra, norm="ortho") * taper
    cleaned: Floats = (frames[:-1, hop:] + frames[1:, :hop]).ravel()[: len(samples)] + offset
    return cleaned
