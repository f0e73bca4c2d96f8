"""The stored tables' columns and types in Parquet."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from woodnote.analysis.rows import Columns, RecordingRows
from woodnote.analysis.settings import Settings
from woodnote.indices.presets import BAND_COLUMNS, BANDS
from woodnote.model.space import EMBEDDING_SIZE

TABLES = ("files", "windows", "indices")


def stored_schemas(settings: Settings) -> dict[str, pl.Schema]:
    """The columns and types of each of TABLES."""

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


def stored_frames(recordings: Sequence[RecordingRows], settings: Settings) -> dict[str, pl.DataFrame]:
    """The rows of any number of recordings as one frame for each of TABLES, with null for NaN."""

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


def _stack(parts: Sequence[Columns], files: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:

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
