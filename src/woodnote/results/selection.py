"""Choosing windows by site, time, label and score, for the review app and the exports."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from woodnote.errors import WoodnoteError

if TYPE_CHECKING:
    from woodnote.results.reading import Results


@dataclass(frozen=True, kw_only=True)
class Selection:
    """Times are on the site's clock, from `since` up to but not including `until`."""

    site: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    min_score: float | None = None
    max_score: float | None = None

    def __post_init__(self) -> None:
        if any(time and time.tzinfo for time in (self.since, self.until)):
            raise WoodnoteError("Times are on the site's own clock. Give them without an offset.")
        if self.since and self.until and self.since >= self.until:
            raise WoodnoteError(
                f"The period from {self.since} until {self.until} is empty. Give a later end."
            )
        scores = [score for score in (self.min_score, self.max_score) if score is not None]
        if not all(0 <= score <= 1 for score in scores) or scores != sorted(scores):
            raise WoodnoteError("Scores run from 0 to 1. Give a lowest score that is not above the highest.")

    def in_place_and_time(self) -> pl.Expr:
        chosen = pl.lit(True)
        if self.site is not None:
            chosen &= pl.col("site") == self.site
        if self.since is not None:
            chosen &= pl.col("time") >= self.since
        if self.until is not None:
            chosen &= pl.col("time") < self.until
        return chosen

    def in_scores(self, label: str) -> pl.Expr:
        lowest, highest = self.min_score or 0, 1 if self.max_score is None else self.max_score
        return pl.col(f"{label}_score").is_between(pl.lit(lowest, pl.Float32), pl.lit(highest, pl.Float32))


class WindowTable:
    """The classified windows that count, in memory, in the order of their recordings and starts.

    `files` has each recording's row of the files table. The frame's `recording` is a position in it.
    """

    def __init__(self, results: "Results", columns: Sequence[str]) -> None:
        counted = results.files.filter("counted").sort("site", "local_start_time", "file", "file_id")
        self.files = counted.unique("recording_id", keep="first", maintain_order=True)
        self.frame = (
            self.numbered(results.scan_classified())
            .select("recording", pl.col("site").cast(pl.Categorical), "time", "start_s", "end_s", *columns)
            .collect(engine="streaming")
            .sort("recording", "start_s")
            .with_row_index("row")
            .rechunk()
        )
        self._numbers = {identity: number for number, identity in enumerate(self.files["recording_id"])}
        self._first_rows = np.searchsorted(self.frame["recording"], np.arange(self.files.height + 1))
        self._starts_s = self.frame["start_s"].to_numpy()

    def numbered(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """Those of `rows` whose `file_id` is one of `files`, with its position as `recording`."""
        return rows.join(self.files.lazy().select("file_id").with_row_index("recording"), on="file_id")

    def numbers(self, recording_ids: Iterable[str]) -> list[int]:
        """The positions in `files` of those of these recordings that count."""
        return sorted(self._numbers[identity] for identity in self._numbers.keys() & recording_ids)

    def row(self, recording_id: str, start_s: float) -> int | None:
        """The row of this window, if the results have it."""
        number = self._numbers.get(recording_id)
        if number is None:
            return None
        first, end = self._first_rows[number : number + 2]
        row = int(first + np.searchsorted(self._starts_s[first:end], start_s))
        return row if row < end and self._starts_s[row] == start_s else None
