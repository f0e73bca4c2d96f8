"""Birdsong and insects, after the manner of common European species."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from woodnote.dsp.spectrogram import RATE_HZ, Floats
from woodnote.simulation.acoustics import (
    add_at,
    among_trees,
    at_level,
    noise,
    oscillate,
    times_s,
    wander,
)


def bird(random: Generator, samples: int, *, pause_s: float) -> Floats:
    """One singer at some distance, pausing about `pause_s` between songs."""
    track = np.zeros(samples, np.float32)
    species = _SPECIES[random.integers(len(_SPECIES))]
    level_dbfs = random.uniform(-52, -36)
    start_s = random.uniform(0, pause_s / 2)
    while start_s < samples / RATE_HZ:
        song = at_level(np.concatenate(list(species(random))), level_dbfs + random.uniform(-2, 2))
        add_at(track, song, start_s)
        start_s += len(song) / RATE_HZ + pause_s * random.uniform(0.5, 1.5)
    return among_trees(random, track)


def _note(random: Generator, contour_hz: Floats | list[float], length_s: float, pause_s: float) -> Floats:
    progress = np.linspace(0, 1, round(length_s * RATE_HZ))
    hz = np.interp(progress, np.linspace(0, 1, len(contour_hz)), contour_hz).astype(np.float32)
    hz *= 1 + 0.015 * wander(random, len(hz), 0.006)
    loudness = np.abs(np.sin(np.pi * progress)) ** 1.5 * random.uniform(0.6, 1)
    return np.pad(oscillate(hz, (1, 0.04)) * loudness.astype(np.float32), (0, round(pause_s * RATE_HZ)))


def _blackbird(random: Generator) -> Iterator[Floats]:
    """Low fluted notes, then a high twitter."""
    for _ in range(random.integers(4, 8)):
        yield _note(random, list(random.uniform(1700, 2900, 3)), random.uniform(0.1, 0.28), 0.04)
    for _ in range(random.integers(3, 7)):
        yield _note(random, list(random.uniform(3500, 7500, 4)), random.uniform(0.04, 0.1), 0.03)


def _chaffinch(random: Generator) -> Iterator[Floats]:
    """Three trills, each lower than the last, and a flourish."""
    for top_hz in random.uniform(0.92, 1.08) * np.array([6800, 5600, 4400]):
        for _ in range(random.integers(4, 8)):
            yield _note(random, [top_hz, 0.7 * top_hz, 0.6 * top_hz], 0.06, 0.045)
    yield _note(random, [3000, 6200, 5000, 2600], 0.25, 0)


def _great_tit(random: Generator) -> Iterator[Floats]:
    high_hz = random.uniform(4600, 5800)
    for _ in range(random.integers(4, 8)):
        yield _note(random, [1.2 * high_hz, high_hz, high_hz, high_hz], 0.1, 0.05)
        yield _note(random, [0.75 * high_hz, 0.7 * high_hz, 0.7 * high_hz], 0.13, 0.09)


def _robin(random: Generator) -> Iterator[Floats]:
    """Short runs that leap between high and low."""
    for _ in range(random.integers(4, 7)):
        contour_hz = list(random.uniform(2800, 7200) * random.uniform(0.8, 1.2, 4))
        length_s = random.uniform(0.04, 0.2)
        for _ in range(int(0.35 / length_s)):
            yield _note(random, contour_hz, length_s, 0.03)


_SPECIES = (_blackbird, _chaffinch, _great_tit, _robin)


def insects(random: Generator, samples: int, *, count: int) -> Floats:
    """This many chirping field crickets, and the rasp of a bush cricket."""
    track = np.zeros(samples, np.float32)
    for _ in range(count):
        pulses = _pulses(random, samples, per_s=random.uniform(26, 32), sounding=4, of=random.integers(8, 12))
        # Each stroke of the wing falls in pitch as it slows.
        hz = np.asarray(random.uniform(4300, 5000) * (1 + 0.04 * pulses), np.float32)
        track += at_level(oscillate(hz, (1, 0.05)) * pulses, random.uniform(-54, -42))
    rasp = noise(random, samples, lambda hz: np.exp(-(((hz - 9500) / 900) ** 2)))
    strokes = _pulses(random, samples, per_s=random.uniform(20, 28), sounding=2, of=3)
    return among_trees(random, track) + at_level(rasp * strokes, random.uniform(-48, -40))


def _pulses(random: Generator, samples: int, *, per_s: float, sounding: int, of: int | np.integer) -> Floats:
    """An envelope in which `sounding` of every `of` beats hold a pulse."""
    beats = (times_s(samples) + 0.02 * wander(random, samples, 0.7) + random.uniform(1, 2)) * per_s
    envelope: Floats = np.square(np.sin(np.pi * beats)) ** 2 * (beats.astype(np.int32) % of < sounding)
    return envelope
