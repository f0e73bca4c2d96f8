"""CSV and spreadsheet tables: Woodnote's own, other people's, and BirdNET's."""

import re
from dataclasses import replace

from woodnote.annotations.formats.columns import Choices, column_names, files, spans
from woodnote.annotations.formats.verdicts import (
    CHECKMARKS,
    is_verdict_heading,
    place_columns,
    ticks,
    with_verdicts,
)
from woodnote.annotations.marks import Mark, Sheet, split_names
from woodnote.annotations.names import label_key
from woodnote.errors import WoodnoteError
from woodnote.tables.read import Table, header_key
from woodnote.tables.values import is_missing, quoted

_REMARKS = re.compile(r"(?i)note|comment|remark|observer|annotator|reviewer")


def read_plain(table: Table) -> Sheet:
    """`file,start_s,end_s,present,absent,group`, of which `file` and `present` are needed."""
    names = []
    for row, cells in enumerate(zip(table.texts("present"), table.texts("absent"), strict=True)):
        present, absent = map(split_names, cells)
        if both := set(map(label_key, present)) & set(map(label_key, absent)):
            raise table.error(row, f"{quoted(min(both))} is both present and absent. Remove one of them.")
        names.append((*present, *(f"-{name}" for name in absent)))
    marks = _marks(table, names)
    sheet = Sheet(
        table.path, "plain CSV", marks, events=False, literal=True, states_absence="absent" in table
    )
    judged = with_verdicts(sheet, table, {table.columns.get(key) for key in ("present", "absent")})
    return replace(judged, states_absence=sheet.states_absence)


def read_generic(table: Table, column: int, choices: Choices) -> Sheet:
    """One row for each event, or with no times, for each file."""
    names, predictions = column_names(table, column, choices)
    timed = "start_s" in table
    if "end_s" in table and not timed:
        raise WoodnoteError(f"{table.path} has ends but no starts. Name the column of starts start_s.")
    marks = _marks(table, names, points=timed and "end_s" not in table and "duration_s" not in table)
    kind = (
        f"BirdNET CSV ({predictions})" if predictions else "CSV of events" if timed else "CSV of whole files"
    )
    title = f"{kind} with labels in the column {quoted(table.header[column])}"
    # The rows of an answered sample are the very windows that were heard.
    events = timed and "answer" not in map(header_key, table.header)
    sheet = Sheet(table.path, title, marks, events=events, predictions=bool(predictions))
    return with_verdicts(sheet, table, {column})


def read_ticked(table: Table) -> Sheet | None:
    """A column for each label, of 1 and 0, yes and no, or ticks. None if the table is not like that."""
    places = place_columns(table)
    labels = {
        column: name
        for column, name in enumerate(table.header)
        if name and column not in places and not (_REMARKS.match(name) or is_verdict_heading(name))
    }
    cells = [row[column] for row in table.rows for column in labels]
    found = ticks(cells)
    if not any(tick is not None for tick in found):
        return None
    if any(tick is None and not is_missing(cell) for cell, tick in zip(cells, found, strict=True)):
        return None
    # On a sheet of nothing but ticks, an empty cell is the only way to say no.
    if False not in found and all(
        cell in CHECKMARKS or cell.lower() == "x" or is_missing(cell) for cell in cells
    ):
        found = [tick if cell else False for cell, tick in zip(cells, found, strict=True)]
    names = [
        tuple(
            name if tick else f"-{name}"
            for name, tick in zip(labels.values(), found[first : first + len(labels)], strict=True)
            if tick is not None
        )
        for first in range(0, len(found), len(labels))
    ]
    title = "CSV with a column for each label"
    sheet = Sheet(table.path, title, _marks(table, names), events=False, literal=True, states_absence=True)
    return with_verdicts(sheet, table, set(labels))


def _marks(table: Table, names: list[tuple[str, ...]], *, points: bool = False) -> list[Mark]:
    typed = files(table) if "file" in table else [None] * len(names)
    # `North` and `north` are one group: apart, they could land on both sides of a split.
    spellings: dict[str, str] = {}
    groups = [None if is_missing(g) else spellings.setdefault(g.casefold(), g) for g in table.texts("group")]
    return [
        Mark(file, start_s, start_s if points else end_s, its_names, group)
        for file, (start_s, end_s), its_names, group in zip(typed, spans(table), names, groups, strict=True)
    ]
