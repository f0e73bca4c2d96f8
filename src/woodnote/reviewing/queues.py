"""The orders in which windows are offered for listening."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from woodnote.annotations.store import Decision
from woodnote.errors import WoodnoteError
from woodnote.exports.voices import near_misses
from woodnote.results.selection import Selection
from woodnote.results.species import with_species
from woodnote.reviewing.session import Session, Window
from woodnote.stats.events import unchecked_peaks

Queue = Literal[
    "highest",
    "time",
    "labelled",
    "uncertain",
    "novel",
    "similar",
    "random",
    "disputed",
    "events",
    "near_misses",
]
PAGE_SIZE = 40

# These look for something new to label. The others are for browsing.
_SKIP_LABELLED = ("uncertain", "novel", "similar")
_ROWS_IN_CACHE = 4096


def next_rows(
    session: Session,
    queue: Queue,
    label: str,
    selection: Selection,
    decisions: list[Decision],
    *,
    like: Window | Sequence[float] | None = None,
    shown: Collection[int] = (),
) -> tuple[list[int], int | None]:
    """The next page of rows that are not yet `shown`, and how many the queue has left, if it ends.

    `decisions` are those about the label. `like` is a window, or the direction of an example's embedding.
    The random sample, the disputes and the near misses are of the whole survey, and take no selection.
    """
    wanted = PAGE_SIZE + len(shown)
    match queue:
        case "disputed":
            rows = sorted(set(session.disputed_rows(session.store.decisions())))
        case "random":
            rows = session.sample(label).unanswered(decisions, wanted)
        case "events":
            threshold = session.threshold(label)
            if selection.min_score is None and selection.max_score is None:
                selection = replace(selection, min_score=threshold)
            peaks = unchecked_peaks(with_species(session.on_disk(), [label]), label, selection, decisions)
            rows = session.rows(peaks.select("recording_id", "start_s").iter_rows())
        case "near_misses":
            results = session.on_disk()
            near = near_misses(results, decisions, limit=wanted)
            near = near.join(results.files, on="file_id", maintain_order="left")
            rows = session.rows(near.select("recording_id", "start_s").iter_rows())
        case _:
            return _ranked_rows(session, queue, label, selection, like, shown, decisions)
    left = [row for row in rows if row not in shown]
    return left[:PAGE_SIZE], None if queue in ("random", "near_misses") else len(left)


def _ranked_rows(
    session: Session,
    queue: Queue,
    label: str,
    selection: Selection,
    like: Window | Sequence[float] | None,
    shown: Collection[int],
    decisions: list[Decision],
) -> tuple[list[int], int]:
    chosen = selection.in_place_and_time() & ~pl.col("row").is_in(list(shown))
    if session.has_scores(label):
        chosen &= selection.in_scores(label)
    labelled = pl.col("row").is_in(session.rows(decision.question[:2] for decision in decisions))
    if queue == "labelled":
        chosen &= labelled
    elif queue in _SKIP_LABELLED:
        chosen &= ~labelled
    if queue == "similar" and isinstance(like, Window):
        chosen &= pl.col("row") != like.values["row"]

    ranked = session.frame(label).lazy().with_columns(rank=_rank(session, queue, label, like))
    candidates = ranked.filter(chosen).select("rank", "row").collect()
    first = candidates.lazy().sort("rank", "row", nulls_last=True).head(PAGE_SIZE).collect()
    return first["row"].to_list(), candidates.height


def _rank(session: Session, queue: Queue, label: str, like: Window | Sequence[float] | None) -> pl.Expr:
    """The lowest comes first."""
    score = pl.col(f"{label}_score")
    if queue == "uncertain":
        return (score - session.threshold(label)).abs()
    if queue == "novel":
        return -pl.col("novelty")
    if queue == "similar":
        if like is None:
            raise WoodnoteError("Open a window first, to find those most like it.")
        target = session.embeddings[like.values["row"]] if isinstance(like, Window) else like
        return -pl.lit(pl.Series(_similarities(session.embeddings, np.asarray(target, np.float32))))
    return -score if queue == "highest" and session.has_scores(label) else pl.col("time")


def _similarities(embeddings: NDArray[np.int8], target: NDArray[np.float32]) -> NDArray[np.float32]:
    """Embeddings are directions, so their products rank as cosines do."""
    starts = range(0, len(embeddings), _ROWS_IN_CACHE)
    return np.concatenate([embeddings[at : at + _ROWS_IN_CACHE].astype(np.float32) @ target for at in starts])
