import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.signals import calls, noise, tone, woodland
from woodnote.dsp.spectrogram import power_spectrogram
from woodnote.indices.bands import BandMeasures
from woodnote.indices.comparable import ComparableIndices
from woodnote.indices.formulas import Missing, gini


def measure(samples, kind=ComparableIndices, rate=24_000):
    indices = kind(rate)
    indices.add(power_spectrogram(samples))
    return indices.values()


def test_white_noise_has_its_theoretical_values():
    values = measure(noise(5))
    assert values["ndsi_max"] == pytest.approx(0, abs=0.02)
    assert values["ndsi_sum"] == pytest.approx(5 / 7, abs=0.01)
    assert values["adi"] == pytest.approx(math.log(8), abs=1e-3)
    assert values["aei"] == pytest.approx(0, abs=1e-3)
    # Two Rayleigh amplitudes differ on average by 2 − √2 of their mean; overlap lowers that by 1%.
    assert values["aci"] / 341 == pytest.approx(2 - math.sqrt(2), rel=0.02)
    assert min(values["ht"], values["hf"], values["h"]) > 0.999
    assert values["bi"] < 2


@pytest.mark.parametrize(
    ("hz", "expected"), [(940, 0), (1060, -1), (1940, -1), (2060, 1), (2500, 1), (7940, 1), (8060, 0)]
)
def test_ndsi_band_edges(hz, expected):
    assert measure(tone(hz, 5, amplitude=0.3) + noise(5))["ndsi_max"] == pytest.approx(
        expected, abs=0.2 if expected == 0 else 0.01
    )


def test_the_two_ndsis_differ_as_defined():
    values = measure(sum(tone(hz, 5) for hz in (1500, 2500, 4500, 6500)))
    assert (values["ndsi_max"], values["ndsi_sum"]) == pytest.approx((0, 0.5), abs=0.02)


def test_one_tone_occupies_one_band():
    values = measure(tone(3500, 5))
    assert (values["adi"], values["aei"]) == pytest.approx((0, 7 / 8), abs=1e-6)
    assert values["hf"] < 0.3


def test_bi_is_the_area_over_the_floor():
    spectrum = np.fft.rfft(noise(5))
    spectrum[3000 * 5 : 5000 * 5] *= 10
    # The steps leak into the bands beside them, and the floor is the lowest of 20 noisy bands.
    assert measure(np.fft.irfft(spectrum).astype(np.float32))["bi"] == pytest.approx(20 * 2, abs=4.5)


def test_sound_in_a_fifth_of_the_time_lowers_ht_by_log_five():
    samples = noise(5) * np.repeat(np.float32([1e-5, 1e-5, 1, 1e-5, 1e-5]), 24_000)
    assert measure(samples)["ht"] == pytest.approx(1 - math.log(5) / math.log(233), abs=0.01)


@given(st.floats(-60, 15), st.floats(-0.1, 0.1))
def test_gain_and_dc_offset_change_nothing(gain_db, offset):
    samples = woodland(2)
    assert measure((samples + offset) * 10 ** (gain_db / 20)) == pytest.approx(
        measure(samples), rel=2e-3, abs=1e-3
    )


def test_silence_and_a_narrow_band_have_reasons_for_values():
    assert {value.reason for value in measure(np.zeros(24_000, np.float32)).values()} == {
        "no signal in the band"
    }
    assert all("ends at 4 kHz" in value.reason for value in measure(noise(1), rate=8000).values())


def test_a_moment_has_an_ndsi_but_no_complexity():
    values = measure(tone(3000, 0.1))
    assert values["ndsi_sum"] == pytest.approx(1)
    assert isinstance(values["aci"], Missing)


@given(st.lists(st.floats(0.01, 1), min_size=1, max_size=10))
def test_gini_is_half_the_relative_mean_difference(values):
    values = np.array(values)
    assert gini(values) == pytest.approx(
        np.abs(values - values[:, None]).mean() / values.mean() / 2, abs=1e-9
    )


def test_false_colours_light_the_band_of_a_call_and_nothing_past_nyquist():
    bands = measure(calls(4030, 5) + noise(5, rms=0.001), BandMeasures, rate=16_000)
    assert bands["band_entropy"].argmax() == bands["band_cover"].argmax() == 4030 * 64 // 12_000
    assert bands["band_cover"].max() / 255 == pytest.approx(0.2, abs=0.03)
    assert bands["band_aci"][:43].all()
    assert not bands["band_aci"][43:].any()


def test_false_colours_are_dark_above_a_filters_edge_but_not_in_a_notch():
    spectrum = np.fft.rfft(noise(5))
    spectrum[3000 * 5 : 4000 * 5] *= 0.05
    spectrum[10_500 * 5 :] *= 0.05
    aci = measure(np.fft.irfft(spectrum).astype(np.float32), BandMeasures)["band_aci"]
    assert aci[:56].all()
    assert not aci[57:].any()
