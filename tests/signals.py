"""Known signals."""

import numpy as np

RATE = 24_000


def times(seconds, rate=RATE):
    return np.arange(round(seconds * rate)) / rate


def tone(hz, seconds, *, amplitude=0.1, rate=RATE):
    return (amplitude * np.sin(2 * np.pi * hz * times(seconds, rate))).astype(np.float32)


def noise(seconds, *, rms=0.01, rate=RATE, seed=0):
    return (rms * np.random.default_rng(seed).standard_normal(round(seconds * rate))).astype(np.float32)


def calls(hz, seconds, *, amplitude=0.1, rate=RATE):
    """A smooth note of 0.2 s in every second."""
    phase = times(seconds, rate) % 1 / 0.2
    return tone(hz, seconds, amplitude=amplitude, rate=rate) * np.float32(
        np.sin(np.pi * phase) ** 2 * (phase < 1)
    )


def woodland(seconds, *, rate=RATE):
    """Two birds and an engine over noise, which has the same power in each hertz at any rate."""
    birds = calls(3300, seconds, rate=rate) + calls(5600, seconds, amplitude=0.03, rate=rate)[::-1]
    return (
        birds
        + tone(1400, seconds, amplitude=0.01, rate=rate)
        + noise(seconds, rms=0.003 * (rate / RATE) ** 0.5, rate=rate)
    )
