"""Imported detections with what Woodnote heard beside them, and detection histories for occupancy models."""

from collections.abc import Sequence

import polars as pl

from woodnote.annotations.names import checked_label
from woodnote.errors import WoodnoteError, warn
from woodnote.exports.request import Request
from woodnote.results.batches import file_batches, one_after_another
from woodnote.results.reading import Results
from woodnote.results.species import scan_detections, species_of
from woodnote.stats.deployments import POSITION, own_columns
from woodnote.stats.events import time_at
from woodnote.stats.species import presences, searched_windows
from woodnote.wording import counted


def detections_table(request: Request, *, named: bool, without: Sequence[str] = ()) -> pl.LazyFrame:
    """Every imported detection that counts, or those of the labels that were `named`, by file and time."""
    results, selection = request.results, request.selection
    thresholds = _thresholds(request, named=named)
    if own := [label for label in thresholds if label in results.manifest.thresholds]:
        raise WoodnoteError(f"{own[0]} is not an imported species. Export `table='events'` for it.")
    heard = [*results.manifest.thresholds, *results.groups]
    is_clear = _is_clear(results, without)
    files = results.files.lazy().select("file_id", "local_start_time").with_row_index("order")
    answers = request.answers.lazy().select("file_id", "label", "status", window_s="start_s")

    def of_files(ids: list[str]) -> pl.LazyFrame:
        windows = results.scan_windows(ids).filter("counted", is_clear)
        windows = windows.select("file_id", "site", "utc_offset_s", *heard, window_s="start_s")
        label = pl.col("label")
        return (
            scan_detections(results, file_ids=ids)
            .filter(label.is_in(list(thresholds)), selection.in_range(pl.col("score")))
            .join(windows, on=["file_id", "window_s"])
            .join(answers, on=["file_id", "label", "window_s"], how="left")
            .join(files, on="file_id")
            .sort("order", "start_s", "label", "end_s")
            .select(
                *(
                    "file",
                    "site",
                    "start_s",
                    "end_s",
                    time_at("start_s").alias("time"),
                    "utc_offset_s",
                    "label",
                ),
                label.replace_strict(results.manifest.species, default=None)
                .replace("", None)
                .alias("common_name"),
                "score",
                label.replace_strict(thresholds, default=None, return_dtype=pl.Float32).alias("threshold"),
                pl.col("status").cast(pl.String).fill_null("unchecked"),
                *heard,
                "file_id",
            )
        )

    return one_after_another(of_files, file_batches(results.files))


def history_table(
    request: Request, *, named: bool, without: Sequence[str] = (), occasion_days: int | None = None
) -> pl.DataFrame:
    """A row for each label and site, in the wide form of unmarked's `formatWide`."""
    results, selection = request.results, request.selection
    days = 1 if occasion_days is None else occasion_days
    if not 1 <= days <= 366:
        raise WoodnoteError("Give `occasion_days=` from 1 to 366.")
    thresholds = _thresholds(request, named=named)
    if selection.min_score is not None:
        thresholds = dict.fromkeys(thresholds, selection.min_score)
    if untimed := results.files.filter("counted")["local_start_time"].null_count():
        warn(f"Left out {counted(untimed, 'recording')} with no usable time.")
    windows = searched_windows(results, thresholds).drop_nulls("time")
    windows = windows.filter(selection.in_place_and_time(), _is_clear(results, without))
    date = pl.col("time").dt.date()
    effort = windows.group_by("site", date=date).agg(seconds=(pl.col("end_s") - pl.col("start_s")).sum())
    daily = effort.collect(engine="streaming")
    if daily.is_empty():
        raise WoodnoteError("No searched recording with a usable time is left. Choose a longer period.")
    found = (
        presences(results, thresholds, windows, request.answers).select("site", "label", date=date).unique()
    )

    first_day = selection.since.date() if selection.since else daily["date"].min()
    start = pl.col("date") - pl.duration(days=(pl.col("date") - first_day).dt.total_days() % days)
    efforts = daily.group_by("site", date=start).agg(effort_h=(pl.sum("seconds") / 3600).round(6))
    occasions = efforts.select(pl.col("date").unique().sort()).with_row_index("occasion", offset=1)
    cells = (
        pl.DataFrame({"label": list(thresholds)})
        .join(efforts.select(pl.col("site").unique().sort()), how="cross", maintain_order="left_right")
        .join(occasions, how="cross", maintain_order="left_right")
        .join(efforts, on=["site", "date"], how="left", maintain_order="left")
        .join(
            found.collect(engine="streaming").with_columns(date=start, y=pl.lit(1, pl.Int8)).unique(),
            on=["site", "label", "date"],
            how="left",
            maintain_order="left",
        )
        .with_columns(
            y=pl.when(pl.col("effort_h") > 0).then(pl.col("y").fill_null(0)),
            effort_h=pl.col("effort_h").fill_null(0),
        )
    )
    count = occasions.height
    rows = cells.select("site", "label").gather_every(count)

    def wide(name: str) -> list[pl.Series]:
        return [cells[name].gather_every(count, at).alias(f"{name}.{at + 1}") for at in range(count)]

    covariates = rows.with_columns(
        common_name=pl.col("label").replace_strict(
            results.manifest.species, default=None, return_dtype=pl.String
        )
    ).join(_site_columns(results), on="site", how="left", maintain_order="left")
    found_by_occasion, efforts_and_dates = wide("y"), [*wide("effort_h"), *wide("date")]
    taken = {column.name for column in (*found_by_occasion, *efforts_and_dates)}
    covariates = covariates.drop("site").rename(lambda name: f"{name} (own)" if name in taken else name)
    return pl.DataFrame([rows["site"], *found_by_occasion, *covariates, *efforts_and_dates])


def _thresholds(request: Request, *, named: bool) -> dict[str, float]:
    results = request.results
    species = {label: each.threshold for label, each in species_of(results).items()}
    if named:
        known = species | results.thresholds
        if unscored := [label for label in request.labels if label not in known]:
            raise WoodnoteError(f"{unscored[0]} has no scores. Fit a model to it, or import its detections.")
        return {label: known[label] for label in request.labels}
    if not species:
        raise WoodnoteError(f"{results.path} has no detections of species. Add them with `woodnote import`.")
    return species


def _is_clear(results: Results, without: Sequence[str]) -> pl.Expr:
    """Whether a window holds none of these labels or groups."""
    known = [*results.manifest.thresholds, *results.groups]
    names = [name.casefold() if name.casefold() in known else checked_label(name, known) for name in without]
    if unknown := [name for name in names if name not in known]:
        raise WoodnoteError(f"`without=` is {unknown[0]!r}. Use one of: {', '.join(known)}.")
    return ~pl.any_horizontal(False, *(pl.col(name).fill_null(0) > 0 for name in names))


def _site_columns(results: Results) -> pl.DataFrame:
    """Each site's position and its own columns. A cell is empty where its deployments differ."""
    own = own_columns(results)
    own = own.rename({name: f"{name} (own)" for name in ("site", "label", "common_name") if name in own})
    lines = results.files.filter("counted").select("site", "sites_line").unique().join(own, on="sites_line")
    agreed = (
        lines.drop("sites_line")
        .group_by("site")
        .agg(pl.when(pl.all().n_unique() == 1).then(pl.all().first()))
    )
    return results.sites.select("site", *POSITION).join(agreed, on="site", how="left")
