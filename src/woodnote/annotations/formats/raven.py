"""Raven selection tables, of one recording or of a sequence, by people or by BirdNET."""

import re

from woodnote.annotations.formats.columns import (
    Choices,
    column_names,
    files,
    label_column,
    no_label_column,
    seconds,
    spans,
)
from woodnote.annotations.marks import UNIDENTIFIED, Mark, Sheet
from woodnote.errors import WoodnoteError
from woodnote.tables.read import Table
from woodnote.tables.values import quoted

# Raven's own columns, its measurements (which state a unit), and remarks.
_NOT_A_LABEL = re.compile(
    r"^(selection|view|channel|begin |end |file|note|comment|remark"
    r"|confidence|quality|observer|annotator)|\)$",
    re.IGNORECASE,
)
# File Offset has three decimals where Begin Time has nine.
_OFFSET_ROUNDING_S = 0.01


def read_raven(table: Table, choices: Choices) -> Sheet:
    if not table.rows:
        return Sheet(table.path, "Raven table with no selections", [], events=True)
    column = label_column(table, choices)
    if column is None and choices.label_column is None:
        column = _only_text_column(table)
    if column is None:
        raise WoodnoteError(no_label_column(table, choices))
    names, predictions = column_names(table, column, choices)
    # A selection has a row for each view and channel.
    selections: dict[tuple[str, str | None, float, float], dict[str, None]] = {}
    for number, place, its_names in zip(table.texts("selection"), _places(table), names, strict=True):
        selections.setdefault((number, *place), {}).update(dict.fromkeys(its_names))
    marks = [
        Mark(file, start_s, end_s, tuple(name for name in found if name != UNIDENTIFIED) or (UNIDENTIFIED,))
        for (_, file, start_s, end_s), found in selections.items()
    ]
    kind = f"BirdNET's Raven table ({predictions})" if predictions else "Raven table"
    title = f"{kind} with labels in the column {quoted(table.header[column])}"
    return Sheet(table.path, title, marks, events=True, predictions=bool(predictions))


def _only_text_column(table: Table) -> int | None:
    """People name the column as they like. Of several, none is guessed."""
    worded = [
        column
        for column, name in enumerate(table.header)
        if not _NOT_A_LABEL.search(name) and any(any(map(str.isalpha, row[column])) for row in table.rows)
    ]
    return worded[0] if len(worded) == 1 else None


def _places(table: Table) -> list[tuple[str | None, float, float]]:
    """Each row's file and its times in that file. In a sequence, Begin Time runs on across the files."""
    typed = files(table) if "file" in table else [None] * len(table.rows)
    several = len(set(typed)) > 1
    places = []
    rows = zip(typed, spans(table), seconds(table, "file offset"), table.texts("start_s"), strict=True)
    for row, (file, (start_s, end_s), offset_s, start_text) in enumerate(rows):
        if end_s is None or not start_text or (offset_s or 0) < 0:
            raise table.error(row, "the selection lacks a valid begin or end time. Correct or remove it.")
        shift_s = (
            0 if offset_s is None or abs(offset_s - start_s) < _OFFSET_ROUNDING_S else offset_s - start_s
        )
        if (several and offset_s is None) or (shift_s and file is None):
            raise table.error(
                row,
                "the table covers several recordings, so it needs both Begin File and File Offset (s). Add "
                "them in Raven with Choose Measurements, and save the table again.",
            )
        places.append((file, start_s + shift_s, end_s + shift_s))
    return places
