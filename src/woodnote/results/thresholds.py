"""Thresholds that replace the model's own: those saved in a results folder, and those that a user gives."""

from collections.abc import Collection, Mapping
from pathlib import Path

import polars as pl

from woodnote.errors import WoodnoteError
from woodnote.results.manifest import read_manifest
from woodnote.tables.read import Table, read_table
from woodnote.tables.values import parse_number, plain
from woodnote.tables.write import write_csv

SAVED_THRESHOLDS = "thresholds.csv"
_COLUMNS = {"label": ("source", "class", "species"), "threshold": ("cutoff", "min score")}


def choose_thresholds(
    folder: Path, of_model: Mapping[str, float], given: Path | str | Mapping[str, float] | None
) -> dict[str, float]:
    """A threshold for each of the model's labels: the one given, else the one saved, else the model's."""
    return with_given_thresholds({**of_model, **_saved(folder, of_model)}, given)


def with_given_thresholds(
    thresholds: Mapping[str, float], given: Path | str | Mapping[str, float] | None
) -> dict[str, float]:
    if isinstance(given, Path | str):
        given = read_thresholds(Path(given).expanduser(), thresholds)
    return {**thresholds, **_checked(given or {}, thresholds)}


def save_thresholds(folder: Path | str, thresholds: Mapping[str, float]) -> None:
    """Make these the folder's thresholds from now on. Other labels keep theirs."""
    folder = Path(folder)
    labels = list(read_manifest(folder).thresholds)
    saved = _saved(folder, labels) | _checked(thresholds, labels)
    write_csv(
        pl.DataFrame({"label": list(saved), "threshold": list(saved.values())}), folder / SAVED_THRESHOLDS
    )


def read_thresholds(path: Path, labels: Collection[str]) -> dict[str, float]:
    """Read a table of labels and thresholds. A label with an empty cell keeps its threshold."""
    table = read_table(path, expected=_COLUMNS, required=tuple(_COLUMNS))
    spellings = {label.casefold(): label for label in labels} | {label: label for label in labels}
    thresholds: dict[str, float] = {}
    for row, (name, value) in enumerate(zip(table.texts("label"), _scores(table), strict=True)):
        if value is None:
            continue
        label = spellings.get(name) or spellings.get(name.casefold(), name)
        if problem := _problem(label, value, labels):
            raise table.error(row, problem)
        if thresholds.setdefault(label, value) != value:
            raise table.error(row, f"{label} has two different thresholds. Keep one row for each label.")
    return thresholds


def _scores(table: Table) -> list[float | None]:
    """A percent sign counts in the cell or in the heading."""

    def score(cell: str) -> float:
        text = plain(cell)
        in_percent = text.endswith("%") or "%" in table.name("threshold")
        return parse_number(text.removesuffix("%")) / (100 if in_percent else 1)

    return table.values("threshold", score)


def _saved(folder: Path, labels: Collection[str]) -> dict[str, float]:
    path = folder / SAVED_THRESHOLDS
    return read_thresholds(path, labels) if path.exists() else {}


def _checked(thresholds: Mapping[str, float], labels: Collection[str]) -> dict[str, float]:
    for label, value in thresholds.items():
        if problem := _problem(label, value, labels):
            raise WoodnoteError(problem)
    return {label: float(value) for label, value in thresholds.items()}


def _problem(label: str, value: float, labels: Collection[str]) -> str | None:
    if label not in labels:
        return f"These results have no label {label!r}. Use one of: {', '.join(labels)}."
    if not 0 <= value <= 1:
        return f"The threshold of {label} is {value:g}. Give a score from 0 to 1, such as 0.5."
    return None
