import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from woodnote.dsp.spectrogram import power_spectrogram
from woodnote.model.file import load_model
from woodnote.model.front_end import FrontEnd
from woodnote.model.space import FeatureSpace

NOISE = np.random.default_rng(0).standard_normal(120_000, np.float32) / 10
GUANGZHOU = FrontEnd(bands=128, low_hz=0, high_hz=11_025, rate_hz=22_050, centred=True)


@pytest.mark.parametrize("front_end", [FrontEnd(), GUANGZHOU])
def test_the_shared_spectrogram_changes_nothing(front_end):
    np.testing.assert_array_equal(front_end.mel(NOISE, power_spectrogram(NOISE)), front_end.mel(NOISE))


@given(samples=st.integers(100, 120_000))
def test_any_length_fills_one_window(samples):
    assert FrontEnd().window(NOISE[:samples]).shape == (233, 96)
    assert GUANGZHOU.window(NOISE[:samples]).shape == (216, 128)


def test_a_window_scores_alike_alone_and_among_others():
    model, windows = (
        load_model(),
        np.stack([NOISE * np.linspace(0, 1, 120_000, dtype="f4") ** k for k in range(6)]),
    )
    np.testing.assert_array_equal(model.predict(windows).scores, model.predict_clips(windows).scores)


def test_novelty_is_nil_at_a_training_example_and_high_away_from_them_all():
    random = np.random.default_rng(0)
    centres = 10 * np.eye(100, dtype=np.float32)[:3]
    examples = (np.repeat(centres, 200, axis=0) + random.normal(0, 0.1, (600, 100))).astype(np.float32)
    between = (centres[0] + centres[1]) / 2
    embedding, novelty = FeatureSpace.fit(examples).locate(np.stack([examples[0], examples[1], between]))
    assert novelty[0] < 1e-5
    assert novelty[2] > 0.4
    assert embedding[0].astype(int) @ embedding[1] > 0.95 * 127**2
