"""A station's readings, moved to each site's clock and joined with what was heard."""

from dataclasses import dataclass
from datetime import timedelta
from itertools import pairwise

import numpy as np
import polars as pl

from woodnote.errors import WoodnoteError
from woodnote.stats.estimates import estimate
from woodnote.stats.summaries import Measure, roll_up
from woodnote.stats.survey import DATE, STEP_MINUTES, Survey
from woodnote.tables.values import quoted
from woodnote.weather.station import DAY, HOUR, Station
from woodnote.wording import listed

# Rain and wind are stacked, with the totals of each under this one name.
_HEARD = Measure("source", "heard")


@dataclass(frozen=True, eq=False)
class Weather:
    """`periods` has a row for each site, source and period with audio: `measured`, and the share `heard`.

    `classes` estimates that share by class of measurement, for all sites together.
    """

    periods: pl.DataFrame
    classes: pl.DataFrame
    units: dict[str, str]
    notes: list[str]


def join_weather(survey: Survey, station: Station) -> Weather:
    sources = [source for source in station.units if survey.has("source", source)]
    if not sources:
        raise WoodnoteError(
            f"{station.path} measures {listed(list(station.units))}, for which this run's model has "
            "no label. Leave out `weather=`."
        )
    notes = list(station.notes)
    joined, unplaced = [], []
    by_site = station.by_site(survey.sites)
    for site in survey.results.sites.filter(pl.col("site").is_in(list(by_site))).iter_rows(named=True):
        readings = by_site[site["site"]]
        if site["utc_offset_s"] is None and readings["offset_s"].is_not_null().any():
            unplaced.append(site["site"])
        else:
            local = _on_site_clock(readings, site["utc_offset_s"], site["timezone"], station)
            joined += [_join_site(survey, site["site"], local, station, source) for source in sources]
    advice = (
        f"The station's times are tied to UTC, but the recorder clock at {listed(unplaced[:5])} states no "
        "offset. Give it with `clock_offset=` or in the sites table."
    )
    matched = [frame for frame in joined if not frame.is_empty()]
    if not matched:
        raise WoodnoteError(
            f"{station.path}: {advice if unplaced else _why_nothing_matches(survey, station)}"
        )
    totals = pl.concat(matched)
    notes += [advice] if unplaced else []
    if missed := sorted({*survey.sites} - {*totals["site"]} - {*unplaced}):
        notes.append(f"No reading matches the audio of {listed(missed)}.")
    if unused := sorted({*station.readings["site"]} - {rows["site"][0] for rows in by_site.values()}):
        notes.append(f"The readings of {listed(unused[:5])} are not used, as no site has such a name.")
    return Weather(
        periods=totals.select(
            "site", "source", "time", "minutes", "measured", "recorded_s", heard=_HEARD.mean
        ),
        classes=pl.concat(_classes(rows) for rows in totals.partition_by("source")),
        units={source: station.units[source] for source in sources if source in totals["source"]},
        notes=notes,
    )


def _on_site_clock(
    readings: pl.DataFrame, site_offset_s: int | None, zone: str | None, station: Station
) -> pl.DataFrame:
    """A stamp with no offset is local time, which may change its offset while a site's clock does not."""
    stamp, offset_s = pl.col("time"), pl.col("offset_s")
    if site_offset_s is None or readings["step"][0] >= DAY:
        return readings
    if zone and "/" in zone:
        civil = stamp.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
        # A logger that records the hour which daylight saving skips keeps standard time all year.
        if station.keeps_standard_time or readings.select(civil.is_null().any()).item():
            zone_offset = civil.dt.base_utc_offset().forward_fill().backward_fill()
        else:
            zone_offset = civil.dt.base_utc_offset() + civil.dt.dst_offset()
        offset_s = offset_s.fill_null(zone_offset.dt.total_seconds())
    return readings.with_columns(time=stamp + pl.duration(seconds=(site_offset_s - offset_s).fill_null(0)))


def _join_site(
    survey: Survey, site: str, readings: pl.DataFrame, station: Station, source: str
) -> pl.DataFrame:
    """Readings closer than an hour are gathered into hours, as a bucket may tip only now and then."""
    step = readings["step"][0]
    period = max(step, HOUR)
    end, value = pl.col("time"), pl.col(source)
    if step < HOUR:
        end = (end - timedelta(seconds=1)).dt.truncate("1h") + HOUR
    per = station.rain_per if source == "rain" else None
    measured = (
        readings.drop_nulls(source)
        .group_by(end.alias("end"))
        .agg(measured=value.sum() / (period / per) if per else value.mean())
        .sort("end")
    )
    measure = Measure("source", source)
    middle = pl.col("time") + timedelta(minutes=STEP_MINUTES / 2)
    heard = survey.timed.filter(site=site).select(
        middle, measure.weight, measure.total.alias(f"total:{_HEARD.key}")
    )
    paired = heard.join_asof(measured, left_on="time", right_on="end", strategy="forward", tolerance=period)
    return roll_up(paired.drop_nulls("end"), "end", "measured").with_columns(
        site=pl.lit(site),
        source=pl.lit(source),
        time=pl.col("end") - period,
        minutes=period.total_seconds() / 60,
    )


def _classes(totals: pl.DataFrame) -> pl.DataFrame:
    """Zero, and up to four classes that hold about as many periods each."""
    values = totals["measured"].to_numpy()
    quartiles = np.quantile(values[values > 0], (0.25, 0.5, 0.75)) if values.any() else ()
    edges = sorted({0.0, *(float(f"{edge:.2g}") for edge in quartiles)})
    names = ["0", *(f"{low:g}–{high:g}" for low, high in pairwise(edges)), f"over {edges[-1]:g}"]
    ranked = totals.with_columns(DATE, rank=np.searchsorted(edges, values))
    return (
        estimate(ranked, [_HEARD], ["source", "rank"])
        .with_columns(measured=pl.col("rank").replace_strict(dict(enumerate(names)), return_dtype=pl.String))
        .select("source", "measured", "mean", "low", "high", "samples", "recorded_s")
    )


def _why_nothing_matches(survey: Survey, station: Station) -> str:
    if survey.timed.is_empty():
        return "No recording has a usable time, so there is nothing to join it to. Leave out `weather=`."
    if not station.by_site(survey.sites):
        named = ", ".join(map(quoted, station.readings["site"].unique(maintain_order=True)[:5]))
        recorded = ", ".join(map(quoted, survey.sites[:5]))
        return (
            f"Its sites ({named}) are not those of the recordings ({recorded}). "
            "Use the same names, or keep one station and remove the column to use it for every site."
        )
    spans = (
        "{:%Y-%m-%d %H:%M} to {:%Y-%m-%d %H:%M}".format(
            *frame.select(first=pl.min("time"), last=pl.max("time")).row(0)
        )
        for frame in (station.readings, survey.timed)
    )
    return "Its readings ({}) match none of the recordings ({}). Export the same dates.".format(*spans)
