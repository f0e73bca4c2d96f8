"""How a stored table describes itself. Analyzers declare these, and a results folder keeps them."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Column:
    """`type` is a NumPy name, string or timestamp. With a `size`, each cell holds that many values.

    A column of scores names its `label`, with that label's `threshold` and `group`, and the fingerprint of
    the model that last changed them. A column with a `title` is an index,
    which summaries and the report take up.
    """

    name: str
    type: str = "float64"
    meaning: str = ""
    unit: str = ""
    size: int | None = None
    title: str | None = None
    label: str | None = None
    threshold: float | None = None
    group: str | None = None
    scored_by: str | None = None


@dataclass(frozen=True)
class Table:
    """One that `extends` windows or indices has the same rows, and its columns are read as part of them.

    `definition` is what must stay the same for more rows to be added. A table of detections lists its
    `species`: each one's label, and its common name.
    """

    name: str
    made_by: str
    columns: tuple[Column, ...]
    extends: str | None = None
    definition: dict[str, Any] = field(default_factory=dict, hash=False)
    species: dict[str, str] = field(default_factory=dict, hash=False)


FILE_KEYS = (
    Column("file_id", "string", "Joins the tables"),
    Column("file", "string", "The path below the input folder"),
)
ROW_KEYS = (
    *FILE_KEYS,
    Column("start_s", meaning="The row's start, from the file's start", unit="s"),
    Column("end_s", meaning="The row's end, from the file's start", unit="s"),
)
