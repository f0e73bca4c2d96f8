import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import spectrogram

from tests.signals import noise, tone
from woodnote.dsp.mel import mel_filters, mel_power
from woodnote.dsp.spectrogram import Framer, frames_of, power_spectrogram


def test_power_is_scipys_density_times_the_bin_width():
    samples = noise(5) + tone(3000, 5)
    *_, density = spectrogram(samples - samples.mean(), 24_000, "hann", 1024, 512, detrend=False)
    power = power_spectrogram(samples)
    assert power.dtype == np.float32
    np.testing.assert_allclose(power[:, 1:-1], density.T[:, 1:-1] * 24_000 / 1024, rtol=1e-3, atol=1e-11)


def test_a_full_scale_sine_sums_to_a_half_whatever_its_offset():
    assert power_spectrogram(tone(1000, 1, amplitude=1) + 0.3).sum(axis=1) == pytest.approx(0.5, rel=1e-4)


def test_rows_of_a_batch_are_transformed_alone():
    rows = np.stack([noise(1), tone(500, 1) + 0.2])
    np.testing.assert_array_equal(power_spectrogram(rows[None])[0, 1], power_spectrogram(rows[1]))


@given(st.integers(1, 300), st.integers(0, 3000), st.integers(1, 9000))
def test_mel_tiles_equal_the_whole_filter_matrix(bands, low_hz, width_hz):
    power = power_spectrogram(noise(0.2).reshape(2, -1))
    band = {"rate_hz": 24_000, "low_hz": low_hz, "high_hz": low_hz + width_hz}
    whole = power @ mel_filters(bands, fft_size=1024, **band)
    np.testing.assert_allclose(mel_power(power, bands=bands, **band), whole, rtol=1e-5)


@given(st.integers(1, 20), st.integers(0, 19), st.lists(st.integers(0, 200), max_size=8))
def test_streamed_frames_equal_whole_ones(hop, overlap, cuts):
    samples = np.arange(200, dtype=np.float32)
    framer = Framer(hop + overlap, hop)
    streamed = np.concatenate([framer.push(piece) for piece in np.split(samples, sorted(cuts))])
    np.testing.assert_array_equal(streamed, frames_of(samples, hop + overlap, hop))
