"""The day × time-of-day grid of each site, and its curves through the day and the season."""

from collections.abc import Sequence

import polars as pl

from woodnote.stats.estimates import estimate
from woodnote.stats.summaries import roll_up
from woodnote.stats.survey import DATE, MINUTE_OF_DAY, Survey, means

CELL_MINUTES = (10, 15, 20, 30, 60, 120, 240, 480, 1440)
# About 3 MB of the page.
MAX_CELLS = 42_000

# A longer pause is a gap, to be drawn as one, and not part of a schedule.
_LONGEST_SCHEDULE_MINUTES = 60
_DRIFT_MINUTES = 0.5


def widths(survey: Survey, choices: Sequence[int], max_cells: int) -> pl.DataFrame:
    """Each site's cell `width`, in minutes: the narrowest choice that spans its schedule and fits the page.

    A recorder that wakes every 15 minutes then fills cells of 15 minutes, where narrower ones would
    draw stripes.
    """
    timed = survey.intervals.drop_nulls("time")
    fits = (w for w in choices if timed.select("site", cell_start(pl.lit(w))).n_unique() <= max_cells)
    narrowest = next(fits, choices[-1])
    pause = pl.col("time").sort().diff().dt.total_seconds() / 60 - _DRIFT_MINUTES
    schedule = pause.filter(pause <= _LONGEST_SCHEDULE_MINUTES).quantile(0.95, "higher")
    schedules = dict(timed.group_by("site").agg(schedule).iter_rows())
    chosen = [
        min(w for w in choices if w >= max(narrowest, schedules.get(site) or 0)) for site in survey.sites
    ]
    return pl.DataFrame({"site": survey.sites, "width": chosen}, {"site": pl.String, "width": pl.Int32})


def cell_start(width: pl.Expr) -> pl.Expr:
    return (pl.col("time").dt.truncate("1d") + pl.duration(minutes=MINUTE_OF_DAY // width * width)).alias(
        "time"
    )


def in_cells(timed: pl.DataFrame, site_widths: pl.DataFrame) -> pl.DataFrame:
    """Add the `date` and the first `minute` of the day of the cell that each row falls in."""
    width = pl.col("width")
    return timed.join(site_widths, on="site").with_columns(DATE, minute=MINUTE_OF_DAY // width * width)


def cells(survey: Survey, site_widths: pl.DataFrame) -> pl.DataFrame:
    keys = ("site", "date", "minute")
    drawn = survey.of_kind("source", "group", "scene", "index", "dry")
    return roll_up(in_cells(survey.timed, site_widths), *keys).select(*keys, "recorded_s", *means(drawn))


def days(survey: Survey) -> pl.DataFrame:
    """Each site's daily means, and the counts from which the page adds up any week."""
    return survey.daily.drop_nulls("date").select(
        "site",
        "date",
        "recorded_s",
        "windows",
        *means(survey.measures),
        *(measure.windows for measure in survey.of_kind("source", "group")),
        *(measure.weight for measure in survey.of_kind("positive", "dry_positive")),
    )


def daily_curves(survey: Survey) -> pl.DataFrame:
    return estimate(survey.hourly.drop_nulls("date"), survey.measures, ["site", "hour"])


def seasonal_curves(survey: Survey) -> pl.DataFrame:
    """Means of calendar weeks, each placed in the middle of the days that were recorded."""
    date = pl.col("date")
    daily = survey.daily.drop_nulls("date").with_columns(week=date.dt.truncate("1w"))
    spans = daily.group_by("site", "week").agg(first=date.min(), last=date.max())
    curves = estimate(daily, survey.measures, ["site", "week"])
    return curves.join(spans, on=["site", "week"], maintain_order="left").drop("week")
