import numpy as np
import pytest

from woodnote.dsp.spectrogram import power_spectrogram
from woodnote.simulation.deployment import SITES, soundscape

FOREST, *_, ROADSIDE = SITES
STILL_NIGHT = 3


def rise_db(site, hour, low_hz, high_hz):
    """The level of a band above that of a still night."""
    bins = slice(low_hz * 1024 // 24_000, high_hz * 1024 // 24_000)
    sounds = soundscape(site, hour), soundscape(FOREST, STILL_NIGHT)
    heard, still = (power_spectrogram(sound)[:, bins].sum() for sound in sounds)
    return 10 * np.log10(heard / still)


@pytest.mark.parametrize(
    ("site", "hour", "loud_hz", "quiet_hz"),
    [
        (FOREST, 6, (2000, 8000), (200, 1200)),
        (FOREST, 23, (4000, 11_000), (200, 3000)),
        (ROADSIDE, 18, (100, 2000), (11_500, 12_000)),
    ],
    ids=["dawn chorus", "night insects", "road"],
)
def test_each_source_sounds_in_its_own_band_at_its_hour(site, hour, loud_hz, quiet_hz):
    assert rise_db(site, hour, *loud_hz) > 20
    assert rise_db(site, hour, *quiet_hz) < 10


def test_a_shower_fills_the_spectrum_without_clipping():
    assert min(rise_db(FOREST, 14, low_hz, low_hz + 1000) for low_hz in (1000, 5000, 10_000)) > 15
    assert np.abs(soundscape(FOREST, 14)).max() < 0.9


def test_the_simulation_repeats_but_no_two_recordings_are_alike():
    assert np.array_equal(soundscape(FOREST, 6), soundscape(FOREST, 6))
    assert not np.array_equal(soundscape(FOREST, STILL_NIGHT), soundscape(ROADSIDE, STILL_NIGHT))
