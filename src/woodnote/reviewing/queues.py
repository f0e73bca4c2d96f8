"""The orders in which windows are offered for listening."""

from collections.abc import Collection, Sequence
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from woodnote.errors import WoodnoteError
from woodnote.results.selection import Selection
from woodnote.reviewing.session import Session, Window

Queue = Literal["highest", "time", "labelled", "uncertain", "novel", "similar", "random", "disputed"]
PAGE_SIZE = 40

# These look for something new to label. The others are for browsing.
_SKIP_LABELLED = ("uncertain", "novel", "similar")
_ROWS_IN_CACHE = 4096


def next_rows(
    session: Session,
    queue: Queue,
    label: str,
    selection: Selection,
    *,
    like: Window | Sequence[float] | None = None,
    shown: Collection[int] = (),
) -> tuple[list[int], int | None]:
    """The next page of rows that are not yet `shown`, and how many the whole queue has left.

    `like` is a window, or the direction of an example's embedding.
    The random sample stands for all the results, so it takes no selection, and it has no count. The
    disputed windows are those of every label, and take no selection either.
    """
    if queue == "disputed":
        rows = sorted(set(session.disputed_rows(session.store.decisions())).difference(shown))
        return rows[:PAGE_SIZE], len(rows)
    decisions = session.store.decisions(label=label)
    if queue == "random":
        rows = session.sample(label).unanswered(decisions, PAGE_SIZE + len(shown))
        return [row for row in rows if row not in shown][:PAGE_SIZE], None

    chosen = selection.in_place_and_time() & ~pl.col("row").is_in(list(shown))
    if label in session.results.labels:
        chosen &= selection.in_scores(label)
    found = (session.windows.row(decision.recording_id, decision.start_s) for decision in decisions)
    labelled = pl.col("row").is_in([row for row in found if row is not None])
    if queue == "labelled":
        chosen &= labelled
    elif queue in _SKIP_LABELLED:
        chosen &= ~labelled
    if queue == "similar" and isinstance(like, Window):
        chosen &= pl.col("row") != like.values["row"]

    ranked = session.windows.frame.lazy().with_columns(rank=_rank(session, queue, label, like))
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
    return -score if queue == "highest" and label in session.results.labels else pl.col("time")


def _similarities(embeddings: NDArray[np.int8], target: NDArray[np.float32]) -> NDArray[np.float32]:
    """Embeddings are directions, so their products rank as cosines do."""
    starts = range(0, len(embeddings), _ROWS_IN_CACHE)
    return np.concatenate([embeddings[at : at + _ROWS_IN_CACHE].astype(np.float32) @ target for at in starts])
