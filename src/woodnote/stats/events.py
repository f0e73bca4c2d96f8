"""Detections with people's answers, and events: runs of one label's detections at one site.

An answer is about one window. What it means for the event around it is worked out here, and is never stored.
docs/exports.md gives the rules.
"""

from collections.abc import Collection, Iterable, Iterator, Sequence

import polars as pl

from woodnote.annotations.answers import verdict, voices
from woodnote.annotations.store import Decision
from woodnote.dsp.spectrogram import WINDOW_S
from woodnote.results.batches import BATCH_S
from woodnote.results.reading import Results
from woodnote.results.selection import Selection
from woodnote.sites.clocks import seconds

# From the most certain to the least. Only an event can be doubtful.
STATUS = pl.Enum(["confirmed", "disputed", "unchecked", "unsure", "doubtful", "rejected"])
NOT_REJECTED = pl.col("status") != "rejected"
# An answer of unknown leaves a detection as certain as its score makes it.
_CERTAINTY = pl.col("status").replace("unsure", "unchecked")
# The higher, the more certain: by status, and then by score.
RANK = pl.col("score").fill_null(0) - 2 * _CERTAINTY.to_physical().cast(pl.Float64)

# Recorders on a continuous schedule pause for a few seconds between files.
LONGEST_PAUSE_S = 10
# Less than a whole window, with room for rounding.
_NEAR_S = WINDOW_S - 1e-3
_ANSWERS = {"present": "confirmed", "absent": "rejected", "unknown": "unsure"}


def answers_table(results: Results, decisions: Iterable[Decision]) -> pl.DataFrame:
    """The `status` of each `label` in each window that somebody answered, in the files that count."""
    rows = [
        (*question, said[-1].end_s, _ANSWERS[stands.state] if (stands := verdict(said)) else "disputed")
        for question, said in voices(decisions).items()
    ]
    schema = {"recording_id": pl.String, "start_s": pl.Float64, "label": pl.String, "end_s": pl.Float64}
    answers = pl.DataFrame(rows, schema=pl.Schema(schema | {"status": pl.String}), orient="row")
    files = results.files.filter("counted").select("recording_id", "file_id", pl.col("^counted_.*_s$"))
    middle_s = (pl.col("start_s") + pl.col("end_s")) / 2
    return (
        answers.join(files, on="recording_id")
        .filter(middle_s.is_between("counted_from_s", "counted_to_s", closed="left"))
        .select("file_id", "label", "start_s", "end_s", "status")
    )


def chosen_files(results: Results, selection: Selection) -> pl.DataFrame:
    """The recordings that count and that overlap the selection's site and period, each site's in order."""
    files = results.files.filter("counted", _is_chosen(selection))
    return files.sort("site", "local_start_time", "input_folder", "file", nulls_last=True)


def detections(
    results: Results,
    labels: Sequence[str],
    selection: Selection,
    answers: pl.DataFrame,
    file_ids: Collection[str],
) -> pl.DataFrame:
    """The `score` and `status` of each window and label that the model or a person found in these files.

    Those that people rejected are among them. Of the selection, only its scores apply.
    """
    kind = pl.Enum(labels)
    answers = answers.filter(pl.col("label").is_in(labels), pl.col("file_id").is_in(list(file_ids)))
    answers = answers.cast({"label": kind, "status": STATUS})
    by_score = selection.min_score is not None or selection.max_score is not None
    found = {
        label: selection.in_scores(label) if by_score else pl.col(label) == 1
        for label in labels
        if label in results.labels
    }
    answered = pl.col("file_id").is_in(answers["file_id"].unique().to_list())
    windows = (
        results.scan_windows(file_ids)
        .filter("counted", pl.any_horizontal(answered, *found.values()))
        .select("file_id", "start_s", "end_s", *found, *(f"{label}_score" for label in found))
        .collect(engine="streaming")
    )
    each_label = (
        windows.lazy()
        .filter(is_found | answered)
        .select(
            "file_id", "start_s", "end_s", label=pl.lit(label, kind), score=f"{label}_score", found=is_found
        )
        for label, is_found in found.items()
    )
    none = answers.lazy().clear().drop("status").with_columns(score=pl.lit(0, pl.Float32), found=False)
    rows = pl.concat([none, *each_label], how="diagonal").collect()
    # A highest score asks for a band of scores, which a person's answer must not widen.
    is_heard = pl.col("status").is_in(["confirmed", "disputed"]) & (selection.max_score is None)
    with_answers = (
        rows.filter(answered)
        .join(answers, on=["file_id", "label", "start_s"], how="full", coalesce=True)
        .filter(pl.col("found") | is_heard)
        .with_columns(end_s=pl.coalesce("end_s", "end_s_right"))
    )
    rows = pl.concat([with_answers, rows.filter(~answered)], how="diagonal")
    return rows.select(
        "file_id", "label", "start_s", "end_s", "score", pl.col("status").fill_null("unchecked")
    )


def time_at(column: str) -> pl.Expr:
    """A column of seconds from a file's start as times on the site's clock."""
    return pl.col("local_start_time") + seconds(pl.col(column))


def events(
    results: Results, labels: Sequence[str], selection: Selection, answers: pl.DataFrame
) -> pl.DataFrame:
    """Each event that reaches into the selection's site and period, whole, the most certain first.

    `file`, `end_file` and `peak_file` are rows of `results.files`. The peak is the window to listen to.
    """
    table = pl.concat(
        _runs(detections(results, labels, selection, answers, files["file_id"].to_list()), files)
        for files in _batches(results, selection)
    )
    starts = results.files["local_start_time"]
    table = table.with_columns(
        results.files["site"][table["file"]],
        time=starts[table["file"]] + seconds(pl.col("start_s")),
        end_time=starts[table["end_file"]] + seconds(pl.col("end_s")),
    ).with_columns(
        duration_s=pl.coalesce(
            (pl.col("end_time") - pl.col("time")).dt.total_microseconds() / 1e6,
            pl.col("end_s") - pl.col("start_s"),
        )
    )
    if selection.since:
        table = table.filter(pl.col("end_time") > selection.since)
    if selection.until:
        table = table.filter(pl.col("time") < selection.until)
    return table.sort(-RANK, "time", "file", "start_s", "label", nulls_last=True)


def unchecked_peaks(
    results: Results, label: str, selection: Selection, decisions: Iterable[Decision]
) -> pl.DataFrame:
    """The `recording_id` and `start_s` of the one window to ask about in each event, the highest first.

    Any answer about it takes its event off this list.
    """
    unchecked = events(results, [label], selection, answers_table(results, decisions))
    unchecked = unchecked.filter(status="unchecked")
    return unchecked.select(
        recording_id=results.files["recording_id"][unchecked["peak_file"]],
        start_s="peak_start_s",
    )


def _is_chosen(selection: Selection) -> pl.Expr:
    chosen = Selection(site=selection.site).in_place_and_time()
    if selection.since:
        chosen &= time_at("duration_s") > selection.since
    if selection.until:
        chosen &= pl.col("local_start_time") < selection.until
    return chosen


def _batches(results: Results, selection: Selection) -> Iterator[pl.DataFrame]:
    """The chosen files, with all that run on from them, some at a time. There is always one batch.

    `origin_s` places each on one line of time, which has no pause between files that follow each other,
    and a long one between others.
    """
    from_s, to_s = pl.col("from_s"), pl.col("to_s")
    pause_s = (time_at("from_s") - time_at("to_s").shift()).dt.total_microseconds() / 1e6
    same = [pl.col(name).eq_missing(pl.col(name).shift()) for name in ("site", "recorder", "utc_offset_s")]
    follows = pl.all_horizontal(*same, pause_s.is_between(-WINDOW_S, LONGEST_PAUSE_S)).fill_null(False)
    files = (
        results.files.lazy()
        .drop("file")
        .with_row_index("file")
        .filter("counted")
        .with_columns(from_s="counted_from_s", to_s=pl.min_horizontal("counted_to_s", "duration_s"))
        .sort("site", "recorder", "local_start_time", "file")
        .with_columns(sequence=(~follows).cum_sum())
        .filter(_is_chosen(selection).any().over("sequence"))
        .select(
            pl.col("file_id", "file"),
            origin_s=(to_s - from_s).cum_sum() - to_s + pl.col("sequence") * 2 * WINDOW_S,
            batch=(pl.col("recorded_s").cum_sum() // BATCH_S).first().over("sequence"),
        )
        .collect()
    )
    yield from files.partition_by("batch") or [files]


def _runs(found: pl.DataFrame, files: pl.DataFrame) -> pl.DataFrame:
    from_s, to_s = (pl.col("origin_s") + pl.col(edge) for edge in ("start_s", "end_s"))
    is_first = (from_s - to_s.cum_max().shift().over("label") > _NEAR_S).fill_null(True)
    rows = (
        found.join(files.select("file_id", "file", "origin_s"), on="file_id")
        .drop("file_id")
        .sort("label", from_s)
        .with_columns(event=is_first.cum_sum())
    )
    rejected = (
        rows.filter(~NOT_REJECTED)
        .group_by("event")
        .agg(rejected_windows=pl.len(), rejected_score=pl.max("score"))
    )
    kept = rows.filter(NOT_REJECTED)
    # An event that was rejected whole is described by those windows, and any other by the rest.
    rows = pl.concat(
        [kept, rows.filter(~NOT_REJECTED).join(kept, on="event", how="anti", maintain_order="left")]
    )
    runs = (
        rows.with_row_index()
        .with_columns(rank=RANK, confirmed=pl.col("status") == "confirmed", kept=NOT_REJECTED)
        .group_by("event")
        .agg(
            pl.max("score"),
            first=pl.min("index"),
            last=pl.max("index"),
            peak=pl.col("rank").arg_max(),
            windows=pl.sum("kept"),
            confirmed_windows=pl.sum("confirmed"),
        )
    )
    peak = rows.select("status", peak_file="file", peak_start_s="start_s", peak_end_s="end_s")
    runs = runs.with_columns(
        *rows.select("label", "file", "start_s")[runs["first"]],
        *rows.select("end_s", end_file="file")[runs["last"]],
        *peak[runs["first"] + runs["peak"]],
    )
    rejected_windows = pl.col("rejected_windows").fill_null(0)
    is_doubtful = (_CERTAINTY == "unchecked") & (pl.col("rejected_score") >= pl.col("score"))
    return (
        runs.join(rejected, on="event", how="left")
        .with_columns(
            rejected_windows,
            pl.col("windows") + rejected_windows,
            status=pl.when(is_doubtful).then(pl.lit("doubtful", STATUS)).otherwise("status"),
        )
        .drop("event", "first", "last", "peak", "rejected_score")
    )
