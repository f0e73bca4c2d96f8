"""Sunrise and sunset at each site, and the clocks that the dawn chorus contradicts."""

from datetime import datetime, time
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from woodnote.sites.sun import sun_times
from woodnote.sites.zones import parse_zone
from woodnote.stats.summaries import Measure, roll_up
from woodnote.stats.survey import DATE, MINUTE_OF_DAY, Survey
from woodnote.taxonomy import WEATHER

_PLACE = ("site", "latitude", "longitude", "timezone", "utc_offset_s")
_BINS = 48
_BIN_H = 24 / _BINS
# Hours after sunrise at which each bin starts, from −12 to 12.
_AFTER_SUNRISE_H = (np.arange(_BINS) * _BIN_H + 12) % 24 - 12
# Birds begin in the twilight, which lasts two hours in a northern summer.
_USUAL_DAWN_H = (-2.5, 2.0)
_SIDE_H = 3.0
_LEAST_RISE = 0.3
MEAN_SUNRISE_H = 6


def sun_table(survey: Survey) -> pl.DataFrame:
    """Sunrise and sunset as minutes of the day, for each recorded date of each site with a position.

    A clock that states no offset is taken to have been set to the site's local time on its first day.
    """
    placed = survey.results.sites.drop_nulls(["latitude", "longitude"])
    dates = survey.daily.drop_nulls("date").select("site", "date", set_on=pl.min("date").over("site"))
    rows = []
    for site in dates.join(placed.select(_PLACE), on="site", maintain_order="left").iter_rows(named=True):
        moments = sun_times(site["date"], site["latitude"], site["longitude"], _offset_s(site))
        minutes = (None if at is None else at.hour * 60 + at.minute for at in moments)
        rows.append((site["site"], site["date"], *minutes))
    schema = {"site": pl.String, "date": pl.Date, "sunrise": pl.Int32, "sunset": pl.Int32}
    return pl.DataFrame(rows, schema=pl.Schema(schema), orient="row")


def _offset_s(site: dict[str, Any]) -> int:
    if site["utc_offset_s"] is not None:
        return int(site["utc_offset_s"])
    offset = datetime.combine(site["set_on"], time(12), parse_zone(site["timezone"] or "UTC")).utcoffset()
    return int(offset.total_seconds()) if offset else 0


def dawns(survey: Survey, sun: pl.DataFrame) -> dict[str, float]:
    """For each site that has a clear dawn chorus, the hours from sunrise to its start."""
    if not survey.has("source", "birds"):
        return {}
    birds = Measure("source", "birds")
    # Birds that wait for a storm to pass say nothing about the clock.
    fair = [Measure("source", name).mean < 0.5 for name in WEATHER if survey.has("source", name)]
    binned = (
        survey.timed.filter(*fair, True)
        .select("site", "time", DATE, birds.total, birds.weight)
        .join(sun.drop_nulls("sunrise"), on=["site", "date"])
        .with_columns(bin=(MINUTE_OF_DAY - pl.col("sunrise")) % 1440 * _BINS // 1440)
    )
    found = {}
    for (site,), rows in roll_up(binned, "site", "bin").group_by("site", maintain_order=True):
        shares = np.full(_BINS, np.nan)
        shares[rows["bin"].to_numpy()] = rows.select(birds.mean).to_series().to_numpy()
        if (dawn_h := _dawn_h(shares)) is not None:
            found[str(site)] = dawn_h
    return found


def dawns_by_clock(survey: Survey) -> dict[str, float]:
    """The same for sites with no position, as hours from MEAN_SUNRISE_H on their own clocks."""
    days = survey.daily.drop_nulls("date")
    return dawns(survey, days.select("site", "date", sunrise=pl.lit(60 * MEAN_SUNRISE_H, pl.Int32)))


def _dawn_h(shares: NDArray[np.float64]) -> float | None:
    """Where near silence gives way to song. Of several such rises, one near sunrise is preferred."""
    before = np.array([_level(shares, hour - _SIDE_H) for hour in _AFTER_SUNRISE_H])
    after = np.array([_level(shares, hour) for hour in _AFTER_SUNRISE_H])
    rises = np.where(~np.isnan(shares) & (before <= 0.4 * after), after - before, 0.0)
    best = int(np.argmax(rises))
    if rises[best] < _LEAST_RISE:
        return None
    if is_usual(float(_AFTER_SUNRISE_H[best])):
        return float(_AFTER_SUNRISE_H[best])
    # A chorus at dusk is no fault of the clock if there is also one at sunrise, after a quieter night.
    morning, night = _level(shares, -0.5), _level(shares, -5.0)
    if morning >= 0.6 * after[best] and not night >= 0.5 * morning:
        return None
    return float(_AFTER_SUNRISE_H[best])


def _level(shares: NDArray[np.float64], start_h: float) -> float:
    """The mean share of the _SIDE_H hours from `start_h`, or NaN if too little of them was recorded."""
    side = shares[((_AFTER_SUNRISE_H - start_h) % 24 < _SIDE_H) & ~np.isnan(shares)]
    return float(side.mean()) if side.size >= 2 else np.nan


def is_usual(dawn_h: float) -> bool:
    return _USUAL_DAWN_H[0] <= dawn_h <= _USUAL_DAWN_H[1]


def clock_warnings(site_dawns: dict[str, float]) -> dict[str, str]:
    return {
        site: (
            f"The clock at {site} looks wrong: birds start about {abs(dawn_h):g} hours "
            f"{'before' if dawn_h < 0 else 'after'} sunrise. Check the site's position and zone, then give "
            "the recorder's offset from UTC with `clock_offset=`, or its offset or correction in the sites "
            "table. No audio needs to be analysed again."
        )
        for site, dawn_h in site_dawns.items()
        if not is_usual(dawn_h)
    }
