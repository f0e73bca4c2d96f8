"""Whether the site or the hour with the most is really ahead, given that it was picked from many."""

from dataclasses import dataclass
from math import comb
from typing import Literal

import polars as pl

from woodnote.stats.contrasts.design import Design
from woodnote.stats.contrasts.estimates import ALPHA
from woodnote.stats.contrasts.hours import Hours
from woodnote.stats.contrasts.matching import Obstacle, Plan, match
from woodnote.stats.contrasts.questions import LEAST_SITES
from woodnote.stats.summaries import Measure


@dataclass(frozen=True)
class Ranking:
    """`means` has each site or clock hour with its share, the largest first.

    `p_first` tests whether the first is above every other, and is the largest p of those comparisons.
    `p_spread` tests whether it is above the last, allowing for all the pairs that could have been picked.
    """

    among: Literal["site", "hour"]
    measure: Measure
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
    means = (
        adjusted.group_by("name").agg(mean(value).clip(0, 1)).sort("value", "name", descending=[True, False])
    )
    order, of_name = means["name"].to_list(), rows.partition_by("name", as_dict=True)

    def p_above(other: str) -> float:
        both = pl.concat([of_name[other,].with_columns(x=0.0), of_name[order[0],].with_columns(x=1.0)])
        if isinstance(matched := match(both, plan), Obstacle):
            return 1.0
        design = Design(*matched)
        ahead = design.estimate(design.rows["value"].to_numpy(), is_share=True)
        return ahead.p if ahead.value > 0 else 1.0

    if len(order) < 2:
        return Ranking(among, measure, dict(means.iter_rows()), 1.0, 1.0)
    p_first = 0.0
    for other in order[1:]:
        if (p_first := max(p_first, p_above(other))) >= ALPHA:
            break
    p_spread = min(1.0, p_above(order[-1]) * comb(len(order), 2))
    return Ranking(among, measure, dict(means.iter_rows()), p_first, p_spread)
