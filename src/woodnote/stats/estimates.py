"""Means with 95% intervals. The samples are days or sites: neighbouring windows are not independent."""

from collections.abc import Sequence

import polars as pl
from scipy.special import stdtrit

from woodnote.stats.summaries import Measure, roll_up

# Two samples give an interval of 12.7 standard errors each way, which says nothing.
MIN_SAMPLES = 3


def estimate(
    totals: pl.DataFrame, measures: Sequence[Measure], by: Sequence[str], *, sample: str = "date"
) -> pl.DataFrame:
    """For each measure and value of `by`: `mean`, `low`, `high`, `samples` and `recorded_s`.

    The mean is Σ total / Σ weight, the share of recorded time. Its variance is that of a ratio in a
    cluster sample, n/(n − 1) · Σ (total − mean · weight)² / (Σ weight)², over the n values of `sample`.
    """
    samples = roll_up(totals, *by, sample)
    total, weight, n = pl.col("total"), pl.col("weight"), pl.len().cast(pl.Int64)
    stacked = pl.concat(
        samples.select(
            *by, measure=pl.lit(m.key), is_share=pl.lit(m.is_share), total=m.total, weight=m.weight
        )
        for m in measures
    )
    mean = total.sum() / weight.sum()
    variance = n / (n - 1) * ((total - mean * weight) ** 2).sum() / weight.sum() ** 2
    estimates = (
        stacked.filter(weight > 0)
        .group_by("measure", "is_share", *by, maintain_order=True)
        .agg(mean=mean, standard_error=variance.sqrt(), samples=n, recorded_s=weight.sum())
    )
    bounds = pl.col("low", "high")
    return (
        with_interval(estimates, "mean")
        .with_columns(pl.when("is_share").then(bounds.clip(0, 1)).otherwise(bounds).name.keep())
        .select(*by, "measure", "mean", "low", "high", "samples", "recorded_s")
    )


def with_interval(frame: pl.DataFrame, centre: str) -> pl.DataFrame:
    """Add Student's `low` and `high` from the columns `standard_error` and `samples`."""
    quantile = pl.Series(stdtrit((frame["samples"] - 1).clip(1).to_numpy(), 0.975), dtype=pl.Float64)
    margin = pl.when(pl.col("samples") >= MIN_SAMPLES).then(pl.col("standard_error") * pl.col("quantile"))
    return (
        frame.with_columns(quantile=quantile)
        .with_columns(low=pl.col(centre) - margin, high=pl.col(centre) + margin)
        .drop("quantile", "standard_error")
    )
