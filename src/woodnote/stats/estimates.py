"""Means with 95% intervals. The samples are days, as neighbouring windows are not independent."""

from collections.abc import Sequence

import polars as pl
from scipy.special import stdtrit

from woodnote.stats.summaries import Measure, roll_up

# Two samples give an interval of 12.7 standard errors each way, which says nothing.
MIN_SAMPLES = 3


def estimate(totals: pl.DataFrame, measures: Sequence[Measure], by: Sequence[str]) -> pl.DataFrame:
    """For each measure and value of `by`: `mean`, `low`, `high`, `samples` and `recorded_s`.

    The mean is Σ total / Σ weight, the share of recorded time. Its variance is that of a ratio in a
    cluster sample, n/(n − 1) · Σ (total − mean · weight)² / (Σ weight)², over the n dates.
    """
    # Adding up would copy every column, so it is skipped where each date has one row already.
    is_daily = totals.select(*by, "date").is_unique().all()
    days = totals if is_daily else roll_up(totals, *by, "date")
    return pl.concat(_of_measure(days, measure, by) for measure in measures)


def _of_measure(days: pl.DataFrame, measure: Measure, by: Sequence[str]) -> pl.DataFrame:
    total, weight, n = measure.total, measure.weight, pl.len().cast(pl.Int64)
    mean = total.sum() / weight.sum()
    variance = n / (n - 1) * ((total - mean * weight) ** 2).sum() / weight.sum() ** 2
    found = (
        days.select(*by, total, weight, measure=pl.lit(measure.key))
        .filter(weight > 0)
        .group_by(*by, "measure")
        .agg(mean=mean, standard_error=variance.sqrt(), samples=n, recorded_s=weight.sum())
        .sort(*by, "measure")
    )
    quantile = pl.Series(stdtrit((found["samples"] - 1).clip(1).to_numpy(), 0.975), dtype=pl.Float64)
    margin = pl.when(pl.col("samples") >= MIN_SAMPLES).then(pl.col("standard_error") * quantile)
    found = found.with_columns(low=pl.col("mean") - margin, high=pl.col("mean") + margin)
    values = pl.col("mean", "low", "high")
    return found.select(
        *by, "measure", values.clip(0, 1) if measure.is_share else values, "samples", "recorded_s"
    )
