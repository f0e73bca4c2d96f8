"""Detections as events: adjacent windows of one label merged."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl

from woodnote.results.batches import file_batches
from woodnote.results.reading import Results
from woodnote.results.selection import Selection

# Window edges are whole samples apart or equal, so anything under a sample is rounding.
_TOUCHING_S = 1e-6


def chosen_files(results: Results, selection: Selection) -> pl.DataFrame:
    """The recordings that count and that overlap the selection's site and period, each site's in order."""
    start = pl.col("local_start_time")
    chosen = pl.col("counted") & Selection(site=selection.site).in_place_and_time()
    if selection.since:
        chosen &= start + pl.duration(seconds=pl.col("duration_s")) > selection.since
    if selection.until:
        chosen &= start < selection.until
    return results.files.filter(chosen).sort("site", start, "input_folder", "file", nulls_last=True)


def detections(
    results: Results, labels: Sequence[str], selection: Selection, file_ids: Sequence[str] | None = None
) -> pl.LazyFrame:
    """One row for each window and label that reaches its threshold, or else the selection's own scores."""
    by_score = selection.min_score is not None or selection.max_score is not None
    found = [selection.in_scores(label) if by_score else pl.col(label) == 1 for label in labels]
    keys = ["file_id", "start_s", "end_s", "time", "utc_offset_s"]
    # Numbered, as a label's own name could be any of the other columns'.
    scores = {str(n): pl.when(found[n]).then(pl.col(f"{label}_score")) for n, label in enumerate(labels)}
    return (
        results.scan_windows(file_ids)
        .filter("counted", selection.in_place_and_time())
        .select(*keys, **scores)
        .unpivot(index=keys, variable_name="label", value_name="score")
        .drop_nulls("score")
        .with_columns(pl.col("label").replace_strict(dict(zip(scores, labels, strict=True))))
    )


def events_by_file(
    results: Results, labels: Sequence[str], selection: Selection
) -> Iterator[tuple[dict[str, Any], pl.DataFrame]]:
    """Each chosen file's row with its events, if any, in order of time. An event has its highest score."""
    files = chosen_files(results, selection)
    rows = files.iter_rows(named=True)
    for file_ids in file_batches(files):
        is_first = (pl.col("start_s") - pl.col("end_s").shift()).abs() > _TOUCHING_S
        events = (
            detections(results, labels, selection, file_ids)
            .sort("file_id", "label", "start_s")
            .group_by("file_id", "label", event=is_first.fill_null(True).cum_sum())
            .agg(pl.col("start_s", "time", "utc_offset_s").first(), pl.col("end_s", "score").max())
            .sort("file_id", "start_s", "end_s", "label")
            .collect()
        )
        of_file = events.partition_by("file_id", as_dict=True)
        for file_id in file_ids:
            yield next(rows), of_file.get((file_id,), events.clear())
