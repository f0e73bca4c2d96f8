import numpy as np
import pytest

from tests.training.clips import sound
from woodnote.training.augmentation import guangzhou_augmentation, shennongjia_augmentation
from woodnote.training.recipes import GUANGZHOU, SHENNONGJIA

TONE = (0.1 * np.sin(2 * np.pi * 2000 * np.arange(12_000) / 24_000)).astype(np.float32)


class Waveform:
    """A front end that keeps the samples that reach it."""

    def __init__(self):
        self.seen = []

    def window(self, samples):
        self.seen.append(samples)
        return np.ones((20, 20), np.float32)


def augmented(augment, samples, count):
    front_end, rng = Waveform(), np.random.default_rng(0)
    for _ in range(count):
        augment(samples, front_end, rng)
    return np.stack(front_end.seen)


def test_shennongjia_shifts_half_of_the_clips_by_up_to_four_semitones():
    spectra = np.abs(np.fft.rfft(augmented(shennongjia_augmentation, TONE, 100)))
    semitones = 12 * np.log2(spectra.argmax(axis=1) * 2 / 2000)
    assert 3 < np.abs(semitones).max() < 4.1
    assert np.mean(np.abs(semitones) > 0.1) == pytest.approx(0.5, abs=0.15)


def test_shennongjia_stretches_time_by_up_to_a_fifth():
    burst = np.concatenate([TONE, np.zeros(6000, np.float32)])
    loud = augmented(shennongjia_augmentation, burst, 60).reshape(60, -1, 100).std(axis=2) > 0.03
    rates = len(TONE) / (100 * loud.sum(axis=1))
    assert 0.77 < rates.min() < 0.87 and 1.13 < rates.max() < 1.25


def test_shennongjia_adds_noise_of_the_papers_amplitude_to_half_of_the_clips():
    levels = augmented(shennongjia_augmentation, 0 * TONE, 100).std(axis=1)
    assert 0.012 < levels.max() < 0.016
    assert np.mean(levels > 0) == pytest.approx(0.5, abs=0.15)


def test_guangzhou_noise_and_gain_span_the_papers_ranges():
    power = np.abs(np.fft.rfft(augmented(guangzhou_augmentation, TONE, 300))) ** 2
    tone = power[:, 1000]
    snr_db = 10 * np.log10(tone / (power.sum(axis=1) - tone + 1e-9))
    noisy = snr_db[snr_db < 40]
    gain_db = 10 * np.log10(tone / np.abs(np.fft.rfft(TONE)[1000]) ** 2)
    assert (noisy.min(), noisy.max()) == pytest.approx((3, 10), abs=0.5)
    assert (gain_db.min(), gain_db.max()) == pytest.approx((-12, 12), abs=0.7)
    assert len(noisy) == pytest.approx(150, abs=30)


def test_guangzhou_moves_a_click_anywhere_in_the_clip():
    click = np.zeros(1000, np.float32)
    click[0] = 1
    places = augmented(guangzhou_augmentation, click, 200).argmax(axis=1)
    assert np.histogram(places[places > 0], 4, (0, 1000))[0].min() > 10


def test_guangzhou_masks_up_to_a_tenth_of_each_axis():
    rng = np.random.default_rng(0)
    mels = np.stack([guangzhou_augmentation(sound([], rng), GUANGZHOU.front_end, rng) for _ in range(60)])
    for axis, limit in ((1, 12), (2, 21)):
        # Where the two masks cross, the later one's level shows.
        masked = (np.ptp(np.log(mels), axis=axis) < 0.5).sum(axis=1)
        assert masked.min() == 0 and 0.7 * limit < masked.max() <= limit


@pytest.mark.parametrize(
    ("recipe", "augment"), [(SHENNONGJIA, shennongjia_augmentation), (GUANGZHOU, guangzhou_augmentation)]
)
@pytest.mark.parametrize("samples", [TONE[:1200], 0 * TONE], ids=["shortest", "digital silence"])
def test_any_clip_gives_a_whole_window_and_is_left_as_it_was(recipe, augment, samples):
    before = samples.copy()
    for seed in range(8):
        mel, again = (augment(samples, recipe.front_end, np.random.default_rng(seed)) for _ in "ab")
        assert mel.shape == (recipe.front_end.frames, recipe.front_end.bands) and mel.dtype == np.float32
        assert np.isfinite(mel).all()
        np.testing.assert_array_equal(mel, again)
    np.testing.assert_array_equal(samples, before)
