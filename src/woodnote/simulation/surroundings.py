"""Still air, weather and traffic."""

import numpy as np
from numpy.random import Generator

from woodnote.dsp.spectrogram import RATE_HZ, Floats
from woodnote.simulation.acoustics import (
    add_at,
    at_level,
    high_pass,
    low_pass,
    noise,
    oscillate,
    times_s,
    wander,
)


def stillness(random: Generator, samples: int) -> Floats:
    """A faint rumble, and the recorder's hiss."""
    return at_level(noise(random, samples, lambda hz: high_pass(hz, 30) * low_pass(hz, 60, 1.5) + 0.015), -60)


def rain(random: Generator, samples: int) -> Floats:
    """The hiss of drops on far leaves, and the taps of a few near ones."""
    track = at_level(noise(random, samples, lambda hz: high_pass(hz, 500) * low_pass(hz, 3500)), -42)
    for start_s in random.uniform(0, samples / RATE_HZ, 40 * samples // RATE_HZ):
        decay_s = random.uniform(0.001, 0.005)
        t = times_s(round(6 * decay_s * RATE_HZ))
        ring = np.sin(2 * np.pi * 400 * 10 ** random.uniform(0, 1.1) * t)
        tap = (ring + 0.7 * random.standard_normal(len(t), np.float32)) * np.exp(-t / decay_s)
        add_at(track, min(0.015 * random.lognormal(0, 0.9), 0.2) * tap, start_s)
    return track


def wind(random: Generator, samples: int) -> Floats:
    """Gusts that buffet the microphone and stir the leaves."""
    gusts = np.exp(0.5 * wander(random, samples, 2))
    buffets = noise(random, samples, lambda hz: high_pass(hz, 25) * low_pass(hz, 90, 2))
    leaves = noise(random, samples, lambda hz: low_pass(hz, 500, 1.2))
    flutter = np.exp(0.5 * wander(random, samples, 0.15))
    return at_level(buffets * gusts * flutter, -32) + at_level(leaves * gusts, -44)


def car(random: Generator, samples: int) -> Floats:
    """Tyres and an engine that draw near and pass, dropping in pitch."""
    from_nearest = (times_s(samples) - random.uniform(0.3, 0.7) * samples / RATE_HZ) / random.uniform(1.5, 3)
    nearness = 1 / np.sqrt(1 + from_nearest**2)
    tyres = noise(random, samples, lambda hz: high_pass(hz, 800, 2) * low_pass(hz, 1100, 4))
    body = noise(random, samples, lambda hz: high_pass(hz, 50, 2) * low_pass(hz, 120, 1.3))
    grit = noise(random, samples, lambda hz: low_pass(hz, 2500, 2))
    firing_hz = random.uniform(55, 85) * (1 - 0.05 * from_nearest * nearness)
    engine = oscillate(firing_hz, (1, 0.6, 0.3, 0.25, 0.1, 0.1))
    return at_level((tyres + 0.9 * body + 0.3 * grit * nearness + 0.5 * engine) * nearness, -34)
