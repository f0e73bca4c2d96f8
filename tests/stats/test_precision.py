import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from woodnote.stats.precision import (
    MIN_ANSWERS_ABOVE,
    Answer,
    best_threshold,
    lowest_sampled_score,
    precision_at,
    shuffle_keys,
)


def answers(scores, present):
    return [Answer(s, "present" if p else "absent", -1) for s, p in zip(scores, present, strict=True)]


@given(st.integers(0, 200), st.integers(0, 200))
def test_the_interval_is_scipys_wilson_interval(right, wrong):
    precision = precision_at(answers([0.9] * (right + wrong), [True] * right + [False] * wrong), 0.5)
    if right + wrong == 0:
        assert precision is None
    else:
        expected = binomtest(right, right + wrong).proportion_ci(method="wilson")
        assert (precision.low, precision.high) == pytest.approx(tuple(expected), abs=1e-6)


def test_only_heard_detections_in_turn_count():
    sample = [
        Answer(0.9, "present", -1),
        Answer(0.4, "absent", -1),
        Answer(0.9, "unknown", -1),
        Answer(0.8, "absent", 0.6),
    ]
    at_half, above_the_skipped = precision_at(sample, 0.5), precision_at(sample, 0.7)
    assert (at_half.right, at_half.heard, at_half.unsure) == (1, 1, 1)
    assert (above_the_skipped.right, above_the_skipped.heard) == (1, 2)


@pytest.mark.parametrize("truth", [0.35, 0.7])
def test_the_threshold_moves_to_where_the_truth_changes(truth):
    scores = np.linspace(0.25, 1, 60)
    assert best_threshold(answers(scores, scores >= truth), 0.5, 0.25) == pytest.approx(truth, abs=0.015)


def test_one_or_two_answers_do_not_move_the_threshold():
    scores = np.linspace(0.5, 1, 40)
    assert best_threshold(answers(scores, scores > scores[1]), 0.5, 0.3) == 0.5


@given(st.lists(st.tuples(st.floats(0.3, 1), st.booleans()), min_size=1, max_size=80))
def test_a_new_threshold_lies_where_the_sample_can_support_it(pairs):
    sample = answers(*zip(*pairs, strict=True))
    best = best_threshold(sample, 0.5, 0.3)
    assert best == 0.5 or (best >= 0.3 and precision_at(sample, best).heard >= MIN_ANSWERS_ABOVE)


def test_the_sample_reaches_below_the_threshold_but_not_into_silence():
    assert lowest_sampled_score(np.linspace(0, 1, 1001, dtype=np.float32), 0.8) == pytest.approx(
        0.7, abs=0.011
    )
    assert lowest_sampled_score(np.float32([0.9] * 50 + [0.001] * 1000), 0.5) == 0.05


def test_the_order_favours_no_part_of_a_recording():
    starts_s = np.tile(5.0 * np.arange(12), 5000)
    keys = shuffle_keys(np.repeat(np.arange(5000, dtype=np.uint64), 12), starts_s, "birds")
    counts = np.unique(starts_s[np.argsort(keys)[:6000]], return_counts=True)[1]
    assert np.abs(counts - 500).max() < 4 * np.sqrt(500)
