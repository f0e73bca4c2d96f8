"""A weighted linear regression within strata, whose uncertainty comes from the scatter of its replicates.

The estimate is Σ cᵢ yᵢ, with coefficients c that depend on the design alone, so one design serves every
measure. The variance is the cluster-robust one, Σ (Σ cᵢ eᵢ)² over replicates, where e are the residuals.
As in Bell and McCaffrey (2002) and Imbens and Kolesár (2016), each replicate's term is scaled to be unbiased,
and the degrees of freedom are Satterthwaite's, both as if replicates differed by random effects of one size.
Two groups on one schedule then have Welch's standard error, and pairs have that of the paired t test.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.special import stdtr, stdtrit

Values = NDArray[np.float64]
Codes = NDArray[np.integer]

_RIDGE = 1e-10


@dataclass(frozen=True)
class Uncertain:
    """A value whose error, over the root of `variance`, follows Student's t with `df` degrees of freedom."""

    value: float
    variance: float
    df: float

    @property
    def margin(self) -> float:
        """Half the width of the 95% interval."""
        return float(stdtrit(self.df, 0.975) * np.sqrt(self.variance))

    @property
    def p(self) -> float:
        """Two-sided, against a true value of 0."""
        return float(2 * stdtr(self.df, -abs(self.value) / np.sqrt(self.variance)))

    def with_variance(self, more: float, df: float) -> "Uncertain":
        """Add an independent source of error."""
        if more <= 0:
            return self
        total = self.variance + more
        return Uncertain(self.value, total, total**2 / (self.variance**2 / self.df + more**2 / df))


@dataclass(frozen=True, eq=False)
class Regression:
    """`terms` has a column for each regressor, and `contrast` combines their slopes into the estimate."""

    terms: Values
    contrast: Values
    weight: Values
    stratum: Codes

    @cached_property
    def _stratum_weight(self) -> Values:
        return np.bincount(self.stratum, self.weight).clip(1e-300)

    def _centred(self, values: Values) -> Values:
        means = np.bincount(self.stratum, self.weight * values) / self._stratum_weight
        centred: Values = values - means[self.stratum]
        return centred

    @cached_property
    def _centred_terms(self) -> Values:
        return np.stack([self._centred(term) for term in self.terms.T], axis=1)

    @cached_property
    def _inverse(self) -> Values:
        """With a tiny ridge, a contrast that cannot be estimated gets a vast variance and raises nothing."""
        products = self._centred_terms.T @ (self._centred_terms * self.weight[:, None])
        return np.linalg.inv(products + _RIDGE * self.weight.sum() * np.eye(len(products)))

    @cached_property
    def _slope_weights(self) -> Values:
        weights: Values = (self._centred_terms * self.weight[:, None]) @ self._inverse
        return weights

    @cached_property
    def coefficients(self) -> Values:
        return self._slope_weights @ self.contrast

    @property
    def information(self) -> float:
        """The estimate's precision if each row's variance were 1 / weight, or 0 if there is no estimate."""
        information = float(1 / (self.contrast @ self._inverse @ self.contrast))
        return information if information > 1e3 * _RIDGE * self.weight.sum() else 0.0

    def slopes(self, values: Values) -> Values:
        return values @ self._slope_weights

    def residuals(self, values: Values) -> Values:
        return self._centred(values) - self._centred_terms @ self.slopes(values)

    def scores_of_effects(self, replicate: Codes, effect: Codes) -> Values:
        """(replicates, effects): each replicate's Σ cᵢ eᵢ if the rows of one `effect` were all 1 higher."""

        def summed(values: Values, rows: Codes, columns: Codes) -> sparse.csr_array:
            return sparse.csr_array((values, (rows, columns)))

        c = self.coefficients
        stratum_means = summed(self.weight / self._stratum_weight[self.stratum], self.stratum, effect)
        centred = summed(c, replicate, effect) - summed(c, replicate, self.stratum) @ stratum_means
        by_term = np.stack([np.bincount(replicate, c * term) for term in self._centred_terms.T], axis=1)
        slopes = np.stack([np.bincount(effect, weights) for weights in self._slope_weights.T])
        scores: Values = centred.toarray() - by_term @ slopes
        return scores


class Estimator:
    """Estimates from one regression, for any measure.

    `replicate` numbers the independent sites, or runs of days. `effect` numbers each replicate's part in
    each level and period. `run` numbers runs of days, where the levels were not recorded on the very same
    dates: a day that was good at every site then moves the estimate, and the sites' scatter cannot show it.
    """

    def __init__(
        self,
        regression: Regression,
        replicate: Codes,
        effect: Codes,
        run: Codes | None,
        *,
        days_unrelated: bool = False,
    ) -> None:
        self.regression, self._replicate, self._run = regression, replicate, run
        self._days_unrelated = days_unrelated
        scores = regression.scores_of_effects(replicate, effect)
        owner = np.zeros(scores.shape[1], int)
        owner[effect] = replicate
        wanted = np.bincount(owner, np.bincount(effect, regression.coefficients) ** 2)
        expected = (scores**2).sum(axis=1)
        self._scale = wanted / expected.clip(1e-12 * wanted.sum())
        scaled = scores * np.sqrt(self._scale)[:, None]
        products = scaled @ scaled.T
        self.df = max(1.0, float(np.trace(products) ** 2 / max((products**2).sum(), 1e-300)))

    def estimate(self, values: Values) -> Uncertain:
        c = self.regression.coefficients
        parts = c * self.regression.residuals(values)
        variance = self._scale @ np.bincount(self._replicate, parts) ** 2
        result = Uncertain(float(c @ values), float(variance), self.df)
        return result if self._run is None else self._with_days(result, parts, self._run)

    def _with_days(self, result: Uncertain, parts: Values, run: Codes) -> Uncertain:
        """Two-way clustering: add the runs' variance, less what the replicates' own already holds."""
        pull = np.abs(self.regression.coefficients)
        leverage = np.bincount(run, pull) / pull.sum()
        if leverage.max() > 0.9:
            return result
        of_runs = float((np.bincount(run, parts) ** 2 / (1 - leverage)).sum())
        of_both = float((np.bincount(self._replicate * len(leverage) + run, parts) ** 2).sum())
        runs_df = max(1.0, 1 / float(leverage @ leverage) - 1)
        both = result.with_variance(of_runs - of_both, runs_df)
        if not self._days_unrelated or not of_both:
            return both
        # The days of different years share no weather, so the few runs limit what is known.
        df = both.variance**2 / (result.variance**2 / result.df + max(of_runs, of_both) ** 2 / runs_df)
        return Uncertain(both.value, both.variance, min(both.df, max(df, runs_df)))
