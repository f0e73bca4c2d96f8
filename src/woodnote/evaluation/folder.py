"""The folder that an evaluation is written to."""

import json
import os
from collections.abc import Collection, Mapping
from pathlib import Path

import polars as pl

from woodnote.annotations.sources import EVALUATION_MARKER
from woodnote.errors import WoodnoteError
from woodnote.evaluation.evaluation import TABLES, Evaluation
from woodnote.storage import replacing, writing
from woodnote.tables.write import write_csv

FORMAT_VERSION = 1
PAGE = "evaluation.html"


def check_folder(folder: Path, labels: Collection[Path]) -> None:
    """Refuse, before any work, a folder in which writing would destroy something or hide the labels."""
    if os.path.isfile(folder):  # noqa: PTH113 (pathlib raises where access is denied)
        raise WoodnoteError(f"{folder} is a file. Give `out=` a folder.")
    ours = [folder / name for name in (PAGE, *(f"{table}.csv" for table in TABLES))]
    if {path.resolve() for path in labels} & {path.resolve() for path in (folder, *ours)}:
        raise WoodnoteError(
            f"The evaluation would be written over the labels in {folder}. Give `out=` a new folder."
        )
    taken = next(filter(os.path.lexists, ours), None)
    if taken and not os.path.lexists(folder / EVALUATION_MARKER):
        raise WoodnoteError(
            f"{taken} is not from an earlier evaluation and would be lost. Give `out=` a new folder."
        )


def write_tables(evaluation: Evaluation, description: Mapping[str, object]) -> None:
    """Write the tables beside the page, and remove what an earlier evaluation left there."""
    folder = evaluation.page.parent
    with replacing(folder / EVALUATION_MARKER) as partial:
        text = json.dumps({"format_version": FORMAT_VERSION, **description}, indent=2)
        partial.write_text(text, encoding="utf-8")
    with writing(evaluation.page):
        evaluation.page.unlink(missing_ok=True)
    for name, table in evaluation.tables.items():
        path = folder / f"{name}.csv"
        if table.width:
            write_csv(table.with_columns(pl.col(pl.Float32, pl.Float64).round(6)), path)
        else:
            with writing(path):
                path.unlink(missing_ok=True)
