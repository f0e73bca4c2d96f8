"""Streaming against whole-signal definitions. R's own values are in tests/analysis/test_recording.py."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import hilbert
from scipy.stats import entropy

from tests.signals import noise, tone, woodland
from woodnote.indices.formulas import Missing
from woodnote.indices.soundecology import WHOLE_SAMPLES, SoundecologyIndices, TemporalEntropy


def measure(samples, rate=24_000, cuts=()):
    indices = SoundecologyIndices(rate)
    for piece in np.split(samples, sorted(cuts)):
        indices.add(piece)
    return indices.finish()


@settings(max_examples=8)
@given(st.lists(st.integers(0, 140_000), max_size=6))
def test_streamed_equals_whole(cuts):
    samples = woodland(6, rate=22_050)
    assert measure(samples, 22_050, cuts) == pytest.approx(measure(samples, 22_050), rel=1e-5)


# At this rate, R's clumps hold 156 frames in the first file and 155 in the second.
@pytest.mark.parametrize(("length", "frames"), [(512 * 313, 156), (512 * 313 + 500, 155)])
def test_aci_takes_its_clump_length_from_the_file_as_r_does(length, frames):
    samples = woodland(11, rate=16_000)[:length]
    assert math.floor(5 / (length / 16_000 / 313)) == frames
    amplitude = np.abs(np.fft.rfft(samples[: 2 * frames * 512].reshape(2, frames, 512) * np.hamming(512)))[
        ..., :256
    ]
    expected = np.sum(np.abs(np.diff(amplitude, axis=1)).sum(axis=1) / amplitude.sum(axis=1))
    assert measure(samples, 16_000)["aci"] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("offset", "tolerance"), [(0, 2e-5), (0.03, 1e-3), (0.5, 1e-3)])
def test_ht_of_a_long_file_stays_near_the_whole_transform(offset, tolerance):
    samples = woodland(45) + np.float32(offset)
    assert len(samples) > WHOLE_SAMPLES
    temporal = TemporalEntropy()
    for piece in np.array_split(samples, 40):
        temporal.add(piece)
    whole = entropy(np.abs(hilbert(samples.astype(float), 2**21)[: len(samples)]), base=len(samples))
    assert temporal.finish() == pytest.approx(whole, abs=tolerance)


@pytest.mark.parametrize(("hz", "expected"), [(1100, -1), (1900, -1), (2100, 1), (2500, 1), (7900, 1)])
def test_ndsi_band_edges(hz, expected):
    values = measure(tone(hz, 1) + noise(1, rms=1e-4))
    assert [values[name] for name in ("ndsi_max", "ndsi_sum", "ndsi_sum_11k")] == pytest.approx(
        [expected] * 3, abs=0.01
    )


def test_only_the_default_band_of_r_hears_9_khz():
    values = measure(tone(9500, 1) + tone(1500, 1, amplitude=0.01))
    assert (values["ndsi_sum"], values["ndsi_sum_11k"]) == pytest.approx((-1, 0.98), abs=0.01)


def test_what_r_cannot_give_is_missing():
    def missing(values):
        return {name for name, value in values.items() if isinstance(value, Missing)}

    assert missing(measure(noise(5, rate=8000), 8000)) == {"ndsi_max", "ndsi_sum", "ndsi_sum_11k", "bi"}
    assert missing(measure(noise(4))) == {"aci"}
    assert missing(measure(np.concatenate([np.zeros(120_000, np.float32), noise(5)]))) == {"aci"}
    assert len(missing(measure(np.zeros(120_000, np.float32)))) == 10


@settings(max_examples=25)
@given(st.integers(1000, 50_000), st.integers(1, 30_000))
def test_any_rate_and_length_gives_numbers_or_reasons(rate, length):
    values = measure(noise(length / 24_000), rate)
    assert all(isinstance(value, Missing) or math.isfinite(value) for value in values.values())
