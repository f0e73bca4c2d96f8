"""Whether the site, hour or label with the most is really ahead, given that it was picked from many."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import comb
from typing import Literal

import polars as pl

from woodnote.dsp.spectrogram import WINDOW_S
from woodnote.stats.contrasts.design import Design, run_of
from woodnote.stats.contrasts.estimates import ALPHA
from woodnote.stats.contrasts.hours import Hours
from woodnote.stats.contrasts.matching import Obstacle, Plan, match
from woodnote.stats.contrasts.questions import LEAST_SITES
from woodnote.stats.contrasts.regression import Uncertain
from woodnote.stats.summaries import Measure


@dataclass(frozen=True)
class Ranking:
    """`means` has each site, clock hour or label with its share, the largest first.

    `p_first` tests whether the first is above every other, and is the largest p of those comparisons.
    `p_spread` tests whether it is above the last, allowing for all the pairs that could have been picked.
    """

    among: Literal["site", "hour", "label"]
    measure: Measure | None
    means: dict[str, float]
    p_first: float
    p_spread: float

    @property
    def has_peak(self) -> bool:
        return self.p_first < ALPHA

    @property
    def has_spread(self) -> bool:
        return self.p_spread < ALPHA


def ranking(hours: Hours, measure: Measure, among: Literal["site", "hour"]) -> Ranking:
    """Sites are compared in the hours that they share, and hours on the days when a site recorded both."""
    rows = hours.windows.drop_nulls("date").select(
        *("site", "time", "date", "season_day", "hour", "part_of_hour", "weather", "bandwidth", "recorded_s"),
        name=(pl.col("site") if among == "site" else pl.col("time").dt.hour()).cast(pl.String),
        value=measure.mean.cast(pl.Float64),
        period=0.0,
    )
    if among == "site":
        plan, alike = Plan(days_replicate=True), ["date", "hour", "bandwidth"]
    else:
        plan, alike = (
            Plan(paired=True, days_replicate=rows["site"].n_unique() < LEAST_SITES),
            ["site", "date"],
        )
        rows = rows.with_columns(hour=0, part_of_hour=0, weather=False)

    def mean(value: pl.Expr) -> pl.Expr:
        return (value * pl.col("recorded_s")).sum() / pl.sum("recorded_s")

    value = pl.col("value")
    adjusted = rows.with_columns(value - mean(value).over(alike) + mean(value))
    means = adjusted.group_by("name").agg(mean(value).clip(0, 1))
    of_name = rows.partition_by("name", as_dict=True)

    def difference(first: str, other: str) -> Uncertain | None:
        both = pl.concat([of_name[other,].with_columns(x=0.0), of_name[first,].with_columns(x=1.0)])
        if isinstance(matched := match(both, plan), Obstacle):
            return None
        design = Design(*matched)
        return design.estimate(design.rows["value"].to_numpy(), is_share=True)

    return _ranked(among, measure, dict(means.iter_rows()), difference)


def label_ranking(hours: Hours, labels: Sequence[Measure]) -> Ranking:
    """By the share of all recorded time. The replicates are sites, or with too few of them runs of days."""
    rows = hours.windows
    by_site = rows["site"].n_unique() >= LEAST_SITES
    rows = rows.with_columns(replicate="site" if by_site else run_of(pl.col("date")))
    sums = rows.group_by("replicate").agg(pl.col("^(total:.*|recorded_s)$").cast(pl.Float64).sum())
    means = sums.drop("replicate").sum().select(label.mean.fill_null(0).alias(label.name) for label in labels)
    sums = sums.drop_nulls("replicate")
    shares = {label.name: sums.select(label.mean).to_series().to_numpy() for label in labels}

    def difference(first: str, other: str) -> Uncertain | None:
        if (count := sums.height) < LEAST_SITES:
            return None
        ahead, one_window = shares[first] - shares[other], WINDOW_S / float(sums["recorded_s"].sum())
        return Uncertain(ahead.mean(), max(ahead.var(ddof=1) / count, 2 * one_window**2), count - 1)

    return _ranked("label", None, means.row(0, named=True), difference)


def _ranked(
    among: Literal["site", "hour", "label"],
    measure: Measure | None,
    means: dict[str, float],
    difference: Callable[[str, str], Uncertain | None],
) -> Ranking:
    order = sorted(means, key=lambda name: (-means[name], name))
    means = {name: means[name] for name in order}
    if len(order) < 2:
        return Ranking(among, measure, means, 1.0, 1.0)

    def p_above(other: str) -> float:
        ahead = difference(order[0], other)
        return ahead.p if ahead and ahead.value > 0 else 1.0

    p_first = 0.0
    for other in order[1:]:
        p_first = max(p_first, p_above(other))
        if p_first >= ALPHA:
            break
    return Ranking(among, measure, means, p_first, min(1.0, p_above(order[-1]) * comb(len(order), 2)))
