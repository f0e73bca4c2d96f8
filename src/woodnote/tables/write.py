"""The one writer of CSV files."""

import re
from pathlib import Path
from typing import BinaryIO

import polars as pl

from woodnote.storage import replacing
from woodnote.tables.sheets import FORMULA_STARTS

_FORMULA = f"^ *[{FORMULA_STARTS.replace('-', '')}-]"
_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?$"


def write_csv(frame: pl.DataFrame | pl.LazyFrame, path: Path) -> None:
    """`stream_csv` to a file that is written whole or not at all."""
    with replacing(path) as partial, partial.open("wb") as file:
        stream_csv(frame, file)


def stream_csv(frame: pl.DataFrame | pl.LazyFrame, file: BinaryIO) -> None:
    """Write UTF-8 CSV with ISO 8601 times. A lazy frame is never held whole.

    Text that a spreadsheet would run as a formula gets an apostrophe before it, which `read_table` removes.
    """
    rows = frame.lazy()
    columns = [
        (_column_as_text(index) if dtype in (pl.String, pl.Categorical, pl.Enum) else pl.nth(index)).alias(
            as_text(name)
        )
        for index, (name, dtype) in enumerate(rows.collect_schema().items())
    ]
    rows.select(columns).sink_csv(file, datetime_format="%Y-%m-%dT%H:%M:%S%.f")


def as_text(cell: str) -> str:
    """`cell`, guarded against being run as a formula."""
    return f"'{cell}" if re.match(_FORMULA, cell) and not re.match(_NUMBER, cell) else cell


def _column_as_text(index: int) -> pl.Expr:
    text = pl.nth(index).cast(pl.String)
    return pl.when(text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)).then("'" + text).otherwise(text)
