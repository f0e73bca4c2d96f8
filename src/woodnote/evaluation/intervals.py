"""Confidence intervals that treat recordings as the samples: windows of one recording share its mistakes."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from woodnote.evaluation.metrics import Values

RESAMPLES = 1000
_CELLS_AT_ONCE = 2_000_000


def bootstrap(statistic: Callable[[Values], Values], groups: ArrayLike, seed: int = 0) -> Values:
    """`statistic` of RESAMPLES draws of whole groups with replacement, stacked on the first axis.

    It is given (resamples, clips), the times that each clip was drawn. Equal groups and seed give equal
    draws, so two models' results can be subtracted.
    """
    names, group_of = np.unique(np.asarray(groups), return_inverse=True)
    random = np.random.default_rng(seed)
    step = max(_CELLS_AT_ONCE // len(group_of), 1)
    parts = []
    for done in range(0, RESAMPLES, step):
        drawn = random.integers(len(names), size=(min(step, RESAMPLES - done), len(names)))
        times = np.stack([np.bincount(draw, minlength=len(names)) for draw in drawn]).astype(float)
        parts.append(statistic(times[:, group_of]))
    return np.concatenate(parts)


def interval(resampled: Values, groups: int) -> tuple[float, float]:
    """The 95% percentile interval of one statistic that rests on this many groups. One group gives none."""
    defined = resampled[~np.isnan(resampled)]
    if groups < 2 or not len(defined):
        return np.nan, np.nan
    low, high = np.percentile(defined, [2.5, 97.5])
    return float(low), float(high)


def rate_interval(resampled: Values, groups: int) -> tuple[float, float]:
    """`interval` of a share. Groups that are all right or all wrong resample to one value, which would claim
    certainty; the bound is then the exact binomial one (Clopper-Pearson) for that many groups.
    """
    low, high = interval(resampled, groups)
    bound = 0.025 ** (1 / max(groups, 1))
    if low == 1:
        return bound, high
    return (low, 1 - bound) if high == 0 else (low, high)
