"""These are the figures that docs/indices.md gives."""

import numpy as np
import pytest

from tests.signals import calls, noise, tone
from woodnote.dsp.spectrogram import power_spectrogram
from woodnote.dsp.subtraction import subtract_noise, subtract_noise_from_samples


def change_db(samples, near_hz=None):
    power = power_spectrogram(samples)
    bins = (
        slice(None) if near_hz is None else slice(near_hz * 1024 // 24_000 - 2, near_hz * 1024 // 24_000 + 4)
    )
    return 10 * np.log10(subtract_noise(power)[:, bins].sum() / power[:, bins].sum())


def test_hiss_falls_by_13_db():
    assert change_db(noise(5)) == pytest.approx(-13, abs=0.5)


def test_a_steady_tone_falls_by_30_db():
    assert change_db(tone(1500, 5) + noise(5), 1500) == pytest.approx(-30, abs=0.1)


def test_calls_keep_their_level():
    assert -0.1 < change_db(calls(4000, 5) + noise(5), 4000) < 0


@pytest.mark.parametrize("rate", [8000, 44_100])
def test_a_waveform_loses_its_hum_and_keeps_its_calls_and_offset(rate):
    wanted = calls(3000, 4.3, rate=rate) + 0.03
    hum = tone(1500, 4.3, rate=rate)
    cleaned = subtract_noise_from_samples(wanted + hum, rate)
    assert np.sqrt(np.mean((cleaned - wanted) ** 2)) < 0.1 * hum.std()


@pytest.mark.parametrize("length", [1, 100, 5000])
def test_silence_of_any_length_stays_silent(length):
    assert subtract_noise_from_samples(np.zeros(length, np.float32), 48_000).tolist() == [0] * length
