"""People's answers from review as the plain table of labels."""

import csv
from functools import partial
from pathlib import Path

from woodnote.annotations.reviewed import reviewed_clips
from woodnote.annotations.store import Store
from woodnote.annotations.write import label_rows
from woodnote.errors import WoodnoteError
from woodnote.exports.request import Request
from woodnote.exports.tables import write_table


def write_reviewed(request: Request, store: Store, reviewer: str | None) -> None:
    if request.to.suffix.lower() != ".csv":
        raise WoodnoteError(f"Labels are written as CSV. Give `to=` a name ending in .csv, not {request.to}.")
    rows = label_rows(reviewed_clips(store, reviewer))
    recognise = partial(_came_from, store=store, columns=rows.columns)
    write_table(rows.lazy(), request.to, results=request.results, recognise=recognise)


def _came_from(path: Path, store: Store, columns: list[str]) -> bool:
    """People type the same columns, so a table is an export only if the store holds all that it says."""
    answers = {(each.recording_id, each.start_s, each.state, each.label) for each in store.decisions()}
    try:
        with path.open(encoding="utf-8", newline="") as file:
            rows = csv.reader(file)
            return next(rows) == columns and all(
                (group, float(start_s), state, label) in answers
                for _, start_s, _, present, absent, group in rows
                for state, cell in (("present", present), ("absent", absent))
                for label in cell.removeprefix("'").split(";")
                if cell or not present + absent
            )
    except (ValueError, csv.Error):
        return False
