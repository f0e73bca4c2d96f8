"""Giving each file its row of the sites table, and the part of it that lies within that row's dates."""

from datetime import UTC, datetime, tzinfo

import polars as pl

from woodnote.sites.clocks import corrected_start, has_usable_time, recorder_offset, seconds, site_zones
from woodnote.sites.matching import candidates
from woodnote.sites.table import SitesTable

BEFORE = "recorded before its deployment began"
AFTER = "recorded after its deployment ended"
UNDECIDED = "fits two sites in the sites table (give the time of day at which the recorder was moved)"

_ADDED = {
    "file_id": pl.String,
    "listed_site": pl.String,
    "sites_line": pl.Int64,
    "listed_offset_s": pl.Int32,
    "correction_s": pl.Float64,
    "counted_from_s": pl.Float64,
    "counted_to_s": pl.Float64,
    "excluded": pl.String,
}


def deployments_of(
    files: pl.DataFrame, table: SitesTable, zone: tzinfo | None, clock_offset_s: int | None
) -> pl.DataFrame:
    """A row for each file that the table describes. `files` have their default sites."""
    if not table.deployments:
        return pl.DataFrame(schema=_ADDED)
    rows = pl.DataFrame(
        [(row.site, row.line, row.clock_offset_s, row.correction_s) for row in table.deployments],
        schema={
            name: _ADDED[name] for name in ("listed_site", "sites_line", "listed_offset_s", "correction_s")
        },
        orient="row",
    ).with_row_index("row")
    needed = "file_id", "file", "input_folder", "folder", "recorder", "site", "latitude", "longitude"
    clock = "start_clock", "time_source", "clock_offset_s", "duration_s"
    fitting = candidates(files.select(*needed, *clock, "unset"), table.deployments).join(
        rows.cast({"row": pl.Int64}), on="row"
    )
    zones = site_zones(fitting.rename({"listed_site": "site"}), table, zone)
    fitting = fitting.join(_bounds(table, zones), on="row")

    start = pl.when(has_usable_time()).then(corrected_start())
    start_utc = start - seconds(recorder_offset(clock_offset_s)[0])

    def into_file_s(bound: str) -> pl.Expr:
        # Where either offset is unknown, the two times can only be compared as written.
        return (
            pl.coalesce(pl.col(f"{bound}_utc") - start_utc, pl.col(bound) - start).dt.total_microseconds()
            / 1e6
        )

    length_s = pl.col("duration_s").fill_null(0).clip(lower_bound=1e-3)
    fitting = fitting.with_columns(
        counted_from_s=into_file_s("start").fill_null(0).clip(lower_bound=0),
        counted_to_s=into_file_s("end").fill_null(float("inf")),
    ).with_columns(
        # The time within the deployment or, where negative, the distance from it.
        within_s=pl.min_horizontal("counted_to_s", length_s) - pl.col("counted_from_s")
    )
    inside = pl.col("within_s") > 0
    best = fitting
    for merit in (inside.cast(pl.Int8), pl.col("fit"), pl.col("within_s")):
        best = best.filter(merit == merit.max().over("file_id"))
    excluded = (
        pl.when(~inside)
        .then(pl.when(pl.col("counted_to_s") <= 0).then(pl.lit(AFTER)).otherwise(pl.lit(BEFORE)))
        .when(pl.col("listed_site").n_unique().over("file_id") > 1)
        .then(pl.lit(UNDECIDED))
    )
    return best.with_columns(excluded=excluded).sort("row").unique("file_id", keep="first").select(*_ADDED)


def _bounds(table: SitesTable, zones: dict[str, tzinfo | None]) -> pl.DataFrame:
    def as_written_and_utc(time: datetime | None, zone: tzinfo | None) -> tuple[datetime | None, ...]:
        if time is None:
            return None, None
        zone = time.tzinfo or zone
        utc = time.replace(tzinfo=zone).astimezone(UTC).replace(tzinfo=None) if zone else None
        return time.replace(tzinfo=None), utc

    rows = [
        (
            number,
            *as_written_and_utc(row.start, zones.get(row.site)),
            *as_written_and_utc(row.end, zones.get(row.site)),
        )
        for number, row in enumerate(table.deployments)
    ]
    times = dict.fromkeys(("start", "start_utc", "end", "end_utc"), pl.Datetime("us"))
    return pl.DataFrame(rows, schema={"row": pl.Int64, **times}, orient="row")
