"""The stored tables: the rows of one recording, and their columns and types in Parquet.

Workers fill plain NumPy columns, so polars is imported only where rows become frames.
"""

import base64
import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from woodnote.indices.presets import BAND_COLUMNS, BANDS
from woodnote.model.space import EMBEDDING_SIZE
from woodnote.results.settings import Settings

if TYPE_CHECKING:
    import polars as pl

TABLES = ("files", "windows", "indices")

Status = Literal["ok", "partial", "skipped"]
# Columns of one length. A missing number is NaN; text is an object array in which None is missing.
Columns = dict[str, NDArray[Any]]


def file_id(input_folder: Path | str, file: str) -> str:
    """Twelve characters that name one file of one input folder, and join the three tables."""
    digest = hashlib.blake2b(os.fsencode(f"{input_folder}\0{file}"), digest_size=10).digest()
    return base64.b32encode(digest)[:12].decode("ascii").lower()


@dataclass(frozen=True, kw_only=True)
class FileRow:
    """One file that was found. `problem` also states the limits of a file whose status is ok."""

    file_id: str
    file: str
    input_folder: str
    recording_id: str | None = None
    size_bytes: int
    modified_ns: int
    start_clock: datetime | None = None
    clock_offset_s: int | None = None
    time_source: str | None = None
    clock_problem: str | None = None
    recorder: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    duration_s: float | None = None
    recorded_s: float | None = None
    sample_rate: int | None = None
    channels: int | None = None
    channel: int | None = None
    audio_checksum: int | None = None
    status: Status
    problem: str | None = None
    flags: str | None = None


@dataclass(frozen=True)
class RecordingRows:
    """All that one recording adds to the results. The columns leave out `file_id` and `file`."""

    file: FileRow
    windows: Columns = field(default_factory=dict)
    indices: Columns = field(default_factory=dict)


def stored_schemas(settings: Settings) -> dict[str, "pl.Schema"]:
    """The columns and types of each of TABLES."""
    import polars as pl

    def typed(dtype: Any, *names: str) -> dict[str, Any]:
        return dict.fromkeys(names, dtype)

    keys = typed(pl.String, "file_id", "file")
    span = typed(pl.Float64, "start_s", "end_s")
    files = (
        keys
        | typed(pl.String, "input_folder", "recording_id")
        | typed(pl.Int64, "size_bytes", "modified_ns")
        | typed(pl.Datetime("us"), "start_clock")
        | typed(pl.Int32, "clock_offset_s")
        | typed(pl.String, "time_source", "clock_problem", "recorder")
        | typed(pl.Float64, "latitude", "longitude", "duration_s", "recorded_s")
        | typed(pl.Int64, "sample_rate", "channels", "channel", "audio_checksum")
        | typed(pl.String, "status", "problem", "flags")
    )
    windows = (
        keys
        | span
        | typed(pl.Float32, *(f"{label}_score" for label in settings.labels), "novelty")
        | typed(pl.String, "flag")
        | typed(pl.Array(pl.Int8, EMBEDDING_SIZE), "embedding")
    )
    indices = (
        keys
        | span
        | typed(pl.Float64, "recorded_s", *settings.index_columns)
        | typed(pl.String, "problem")
        | typed(pl.Array(pl.UInt8, BANDS), *BAND_COLUMNS)
    )
    return {"files": pl.Schema(files), "windows": pl.Schema(windows), "indices": pl.Schema(indices)}


def stored_frames(recordings: Sequence[RecordingRows], settings: Settings) -> dict[str, "pl.DataFrame"]:
    """The rows of any number of recordings as one frame for each of TABLES, with null for NaN."""
    import polars as pl

    schemas = stored_schemas(settings)
    files = pl.DataFrame(
        {name: [getattr(rows.file, name) for rows in recordings] for name in schemas["files"]},
        schema=schemas["files"],
    )
    return {
        "files": files,
        "windows": _stack([rows.windows for rows in recordings], files, schemas["windows"]),
        "indices": _stack([rows.indices for rows in recordings], files, schemas["indices"]),
    }


def _stack(parts: Sequence[Columns], files: "pl.DataFrame", schema: "pl.Schema") -> "pl.DataFrame":
    import polars as pl

    lengths = [len(part.get("start_s", ())) for part in parts]
    filled = [part for part, length in zip(parts, lengths, strict=True) if length]
    if not filled:
        return pl.DataFrame(schema=schema)
    frame = files.select("file_id", "file")[np.repeat(np.arange(len(parts)), lengths)]
    columns = []
    for name in schema.names()[frame.width :]:
        values = np.concatenate([part[name] for part in filled])
        data = values.tolist() if values.dtype == object else values
        columns.append(pl.Series(name, data, dtype=schema[name], nan_to_null=True))
    return frame.hstack(columns)
