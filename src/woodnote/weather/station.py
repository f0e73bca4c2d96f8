"""A weather station's table, as stations export it."""

import re
from dataclasses import dataclass, replace
from datetime import datetime, time, timedelta
from pathlib import Path

import polars as pl

from woodnote.errors import WoodnoteError
from woodnote.sites.zones import parse_zone
from woodnote.tables.read import Table, header_key, read_table
from woodnote.tables.values import format_offset, plain, quoted
from woodnote.weather.columns import EXPECTED, RATE, RUNNING_TOTAL, WIND, measurements, unit_size
from woodnote.weather.stamps import read_stamps, stated_offset_s, time_keys

HOUR, DAY = timedelta(hours=1), timedelta(days=1)
# It has a digit, and is not the unit of the column.
_A_TIME = re.compile(r"(?!\W*(?:UTC|GMT))\D*\d")


@dataclass(frozen=True, eq=False)
class Station:
    """`readings` has `site`, `time` (the end of a reading's period), `offset_s` (null for local time), the
    usual `step` between readings, and a column for each source of `units`.

    Rain is the depth of each reading, to be shown per `rain_per`; it is a rate already if that is None.
    """

    path: Path
    readings: pl.DataFrame
    units: dict[str, str]
    rain_per: timedelta | None
    keeps_standard_time: bool
    notes: list[str]

    def by_site(self, sites: list[str]) -> dict[str, pl.DataFrame]:
        """The readings of each site that has any. A lone station that is not named as a site serves all."""
        stations = {
            str(name): rows for (name,), rows in self.readings.partition_by("site", as_dict=True).items()
        }
        loosely = {header_key(name): rows for name, rows in stations.items() if name not in sites}
        found = {site: stations.get(site, loosely.get(header_key(site))) for site in sites}
        named = {site: rows for site, rows in found.items() if rows is not None}
        return dict.fromkeys(sites, self.readings) if len(stations) == 1 and not named else named


def read_station(path: Path) -> Station:
    table, below_header = _reading_rows(_with_two_row_names(read_table(path, expected=EXPECTED)))
    keys = {source: key for source, key in (("rain", "rain"), ("wind", "wind speed")) if key in table}
    if not keys:
        raise WoodnoteError(
            f"{path} has no column of rain or wind among {', '.join(map(quoted, table.header[:12]))}. "
            "Name them like 'rain (mm)' and 'wind speed (m/s)'."
        )
    stamps = read_stamps(table)
    is_daily = all(stamp.time() == time() for stamp in stamps if stamp)
    offset_s = stated_offset_s(table, below_header)
    readings = _timed_rows(table, stamps, offset_s, is_daily=is_daily)
    units = {}
    for source, key in keys.items():
        column = table.columns[key]
        size = unit_size(source, [row[column] for row in (table.header, *below_header, *table.rows[:20])])
        values = pl.Series(measurements(table, key), dtype=pl.Float64) * (size or 1.0)
        readings = readings.with_columns(values.alias(source))
        units[source] = ("mm" if source == "rain" else "m/s") if size else "table’s unit"
    readings = _in_order(readings, path, DAY if is_daily else HOUR)
    time_names = " ".join(map(table.name, time_keys(table)))
    stamps_starts = not is_daily and bool(re.search("start|begin", time_names, re.IGNORECASE))
    if stamps_starts:
        readings = readings.with_columns(pl.col("time") + pl.col("step"))

    used = " and ".join(f"“{table.name(key)}”" for key in keys.values())
    about_times = _about_times(readings, "start" if stamps_starts else "end")
    notes = [
        f"From {used} of {path.name}.",
        "Each row is one day of the site’s clock." if is_daily else about_times,
    ]
    rain_per = None
    if "rain" in keys:
        rain_per = None if RATE.search(table.name("rain")) else DAY if is_daily else HOUR
        units["rain"] += "/day" if rain_per == DAY else "/h"
        named_total = RUNNING_TOTAL.search(table.name("rain")) and not is_daily
        if rain_per and (named_total or _only_grows(readings)):
            readings = readings.with_columns(rain=_increments())
            notes.append("Rain is a running total there, so its rises were used.")
    if missing := readings.select(pl.any_horizontal(pl.col(*keys).is_null()).sum()).item():
        notes.append(f"Rows with a missing value: {missing:,} of {readings.height:,}.")
    standard = bool(re.search(r"\bLST\b|standard", time_names, re.IGNORECASE))
    return Station(path, readings, units, rain_per, standard, notes)


def _with_two_row_names(table: Table) -> Table:
    """Davis stations write "Wind" above "Speed"."""
    above = table.preamble[-1] if table.preamble and "wind speed" not in table else []
    for index, name in enumerate(map(" ".join, zip(above, table.header, strict=False))):
        if WIND.search(name):
            header = [*table.header[:index], name, *table.header[index + 1 :]]
            return replace(table, header=header, columns=table.columns | {"wind speed": index})
    return table


def _reading_rows(table: Table) -> tuple[Table, list[list[str]]]:
    """The rows that have a time, without any of units or totals; and those between them and the header."""
    columns = [table.columns[key] for key in time_keys(table)]
    timed = [i for i, row in enumerate(table.rows) if any(_A_TIME.match(row[c]) for c in columns)]
    if not timed:
        raise WoodnoteError(f"{table.path} has no row with a date. Export the station's readings again.")
    rows, lines = [table.rows[i] for i in timed], [table.lines[i] for i in timed]
    return replace(table, rows=rows, lines=lines), table.rows[: timed[0]]


def _timed_rows(
    table: Table, stamps: list[datetime | None], offset_s: int | None, *, is_daily: bool
) -> pl.DataFrame:
    spellings: dict[str, str] = {}
    sites = [spellings.setdefault(plain(name).casefold().rstrip("."), name) for name in table.texts("site")]
    if any(sites) and not all(sites):
        raise table.error(sites.index(""), f"the column {quoted(table.name('site'))} is empty. Fill it in.")
    offsets = []
    for stamp, zone in zip(stamps, table.values("utc offset", parse_zone), strict=True):
        own = stamp.replace(tzinfo=stamp.tzinfo or zone).utcoffset() if stamp else None
        offsets.append(None if is_daily else offset_s if own is None else int(own.total_seconds()))
    # A row for a whole day bears that day's date, and any other the end of its period.
    ends = [stamp and stamp.replace(tzinfo=None) + DAY * is_daily for stamp in stamps]
    schema = pl.Schema({"site": pl.String(), "time": pl.Datetime("us"), "offset_s": pl.Int32()})
    return pl.DataFrame({"site": sites, "time": ends, "offset_s": offsets}, schema)


def _in_order(readings: pl.DataFrame, path: Path, lone_step: timedelta) -> pl.DataFrame:
    """Downloads from a logger overlap, so a row that repeats counts once."""
    readings = (
        readings.drop_nulls("time").unique(maintain_order=True).sort("site", "time", maintain_order=True)
    )
    if readings.is_empty():
        raise WoodnoteError(f"{path} has no row with a date. Export the station's readings again.")
    # The hour that daylight saving repeats explains a few equal stamps, but not many.
    if readings.select("site", "time", "offset_s").n_unique() < 0.75 * readings.height:
        raise WoodnoteError(
            f"{path} has different readings with the same time. Add the time of day if it is missing, or a "
            "column named 'site' if the table holds several stations."
        )
    step = pl.col("time").unique().sort().diff().quantile(0.5, "lower").over("site")
    return readings.with_columns(step=step.fill_null(lone_step).clip(upper_bound=DAY))


def _about_times(readings: pl.DataFrame, edge: str) -> str:
    offsets = readings["offset_s"].drop_nulls().unique().sort()
    clock = " or ".join(map(format_offset, offsets)) or "the site’s local time, as the table names no zone"
    return f"Each time is taken as the {edge} of its reading’s period, in {clock}."


def _only_grows(readings: pl.DataFrame) -> bool:
    """A gauge that never falls, and stands still above zero more often than it rises, is counting up."""
    rain = pl.col("rain").drop_nulls()
    rise = rain.diff()
    counts_up = (
        (rise.min() >= 0) & (rain.n_unique() > 2) & (((rise == 0) & (rain > 0)).sum() > (rise > 0).sum())
    )
    return bool(readings.group_by("site").agg(counts_up.alias("up"))["up"].any())


def _increments() -> pl.Expr:
    """A fall is the counter starting again from zero. A rise over a gap belongs to no one period."""
    rise = pl.col("rain").diff().over("site")
    is_next = pl.col("time").diff().over("site") <= 2 * pl.col("step")
    return pl.when(is_next).then(pl.when(rise < 0).then("rain").otherwise(rise).round(6))
