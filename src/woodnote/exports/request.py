"""What an export is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from woodnote.annotations.store import Decision
from woodnote.errors import WoodnoteError
from woodnote.results.reading import Results
from woodnote.results.selection import Selection
from woodnote.stats.events import answers_table, detections, time_at


@dataclass(frozen=True)
class Request:
    """`audio` is a folder that the recordings have moved to. Only the clips of `with_voices` keep voices."""

    results: Results
    to: Path
    labels: tuple[str, ...]
    selection: Selection
    audio: Path | None = None
    decisions: Sequence[Decision] = ()
    ignore_answers: bool = False
    with_voices: tuple[str, ...] = ()

    @cached_property
    def answers(self) -> pl.DataFrame:
        return answers_table(self.results, [] if self.ignore_answers else self.decisions)

    def detections(self, file_ids: list[str]) -> pl.DataFrame:
        """Those in these files that start in the chosen period, with their file's name, site and time."""
        found = detections(self.results, self.labels, self.selection, self.answers, file_ids)
        files = self.results.files.select("file_id", "file", "site", "local_start_time", "utc_offset_s")
        return (
            found.join(files.filter(pl.col("file_id").is_in(file_ids)), on="file_id")
            .with_columns(pl.col("label").cast(pl.String), time=time_at("start_s"))
            .filter(self.selection.in_place_and_time())
        )

    def needs_folder(self) -> None:
        if self.to.is_file() or self.to.suffix.lower() in (".csv", ".parquet", ".wav"):
            raise WoodnoteError(f"This export is many files, and {self.to} names one. Give `to=` a folder.")
