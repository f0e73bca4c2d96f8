"""Totals and ratios from a stratified sample of yes-or-no answers, with 95% intervals."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

Floats = NDArray[np.float64]

_CHI_SQUARED_95 = 3.841459


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    low: float
    high: float

    def over(self, whole: float) -> "Estimate":
        return Estimate(*(min(part / whole, 1.0) for part in (self.value, self.low, self.high)))


@dataclass(frozen=True)
class Strata:
    """For each stratum: its `size`, and the `rate` of yes in a sample that is worth `count` answers.

    The rate would be `least` if every missing answer were no, and `most` if every one were yes.
    """

    size: Floats
    count: Floats
    rate: Floats
    least: Floats
    most: Floats

    def only(self, chosen: NDArray[np.bool_]) -> "Strata":
        return replace(self, size=self.size * chosen)

    def total(self) -> Estimate:
        """How much of the strata's size is yes."""
        whole, value = float(self.size.sum()), float(self.size @ self.rate)
        low = whole - _upper_limit(self.size, 1 - self.least, self.count)
        high = _upper_limit(self.size, self.most, self.count)
        return Estimate(value, max(min(low, value), 0.0), max(high, value))

    def share(self) -> Estimate:
        return self.total().over(float(self.size.sum()))


def _upper_limit(size: Floats, rate: Floats, count: Floats) -> float:
    """The largest Σ size · p that a likelihood-ratio test of the strata's binomials does not reject.

    A stratum with no answers may be all yes. The test is too bold about a stratum with no yes, so the
    limit also allows any one of those its exact one-sided 95% bound (the "rule of three").
    """
    free = (size > 0) & (count > 0) & (rate < 1)
    fixed = float(size[~free].sum())
    if not free.any():
        return fixed
    size, rate, count = size[free], rate[free], count[free]
    pull = size / count / (size / count).max()
    # With a Lagrange multiplier t, the likeliest p solves p - rate = t · pull · p · (1 - p).
    # The deviance grows with t, so each round keeps one step of a finer grid of log t.
    below, above = -20.0, 30.0
    for _ in range(4):
        grid = np.linspace(below, above, 65)
        t = np.exp(grid)[:, None] * pull
        # The quadratic's root in the two forms that lose no digits, which a huge count would magnify.
        sum_of_two = abs(t - 1) + np.sqrt((t - 1) ** 2 + 4 * t * rate)
        p = np.where(t < 1, 2 * rate / np.maximum(sum_of_two, 1e-300), sum_of_two / (2 * t)).clip(rate, 1)
        deviance = 2 * (rel_entr(rate, p) + rel_entr(1 - rate, 1 - p)) @ count
        step = min(max(int((deviance <= _CHI_SQUARED_95).sum()), 1), 64)
        below, above = grid[step - 1], grid[step]
    unseen = (size * (1 - 0.05 ** (1 / count)) * (rate == 0)).max()
    return fixed + float(max(size @ p[step - 1], size @ rate + unseen))


def part_of_sum(part: Estimate, rest: Estimate) -> Estimate | None:
    """part / (part + rest) of two independent totals, from the limits of their ratio (MOVER-R)."""
    if part.value + rest.value == 0:
        return None
    return Estimate(
        part.value / (part.value + rest.value), _lowest_part(part, rest), 1 - _lowest_part(rest, part)
    )


def _lowest_part(part: Estimate, rest: Estimate) -> float:
    if part.low == 0:
        return 0.0
    product = part.value * rest.value
    below = part.low * (2 * part.value - part.low)
    above = rest.high * (2 * rest.value - rest.high)
    return below / (below + product + math.sqrt(max(product**2 - below * above, 0)))
