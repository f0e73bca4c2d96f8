"""The table of events, which says where and when each was heard, and their clips."""

import logging

import polars as pl

from woodnote.errors import WoodnoteError, warn
from woodnote.exports.clips import USUAL_LIMIT, clip_name, cut_clips
from woodnote.exports.guard import Guard
from woodnote.exports.request import Request
from woodnote.exports.tables import check_table_path, write_table
from woodnote.stats.events import NOT_REJECTED, events
from woodnote.wording import counted, listed

# How far a long event's clip reaches on each side of its peak window.
CLIP_REACH_S = 10.0
_COLUMNS = (
    *("label", "status", "score", "site", "latitude", "longitude", "time", "end_time", "utc_offset_s"),
    *("duration_s", "windows", "confirmed_windows", "rejected_windows"),
    *("file", "start_s", "end_file", "end_s", "peak_file", "peak_start_s", "file_id"),
)


def write_events(
    request: Request, *, limit: int | None = None, with_clips: bool = False, surroundings_s: float = 0.0
) -> None:
    """Each label's `limit` most certain events, or all of them."""
    results = request.results
    if limit is not None and limit < 1:
        raise WoodnoteError("Give a `limit=` from 1 up.")
    check_table_path(request.to, results)
    Guard(results.path).check(request.to)
    found = events(results, request.labels, request.selection, request.answers)
    found = found.with_columns(place=pl.int_range(pl.len()).over("label"))
    table = found.filter(pl.col("place") < limit) if limit else found
    clips = _clips(request, table, limit or USUAL_LIMIT, surroundings_s) if with_clips else None

    def of_file(column: str, number: str) -> pl.Expr:
        return pl.lit(results.files[column]).gather(pl.col(number))

    rows = (
        table.lazy()
        .with_columns(
            *(of_file("file", name).alias(name) for name in ("file", "end_file", "peak_file")),
            *(of_file(name, "file") for name in ("file_id", "utc_offset_s")),
            label=pl.col("label").cast(pl.String),
            status=pl.col("status").cast(pl.String),
        )
        .join(results.sites.lazy().select("site", "latitude", "longitude"), "site", maintain_order="left")
    )
    if clips is not None:
        rows = rows.join(clips.lazy(), on=["label", "place"], how="left", maintain_order="left")
    write_table(
        rows.select(*_COLUMNS, *("clip", "clip_start_s", "silenced_s") * with_clips),
        request.to,
        results=results,
    )
    _describe(table, found.height, request)


def _clips(request: Request, table: pl.DataFrame, limit: int, surroundings_s: float) -> pl.DataFrame:
    """A clip is the part of its event that lies near the peak, in the peak's recording."""
    wanted = table.filter(NOT_REJECTED)
    chosen = wanted.filter(pl.col("place") < limit)
    if chosen.height < wanted.height:
        warn(f"Only the {limit:,} most certain events of each label have a clip. `limit=` gives more.")
    start_s, end_s = (
        pl.when(pl.col(file) == pl.col("peak_file")).then(edge)
        for file, edge in (("file", "start_s"), ("end_file", "end_s"))
    )
    windows = chosen.select(
        "place",
        "score",
        *request.results.files.select("file_id", "file")[chosen["peak_file"]],
        label=pl.col("label").cast(pl.String),
        start_s="peak_start_s",
        end_s="peak_end_s",
        from_s=pl.max_horizontal(start_s, pl.col("peak_start_s") - CLIP_REACH_S),
        to_s=pl.min_horizontal(end_s, pl.col("peak_end_s") + CLIP_REACH_S),
    )
    windows = windows.with_columns(clip=pl.Series(map(clip_name, windows.to_dicts()), dtype=pl.String))
    folder = request.to.with_name(f"{request.to.stem}-clips")
    written = cut_clips(request, windows, folder, surroundings_s=surroundings_s, partly_silent=True)
    return written.select(
        "label", "place", "clip_start_s", "silenced_s", clip=f"{folder.name}/" + pl.col("clip")
    )


def _describe(table: pl.DataFrame, total: int, request: Request) -> None:
    counts = [f"{count:,} {status}" for status, count in table.group_by("status").len().sort("status").rows()]
    of_all = f" of {total:,}" if table.height < total else ""
    logging.getLogger(__name__).info(
        f"{counted(table.height, 'event')}{of_all}: {listed(counts)}."
        if counts
        else "No event was found. A lower `min_score=` finds fainter ones, and more false alarms."
    )
    if untimed := table["time"].null_count():
        warn(f"There is no time for {counted(untimed, 'event')}, as the recording has no usable start.")
    sites = request.results.sites.filter(pl.col("latitude").is_null()).join(table, on="site", how="semi")
    if sites.height:
        warn(f"There is no position for {counted(sites.height, 'site')} with events. Give it with `sites=`.")
