"""What a recorder makes by itself: hiss, mains hum and the clicks of writing to its card."""

import io

import numpy as np
import soundfile
from numpy.typing import NDArray
from scipy.signal import lfilter

from woodnote.dsp.spectrogram import RATE_HZ, Floats

_SAMPLES = 8 * RATE_HZ
_Wave = NDArray[np.float64]


def recorder_noise(random: np.random.Generator) -> Floats:
    """Eight seconds that hold no source."""
    noise = _hiss(random)
    for fault, share in ((_hum, 0.2), (_clicks, 0.2), (_whine, 0.1)):
        if random.random() < share:
            noise = noise + fault(random)
    samples: Floats = (noise / np.abs(noise).max() / 2).astype(np.float32)
    # Training audio is often compressed, and the codec's texture must not become the sign of a source.
    return through_opus(samples, random) if random.random() < 0.6 else samples


def _hiss(random: np.random.Generator) -> _Wave:
    frequency_hz = np.fft.rfftfreq(_SAMPLES, 1 / RATE_HZ) + 20
    rumble = (random.uniform(50, 900) / frequency_hz) ** random.uniform(1, 3) * (random.random() < 0.7)
    power = (frequency_hz / 1000) ** -(2 * random.random() ** 3) + np.minimum(rumble, 1000)
    power *= 1 / (1 + (np.exp(random.uniform(2, 5.8)) / frequency_hz) ** 4)
    hiss = np.fft.irfft(np.fft.rfft(random.standard_normal(_SAMPLES)) * np.sqrt(power))
    return np.asarray(hiss / hiss.std())


def _hum(random: np.random.Generator) -> _Wave:
    phase = 2 * np.pi * random.choice([50, 60]) * np.arange(_SAMPLES) / RATE_HZ
    harmonics = np.arange(1, random.choice([2, 4, 6, 10, 20, 40]), random.choice([1, 1, 2]))
    amplitudes = harmonics ** -random.uniform(0.3, 2) * np.exp(random.normal(0, 0.3, len(harmonics)))
    hum = np.sin(np.outer(phase, harmonics) + random.uniform(0, 6.3, len(harmonics))) @ amplitudes
    return np.asarray(hum * 10 ** random.uniform(-0.7, 2))


def _clicks(random: np.random.Generator) -> _Wave:
    """Alike and on a beat, unlike raindrops, and too short to be footsteps."""
    period = int(RATE_HZ * np.exp(random.uniform(np.log(0.12), np.log(4))))
    beats = np.zeros(_SAMPLES)
    beats[random.integers(period) :: period] = 1
    length = int(np.exp(random.uniform(0, np.log(400))))
    click = random.standard_normal(length) if random.random() < 0.6 else np.ones(length)
    click *= np.exp(-random.uniform(0, 5) * np.arange(length) / length)
    return np.asarray(lfilter(click / np.linalg.norm(click), 1, beats) * 10 ** random.uniform(1.2, 3.2))


def _whine(random: np.random.Generator) -> _Wave:
    """A faint steady tone, outside the range in which it could be a distant cricket."""
    cycles = (
        random.choice([random.uniform(300, 2000), random.uniform(10_000, 11_700)])
        * np.arange(_SAMPLES)
        / RATE_HZ
    )
    return np.asarray(np.sin(2 * np.pi * cycles) * 10 ** random.uniform(-1.5, -0.7))


def through_opus(samples: Floats, random: np.random.Generator) -> Floats:
    file = io.BytesIO()
    # libsndfile's levels 0.88 to 0.93 are about 36 to 24 kbit/s.
    level = random.uniform(0.88, 0.93)
    soundfile.write(file, samples, RATE_HZ, "OPUS", format="OGG", compression_level=level)
    file.seek(0)
    return np.asarray(soundfile.read(file, dtype="float32")[0])
