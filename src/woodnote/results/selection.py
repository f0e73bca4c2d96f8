"""Choosing windows by site, time, label and score, for the review app and the exports."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import polars as pl
from numpy.typing import NDArray

from woodnote.errors import WoodnoteError
from woodnote.results.reading import Results
from woodnote.results.species import scores_of_windows, searched_files

# A column of 20,000 hours takes 60 MB.
_SPECIES_KEPT = 4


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
        return self.in_range(pl.col(f"{label}_score"))

    def in_range(self, score: pl.Expr) -> pl.Expr:
        lowest, highest = self.min_score or 0, 1 if self.max_score is None else self.max_score
        return score.is_between(pl.lit(lowest, pl.Float32), pl.lit(highest, pl.Float32))


class WindowTable:
    """The classified windows that count, in memory, in the order of their recordings and starts.

    `files` has each recording's row of the files table. The frame's `recording` is a position in it.
    """

    def __init__(self, results: Results, columns: Sequence[str]) -> None:
        counted = results.files.filter("counted").sort("site", "local_start_time", "file", "file_id")
        self.files = counted.unique("recording_id", keep="first", maintain_order=True)
        scanned = self.numbered(results.scan_classified()).select(
            "recording", "time", "start_s", "end_s", *columns
        )
        unsorted = scanned.collect(engine="streaming")
        order = np.argsort(_keys(unsorted), kind="stable").astype(np.uint32)
        # A column at a time, so that the table is never held twice.
        frame = pl.DataFrame([unsorted.drop_in_place(name).rechunk()[order] for name in unsorted.columns])
        sites = self.files["site"].cast(pl.Categorical)[frame["recording"]]
        self.frame = frame.insert_column(1, sites).with_row_index("row")
        self._numbers = {identity: number for number, identity in enumerate(self.files["recording_id"])}
        self._first_rows = np.searchsorted(self.frame["recording"], np.arange(self.files.height + 1))
        self._starts_s = self.frame["start_s"].to_numpy()
        self._species: list[str] = []

    def add_species(self, results: Results, label: str) -> None:
        """Give the frame this species' scores, as `with_species` has them, in place of the least recent."""
        column = f"{label}_score"
        if column not in self.frame:
            found = self.numbered(scores_of_windows(results, [label])).collect()
            keys, wanted = _keys(self.frame), _keys(found)
            places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            there = keys[places] == wanted
            searched = self.files["file_id"].is_in(searched_files(results)).to_numpy()
            scores = np.where(searched, 0, np.nan).astype(np.float32)[self.frame["recording"]]
            scores[places[there]] = found["score"].to_numpy()[there]
            self.frame = self.frame.with_columns(pl.Series(column, scores, nan_to_null=True))
        recent = [*(name for name in self._species if name != column), column]
        self.frame, self._species = self.frame.drop(recent[:-_SPECIES_KEPT]), recent[-_SPECIES_KEPT:]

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


def _keys(windows: pl.DataFrame) -> NDArray[np.float64]:
    """One number for each row, which rises with its `recording` and `start_s`. No recording lasts 10^8 s."""
    return (windows["recording"] * 1e8 + windows["start_s"]).to_numpy()
