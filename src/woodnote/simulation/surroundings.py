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
    """A car in low gear, its engine louder than its tyres. It nears, and passes with a drop in pitch."""
    from_nearest = (times_s(samples) - random.uniform(0.3, 0.7) * samples / RATE_HZ) / random.uniform(2, 4)
    nearness = 1 / np.sqrt(1 + from_nearest**2)
    # The driver's foot moves, and no two firings are quite alike.
    unsteadiness = 0.03 * wander(random, samples, 2) + 0.02 * wander(random, samples, 0.03)
    firing_hz = random.uniform(45, 70) * (1 - 0.05 * from_nearest * nearness + unsteadiness)
    # Cylinders differ, which puts weaker orders between the harmonics of the firing rate.
    orders = np.arange(1, 25)
    strengths = random.lognormal(0, 0.5, len(orders)) * np.where(orders % 2, 0.4, 1) / orders.clip(2)
    engine = at_level(oscillate(firing_hz / 2, tuple(strengths.tolist())), 0)
    puffs = 1 + 0.8 * oscillate(firing_hz)
    exhaust = noise(random, samples, lambda hz: high_pass(hz, 70, 3) * low_pass(hz, 200, 1.3)) * puffs
    tyres = noise(random, samples, lambda hz: high_pass(hz, 800, 2) * low_pass(hz, 1100, 3))
    return at_level((engine + 0.18 * exhaust + 0.1 * tyres * nearness) * nearness, -32)
