"""Matched rows with their regression, ready to estimate the difference in any measure."""

from functools import cached_property

import numpy as np
import polars as pl

from woodnote.dsp.spectrogram import WINDOW_S
from woodnote.stats.contrasts.matching import Plan, codes_of, regression_of
from woodnote.stats.contrasts.regression import Codes, Replicates, SharedDays, Uncertain, Values

_LEAST_RUNS = 4
_ROUNDING = 1e-6


def run_of(day: pl.Expr) -> pl.Expr:
    """Cut days into runs. Neighbouring days are alike, so the more days there are, the longer each run is."""
    rank = day.rank("dense").cast(pl.Int64)
    return (rank - 1) * (rank.max().sqrt() / 2).round().clip(_LEAST_RUNS).cast(pl.Int64) // rank.max()


class Design:
    """Takes what `match` gives. With several periods, it estimates the change from the first to the last."""

    def __init__(self, rows: pl.DataFrame, plan: Plan) -> None:
        self.rows, self.plan = rows.with_columns(stratum=codes_of(rows, "period", "stratum")), plan
        self._regression = regression_of(self.rows, plan)
        self.coefficients = self._regression.coefficients
        self._shared_days = None
        if plan.days_replicate:
            runs = self.rows.with_columns(run=self._runs())
            self._replicates = Replicates(
                self._regression, runs["run"].to_numpy(), codes_of(runs, "run", "x")
            )
            return
        site = codes_of(rows, "site")
        self._replicates = Replicates(self._regression, site, self._points)
        if plan.any_year or rows["stratum_days"].max() != 1:
            self._shared_days = SharedDays(self._regression, site, self._runs(), other_years=plan.any_year)

    def _runs(self) -> Codes:
        return codes_of(self.rows.with_columns(run=run_of(self.plan.day).over("period")), "period", "run")

    @cached_property
    def _points(self) -> Codes:
        return codes_of(self.rows, "period", "x", "site")

    @cached_property
    def _one_window(self) -> float:
        """How far one window typically moves the estimate of a share."""
        c = self.coefficients
        return float((c**2 * WINDOW_S / self.rows["recorded_s"].to_numpy()).sum() / np.abs(c).sum())

    def estimate(self, values: Values, *, is_share: bool) -> Uncertain:
        """Sites that all heard nothing show no scatter, but no answer is finer than a window or two."""
        parts = self.coefficients * self._regression.residuals(values)
        result = Uncertain(
            float(self.coefficients @ values), self._replicates.variance(parts), self._replicates.df
        )
        if self._shared_days:
            result = self._shared_days.added_to(result, parts)
        finest = self._one_window if is_share else _ROUNDING * max(float(np.abs(values).max()), _ROUNDING)
        return Uncertain(result.value, max(result.variance, 2 * finest**2), result.df)

    def mean(self, values: Values) -> float:
        return float(np.average(values, weights=self._regression.weight))

    @cached_property
    def _point_rows(self) -> pl.DataFrame:
        return self.rows.group_by("period", "x", "site", maintain_order=True).agg(pl.sum("weight"))

    def means(self, values: Values) -> pl.DataFrame:
        """For each `period` and `x`, the `mean` as if recorded in all the compared hours.

        There is a row for each `site`, and one with no site for them all.
        """
        regression, weight = self._regression, pl.col("weight")
        periods = self._point_rows["period"].unique().sort()
        slopes = dict(zip(periods, regression.slopes(values).tolist(), strict=False))
        total, residual = (
            np.bincount(self._points, regression.weight * each)
            for each in (values, regression.residuals(values))
        )
        centre, centre_x = (
            (each.sum() / weight.sum()).over("period") for each in (pl.col("total"), pl.col("x") * weight)
        )
        fitted = centre + pl.col("period").replace_strict(slopes) * (pl.col("x") - centre_x)
        sites = self._point_rows.with_columns(total=total, residual=residual).with_columns(mean=fitted)
        levels = sites.unique(["period", "x"]).with_columns(site=pl.lit(None, pl.String))
        points = pl.concat([levels, sites.with_columns(pl.col("mean") + pl.col("residual") / weight)])
        return points.select("period", "x", "site", "mean").sort("period", "x", "site")
