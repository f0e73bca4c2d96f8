"""Sounds that forests hold and the corpus lacks: wind and rain on the recorder, and distant bells."""

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.signal import fftconvolve, istft, periodogram

from woodnote.dsp.spectrogram import RATE_HZ, Floats
from woodnote.training.soundscapes.noise import recorder_noise, through_opus

_SURFACES = 4
_RING_SAMPLES = 1024
_WIND_FFT = 512
_WIND_FRAMES = 750


def microphone_wind(random: np.random.Generator) -> Floats:
    """Eight seconds of turbulence on a recorder.

    Pressure grows with at least the square of the wind's speed. Its spectrum is flat up to the rate at
    which eddies pass the case, which is proportional to that speed, and falls steeply above it.
    Turbulence is intermittent, so single eddies come as short bursts.
    """
    speed = np.exp(random.uniform(0.1, 0.45) * _turbulence(random))
    frequency_hz = np.fft.rfftfreq(_WIND_FFT, 1 / RATE_HZ)[:, None] + 1
    eddies_hz = _log_uniform(random, 200, 900) * speed ** random.uniform(0.3, 1)
    power = speed ** random.uniform(4, 6) / (1 + (frequency_hz / eddies_hz) ** random.uniform(3.5, 12))
    bursts = gaussian_filter(
        random.standard_normal(power.shape), (_log_uniform(random, 0.7, 3), random.uniform(1, 4))
    )
    power *= np.exp(random.uniform(1, 2.5) * bursts / bursts.std())
    phases = random.standard_normal((2, *power.shape))
    wind = istft(np.sqrt(power * _case(frequency_hz, random)) * (phases[0] + 1j * phases[1]))[1]
    wind /= np.abs(wind).max()
    if random.random() < 0.15:
        wind = np.tanh(wind * random.uniform(1.5, 6))
    return wind.astype(np.float32)


def _turbulence(random: np.random.Generator) -> np.ndarray:
    """A value for each frame, with unit variance and von Karman's spectrum, whose slope ends at -5/3."""
    rate_hz = np.fft.rfftfreq(_WIND_FRAMES, _WIND_FFT / 2 / RATE_HZ)
    spectrum = (1 + (rate_hz / _log_uniform(random, 0.1, 2)) ** 2) ** (-5 / 6)
    course = np.fft.irfft(np.fft.rfft(random.standard_normal(_WIND_FRAMES)) * np.sqrt(spectrum))
    return (course - course.mean()) / course.std()


def _case(frequency_hz: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """The power response of a microphone in a box: a high-pass filter, and the box's resonances."""
    response = 1 / (1 + (_log_uniform(random, 60, 500) / frequency_hz) ** random.uniform(2, 4))
    for _ in range(random.integers(4)):
        tuning = frequency_hz / _log_uniform(random, 150, 1200)
        peak = 1 / (1 + (_log_uniform(random, 2, 12) * (tuning - 1 / tuning)) ** 2)
        response = response * (1 + _log_uniform(random, 2, 40) * peak)
    return response


def _log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return np.exp(random.uniform(np.log(low), np.log(high)))


def with_drops(rain: Floats, random: np.random.Generator) -> Floats:
    """Rain as an unattended recorder catches it. Sound libraries keep their microphones dry.

    Drops hit the case and the leaves around it, at random times and with very unequal force.
    """
    drops_per_s = _log_uniform(random, 4, 120)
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


def distant_bells(random: np.random.Generator) -> Floats:
    """Recorder noise with a few livestock bells, each a little above the noise at its own pitch.

    They carry through a quiet night, and sound like a faint owl or dove.
    """
    noise = recorder_noise(random)
    frequencies_hz, density = periodogram(noise, RATE_HZ)
    time_s = np.arange(2 * RATE_HZ) / RATE_HZ
    herd_hz, mixed = _log_uniform(random, 360, 800), noise.astype(np.float64)
    for pitch_hz in herd_hz * np.exp(random.normal(0, 0.22, random.integers(1, 6))):
        ring = np.sin(2 * np.pi * pitch_hz * time_s) * np.exp(-time_s / random.uniform(0.06, 0.4))
        moving = np.interp(np.arange(len(noise)), np.linspace(0, len(noise), 7), random.random(7) ** 2)
        struck = random.random(len(noise)) < moving * random.uniform(2, 14) / RATE_HZ
        bell = fftconvolve(struck * random.lognormal(0, 0.5, len(noise)), ring)[: len(noise)]
        in_band = 50 * np.median(density[np.abs(frequencies_hz - pitch_hz) < 50])
        mixed += bell / (bell.std() + 1e-9) * np.sqrt(in_band * 10 ** random.uniform(-0.8, 0.7))
    return mixed.astype(np.float32)
