"""Clips as the plain CSV that every command reads."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from woodnote.annotations.clips import Clip
from woodnote.annotations.names import escaped, in_order
from woodnote.tables.write import write_csv

_SCHEMA = {"file": str, "start_s": float, "end_s": float, "present": str, "absent": str, "group": str}


def write_labels(clips: Iterable[Clip], path: Path) -> None:
    write_csv(label_rows(clips), path)


def label_rows(clips: Iterable[Clip]) -> pl.DataFrame:
    """One row for each clip. Paths are absolute, so the table may be moved."""
    rows = [
        (
            str(clip.path.absolute()),
            clip.start_s,
            clip.end_s,
            *(";".join(map(escaped, in_order(names))) for names in (clip.present, clip.absent)),
            clip.group,
        )
        for clip in clips
    ]
    return pl.DataFrame(rows, _SCHEMA, orient="row")
