"""Building the tables of an evaluation."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from woodnote.annotations.clips import Clip
from woodnote.recordings.discovery import storable


def frame(rows: Sequence[Mapping[str, Any]]) -> pl.DataFrame:
    """What is undefined is empty, not NaN."""
    return pl.DataFrame(rows, infer_schema_length=None).fill_nan(None)


def clip_columns(clips: Sequence[Clip]) -> pl.DataFrame:
    """Where each clip is, in the columns of the plain CSV of labels."""
    return pl.DataFrame(
        [(storable(str(clip.path)), clip.start_s, clip.end_s, clip.group) for clip in clips],
        schema={"file": pl.String, "start_s": pl.Float64, "end_s": pl.Float64, "group": pl.String},
        orient="row",
    )
