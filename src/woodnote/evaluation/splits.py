"""Splits that keep each group on one side and give every side its share of every label."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from woodnote.errors import WoodnoteError


def check_seed(seed: int) -> None:
    if not 0 <= seed < 2**32:
        raise WoodnoteError(f"`seed=` must lie from 0 to {2**32 - 1}, not {seed}.")


def group_folds(targets: ArrayLike, groups: ArrayLike, folds: int = 5, seed: int = 0) -> NDArray[np.intp]:
    """Each clip's fold, from 0. With fewer groups than `folds` there is one fold for each group.

    `targets` is (clips, labels) of 1, 0 and nan.
    """
    folds = min(folds, max(2, len(np.unique(np.asarray(groups)))))
    return _deal(targets, groups, [1 / folds] * folds, seed)


def hold_out(targets: ArrayLike, groups: ArrayLike, share: float = 0.2, seed: int = 0) -> NDArray[np.bool_]:
    """True for about `share` of the clips. Neither side is empty."""
    held: NDArray[np.bool_] = _deal(targets, groups, [1 - share, share], seed) == 1
    return held


def _deal(targets: ArrayLike, groups: ArrayLike, shares: Sequence[float], seed: int) -> NDArray[np.intp]:
    """Greedily minimise sum(load² / share), which is least when each side holds its share of each count.

    scikit-learn's StratifiedGroupKFold takes one class a clip, and no unknowns.
    """
    names, group_of = np.unique(np.asarray(groups), return_inverse=True)
    if len(names) < 2:
        raise WoodnoteError(
            "All the clips come from one recording or group, so none can be set aside to test on. Label a "
            "second recording, or give parts of this one different values in a `group` column."
        )
    known = np.asarray(targets, float).reshape(len(group_of), -1)
    weights = np.zeros((len(names), 2 * known.shape[1] + 1))
    np.add.at(weights, group_of, np.column_stack([known == 1, known == 0, np.ones(len(known))]))
    weights /= np.maximum(weights.sum(axis=0), 1)

    # Groups that hold much of a label go first, while there is room to balance them.
    jitter = np.random.default_rng(seed).uniform(0.5, 1.5, len(names))
    order = np.argsort(-weights.max(axis=1) * jitter)
    wanted = np.asarray(shares)
    load = np.zeros((len(wanted), weights.shape[1]))
    side_of = np.zeros(len(names), np.intp)
    for place, group in enumerate(order):
        cost = (2 * load + weights[group]) @ weights[group] / wanted
        empty = load[:, -1] == 0
        if empty.sum() == len(order) - place:
            cost[~empty] = np.inf
        side_of[group] = cost.argmin()
        load[side_of[group]] += weights[group]
    return side_of[group_of]
