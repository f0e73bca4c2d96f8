"""Rows as polars frames, typed as their tables declare."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import polars as pl

from woodnote.analysis.rows import FILES_TABLE, Columns, RecordingRows
from woodnote.columns import FILE_KEYS, Column, Table

TYPES: dict[str, Any] = {
    "string": pl.String,
    "bool": pl.Boolean,
    "timestamp": pl.Datetime("us"),
    "float32": pl.Float32,
    "float64": pl.Float64,
    "int8": pl.Int8,
    "uint8": pl.UInt8,
    "int32": pl.Int32,
    "int64": pl.Int64,
}


def schema_of(columns: Iterable[Column]) -> pl.Schema:
    return pl.Schema({c.name: pl.Array(TYPES[c.type], c.size) if c.size else TYPES[c.type] for c in columns})


def with_all_columns(frame: pl.DataFrame, table: Table) -> pl.DataFrame:
    """The table's columns in order. Those that the frame lacks are null, or zeros if they hold arrays."""
    schema = schema_of(table.columns)
    # Arrow's readers refuse a null in a column of arrays.
    lacking = (
        pl.lit([0] * column.size if column.size else None, schema[column.name]).alias(column.name)
        for column in table.columns
        if column.name not in frame.columns
    )
    return frame.with_columns(lacking).select(pl.col(name) for name in schema).head(frame.height)


def stored_frames(recordings: Sequence[RecordingRows], tables: Iterable[Table]) -> dict[str, pl.DataFrame]:
    """The rows of any number of recordings as one frame for each table, with null for NaN."""
    schema = schema_of(FILES_TABLE.columns)
    files = pl.DataFrame(
        {name: [getattr(rows.file, name) for rows in recordings] for name in schema}, schema=schema
    )
    return {
        table.name: with_all_columns(
            files if table.name == "files" else _stack(recordings, table, files), table
        )
        for table in tables
    }


def _stack(recordings: Sequence[RecordingRows], table: Table, files: pl.DataFrame) -> pl.DataFrame:
    parts: list[Columns] = [rows.tables.get(table.name, {}) for rows in recordings]
    lengths = [len(part.get("start_s", ())) for part in parts]
    filled = [part for part, length in zip(parts, lengths, strict=True) if length]
    keys = files.select(key.name for key in FILE_KEYS)[np.repeat(np.arange(len(parts)), lengths)]
    columns = []
    for name, dtype in schema_of(table.columns).items():
        if filled and name in filled[0]:
            values = np.concatenate([part[name] for part in filled])
            data = values.tolist() if values.dtype == object else values
            columns.append(pl.Series(name, data, dtype=dtype, nan_to_null=True))
    return keys.hstack(columns)
