"""Giving each file its row of the sites table, and the part of it that lies within that row's dates."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo

import polars as pl

from woodnote.sites.clocks import corrected_start, has_usable_time, recorder_offset, seconds, site_zones
from woodnote.sites.table import Deployment, SitesTable, name_key

BEFORE = "recorded before its deployment began"
AFTER = "recorded after its deployment ended"
UNDECIDED = "fits two sites in the sites table (give the time of day at which the recorder was moved)"


_SOURCE = ["input_folder", "folder", "recorder", "prefix", "site"]
_ABSOLUTE = re.compile(r"[/\\~]|\.\.|[A-Za-z]:")
# A row that names more of a file's origin describes it better, and so does one that names a nearer folder.
_BY_RECORDER, _BY_DEPTH = 1_000_000, 1000

Parts = tuple[str, ...]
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
    fitting = _candidates(files.select(*needed, *clock, "unset"), table.deployments).join(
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


def _candidates(files: pl.DataFrame, deployments: list[Deployment]) -> pl.DataFrame:
    """`files`, which have their default sites, once for each `row` that fits, and how well: `fit`."""
    files = files.with_columns(
        prefix=pl.col("file").str.extract(r"(?:^|/)([^/]+?)[-_ ]+\d{4}-?\d\d-?\d\d[^/]*$")
    )
    sources = files.select(_SOURCE).unique().with_row_index("source")
    paths = [
        _parts(f"{root}/{folder}") for root, folder in sources.select("input_folder", "folder").iter_rows()
    ]
    index = _Index(deployments, paths)
    pairs = [
        (source, row, fit)
        for (source, root, _, recorder, prefix, site), path in zip(sources.iter_rows(), paths, strict=True)
        for row, fit in index.rows_for(
            path, len(_parts(root)), {_serial(recorder), _serial(prefix)}, site
        ).items()
    ]
    names_only = not any(row.folder or row.recorder for row in deployments)
    one_of_each = len({row.site for row in deployments}) == sources["site"].n_unique() == 1
    if not pairs and names_only and one_of_each:
        pairs = [(source, row, 0) for source in range(sources.height) for row in range(len(deployments))]
    fits = pl.DataFrame(pairs, schema={"source": pl.UInt32, "row": pl.Int64, "fit": pl.Int64}, orient="row")
    return files.join(sources.join(fits, on="source"), on=_SOURCE, nulls_equal=True).drop("site")


class _Index:
    """The rows by the last name in their folder and by recorder, so that a look-up is quick."""

    def __init__(self, deployments: list[Deployment], paths: list[Parts]) -> None:
        self._recorders = [_serial(row.recorder) for row in deployments]
        self._by_folder: dict[Parts, list[int]] = defaultdict(list)
        self._by_recorder: dict[str | None, list[int]] = defaultdict(list)
        self._by_site: dict[str, list[int]] = defaultdict(list)
        present = {run for path in set(paths) for _, run in _runs(path)}
        for number, row in enumerate(deployments):
            if row.folder:
                parts = _parts(row.folder)
                # A full path may be that of another computer or drive, of which only the end is the same.
                while _ABSOLUTE.match(row.folder) and len(parts) > 1 and parts not in present:
                    parts = parts[1:]
                self._by_folder[parts].append(number)
            elif row.recorder:
                self._by_recorder[self._recorders[number]].append(number)
            else:
                self._by_site[name_key(row.site)].append(number)

    def rows_for(self, path: Parts, root_depth: int, recorders: set[str | None], site: str) -> dict[int, int]:
        fits = {row: 0 for name in (*recorders, name_key(site)) for row in self._by_site.get(name or "", ())}
        for depth in range(max(root_depth, 1), len(path) + 1):
            fits.update(dict.fromkeys(self._by_site.get(path[depth - 1], ()), depth * _BY_DEPTH))
        for recorder in recorders:
            fits.update(dict.fromkeys(self._by_recorder.get(recorder, ()), _BY_RECORDER))
        for depth, run in [(0, ()), *_runs(path)]:
            for row in self._by_folder.get(run, ()):
                recorder = self._recorders[row]
                # A file that names no recorder is not thereby from another one.
                if recorder is None or recorder in recorders or recorders == {None}:
                    named = recorder is not None and recorder in recorders
                    fits[row] = named * _BY_RECORDER + depth * _BY_DEPTH + len(run)
        return fits


def _runs(path: Parts) -> Iterator[tuple[int, Parts]]:
    """Each run of neighbouring folders in `path`, with the depth at which it ends."""
    for end in range(1, len(path) + 1):
        for start in range(end):
            yield end, path[start:end]


def _parts(path: str) -> Parts:
    return tuple(part for part in re.split(r"[/\\]", name_key(path)) if part not in ("", ".", "*"))


def _serial(recorder: str | None) -> str | None:
    """A spreadsheet drops the leading zeros of a serial number."""
    if not recorder:
        return None
    return (recorder.lstrip("0") or "0") if recorder.isdecimal() else name_key(recorder)
