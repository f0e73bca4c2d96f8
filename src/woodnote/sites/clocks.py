"""From each recorder's clock to its site's.

A site's clock is one fixed offset, as a recorder's is, so daylight saving neither drops nor doubles an hour.
"""

from datetime import UTC, datetime, tzinfo

import polars as pl

from woodnote.recordings.metadata import NAME_AND_CONFIG
from woodnote.sites.table import Site, SitesTable
from woodnote.sites.zones import zone_at, zone_name
from woodnote.tables.values import format_offset

RECORDER_CLOCK = "recorder clock"
FROM_FILE, FROM_TABLE, FROM_CONFIG, FROM_OPTION = "file", "sites table", "CONFIG.TXT", "option"

_SCHEMA = {
    "site": pl.String,
    "latitude": pl.Float64,
    "longitude": pl.Float64,
    "timezone": pl.String,
    "utc_offset_s": pl.Int32,
    "clock_name": pl.String,
}


def seconds(amount: pl.Expr) -> pl.Expr:
    return pl.duration(microseconds=(amount.cast(pl.Float64) * 1e6).round().cast(pl.Int64))


def corrected_start() -> pl.Expr:
    return pl.col("start_clock") + seconds(pl.col("correction_s").fill_null(0))


def recorder_offset(given_s: int | None) -> tuple[pl.Expr, pl.Expr]:
    """The recorder's offset from UTC, and which source gave it. `given_s` is the option's."""
    beside = pl.col("time_source") == NAME_AND_CONFIG
    ranked = {
        FROM_FILE: pl.when(beside).then(None).otherwise("clock_offset_s"),
        FROM_TABLE: pl.col("listed_offset_s"),
        FROM_CONFIG: pl.col("clock_offset_s"),
        FROM_OPTION: pl.lit(given_s, pl.Int32),
    }
    sources = (pl.when(offset_s.is_not_null()).then(pl.lit(name)) for name, offset_s in ranked.items())
    return pl.coalesce(ranked.values()), pl.coalesce(sources)


def has_usable_time() -> pl.Expr:
    """A clock that looks unset is trusted once the sites table gives a correction, even one of zero."""
    return pl.col("start_clock").is_not_null() & (~pl.col("unset") | pl.col("correction_s").is_not_null())


def site_zones(files: pl.DataFrame, table: SitesTable, zone: tzinfo | None) -> dict[str, tzinfo | None]:
    """Each site's zone: from the table, else `zone`, else from its position."""
    return {
        name: table.sites.get(name, Site()).zone or zone or (position and zone_at(*position))
        for name, position in _positions(files, table).items()
    }


def site_clocks(files: pl.DataFrame, table: SitesTable, zone: tzinfo | None) -> pl.DataFrame:
    """One row for each site of `files`, whose `start_time` is corrected and whose offsets are filled in."""
    # Files from outside the deployment may have another position, so they serve only if there are no others.
    kept = pl.col("excluded").is_null()
    files = files.filter(kept | ~kept.any().over("site"))
    positions, zones = _positions(files, table), site_zones(files, table, zone)
    timed = files.filter(has_usable_time()).with_columns(
        utc=pl.col("start_time") - seconds(pl.col("clock_offset_s"))
    )
    days = timed.group_by("site", pl.col("utc").dt.date().alias("day")).agg(
        first=pl.col("utc").min(), last=pl.col("utc").max()
    )
    instants = dict(
        days.group_by("site").agg(pl.col("first").append(pl.col("last")).drop_nulls()).iter_rows()
    )
    stated = timed.group_by("site").agg(
        pl.coalesce("listed_offset_s", "clock_offset_s").drop_nulls().mode().min().alias("usual_s"),
        pl.col("clock_offset_s").is_null().any().alias("some_unknown"),
    )
    offsets = {site: rest for site, *rest in stated.iter_rows()}
    rows = []
    for site in sorted(positions):
        own = zones[site]
        usual_s, some_unknown = offsets.get(site, (None, False))
        offset_s, name = _clock(own, instants.get(site, []), usual_s)
        if some_unknown and offset_s is not None:
            name += f", or {RECORDER_CLOCK} for files that state no offset"
        rows.append((site, *(positions[site] or (None, None)), own and zone_name(own), offset_s, name))
    return pl.DataFrame(rows, schema=_SCHEMA, orient="row")


def _clock(zone: tzinfo | None, instants: list[datetime], usual_s: int | None) -> tuple[int | None, str]:
    if usual_s is None or not instants:
        return None, RECORDER_CLOCK
    if zone is None:
        return usual_s, f"{format_offset(usual_s)}, as the recorder was set"
    offsets = {instant.replace(tzinfo=UTC).astimezone(zone).utcoffset() for instant in instants}
    # Standard time is the lesser. Asking for dst() would fail in Ireland, whose standard time is summer's.
    offset_s = min(int(offset.total_seconds()) for offset in offsets if offset is not None)
    name, offset = zone_name(zone), format_offset(offset_s)
    if name == offset:
        return offset_s, name
    return offset_s, f"{name}{' standard time' if len(offsets) > 1 else ''} ({offset})"


def _positions(files: pl.DataFrame, table: SitesTable) -> dict[str, tuple[float, float] | None]:
    """From the table, or else that of the middle file from south to north, which no stray fix can move."""
    placed = pl.struct("latitude", "longitude").filter(pl.col("latitude").is_not_null()).sort()
    middles = files.group_by("site").agg(placed.slice(pl.col("latitude").count() // 2, 1).first().alias("at"))
    positions: dict[str, tuple[float, float] | None] = {}
    for name, latitude, longitude in middles.unnest("at").iter_rows():
        site = table.sites.get(name, Site())
        if site.latitude is not None and site.longitude is not None:
            latitude, longitude = site.latitude, site.longitude
        positions[name] = None if latitude is None else (latitude, longitude)
    return positions
