import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from woodnote.errors import WoodnoteError
from woodnote.evaluation.splits import group_folds, hold_out


@given(st.integers(0, 10**6), st.integers(2, 30), st.integers(2, 6))
def test_groups_stay_whole_and_no_side_is_empty(seed, count, folds):
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(count), random.integers(1, 20, count))
    targets = random.choice([0, 1, np.nan], (len(groups), 3))
    sides = group_folds(targets, groups, folds, seed)
    held = hold_out(targets, groups, 0.1, seed)
    assert set(sides) == set(range(min(folds, count)))
    assert held.any() and not held.all()
    assert len(set(zip(groups, sides, held, strict=True))) == count


@pytest.mark.parametrize("seed", range(5))
def test_a_rare_label_reaches_every_fold(seed):
    groups = np.repeat(np.arange(100), 4)
    targets = np.column_stack([groups < 5, groups % 2, groups == 99])
    assert sorted(set(group_folds(targets, groups, 5, seed)[groups < 5])) == [0, 1, 2, 3, 4]
    held = hold_out(targets, groups, 0.2, seed)
    assert held.mean() == pytest.approx(0.2, abs=0.02)
    # A label of one recording is trained on, rather than tested and never learnt.
    assert targets[held].sum(axis=0)[[0, 2]].tolist() == [4, 0]


def test_the_seed_decides():
    targets, groups = np.arange(50)[:, None] % 2, np.arange(50)
    first, again, other = (hold_out(targets, groups, 0.2, seed).tolist() for seed in (1, 1, 2))
    assert first == again != other


def test_one_group_cannot_be_split():
    with pytest.raises(WoodnoteError, match="one recording or group"):
        group_folds([[1], [0]], ["a", "a"])
