"""Noise, filters and echoes. All sound here is float32 at 24 kHz."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from woodnote.dsp.spectrogram import RATE_HZ, Floats

# From frequencies in hertz to real or complex gains.
Response = Callable[[Floats], NDArray[Any]]


def times_s(samples: int) -> Floats:
    return (np.arange(samples) / RATE_HZ).astype(np.float32)


def at_level(sound: Floats, level_dbfs: float) -> Floats:
    scaled: Floats = sound * np.float32(10 ** (level_dbfs / 20) / (sound.std() + 1e-12))
    return scaled


def low_pass(hz: Floats, corner_hz: float, order: float = 1) -> Floats:
    gains: Floats = (1 + (hz / corner_hz) ** 2) ** (-order / 2)
    return gains


def high_pass(hz: Floats, corner_hz: float, order: float = 1) -> Floats:
    return (hz / corner_hz) ** order * low_pass(hz, corner_hz, order)


def filtered(sound: Floats, response: Response) -> Floats:
    hz = np.fft.rfftfreq(len(sound), 1 / RATE_HZ).astype(np.float32)
    spectrum = np.fft.rfft(sound, norm="ortho") * response(hz)
    return np.asarray(np.fft.irfft(spectrum, len(sound), norm="ortho"), np.float32)


def noise(random: Generator, samples: int, response: Response) -> Floats:
    """Gaussian noise of this spectrum and of unit power."""
    return at_level(filtered(random.standard_normal(samples, np.float32), response), 0)


def wander(random: Generator, samples: int, period_s: float) -> Floats:
    """A random curve of about unit spread that turns every `period_s`."""
    turns = random.standard_normal(int(samples / RATE_HZ / period_s) + 2)
    return np.asarray(np.interp(times_s(samples) / period_s, np.arange(len(turns)), turns), np.float32)


def oscillate(hz: Floats, harmonics: tuple[float, ...] = (1,)) -> Floats:
    """A tone that follows these frequencies, with harmonics of these amplitudes."""
    phase = (np.cumsum(hz, dtype=np.float64) / RATE_HZ % 1 * 2 * np.pi).astype(np.float32)
    tone = np.zeros_like(phase)
    for number, amplitude in enumerate(harmonics, 1):
        tone += amplitude * np.sin(number * phase) * (number * hz < RATE_HZ / 2)
    return tone


def among_trees(random: Generator, sound: Floats) -> Floats:
    """The sound with the diffuse echo of trunks, which dies away within a second."""
    tail = random.standard_normal(RATE_HZ, np.float32) * np.exp(-times_s(RATE_HZ) / 0.11)
    tail *= 0.6 / np.linalg.norm(tail)
    tail[0] = 1
    return filtered(sound, lambda _: np.fft.rfft(tail, len(sound), norm="forward") * len(sound))


def add_at(track: Floats, sound: Floats, start_s: float) -> None:
    """Add the part of a sound that falls within the track."""
    start = round(start_s * RATE_HZ)
    sound, target = sound[max(-start, 0) :], track[max(start, 0) :]
    target[: len(sound)] += sound[: len(target)]
