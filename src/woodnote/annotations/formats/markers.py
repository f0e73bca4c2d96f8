"""Markers from audio editors: Audacity's label tracks, BirdNET's results in that form, and Audition's."""

import re
from collections.abc import Iterable
from pathlib import Path

from woodnote.annotations.formats.columns import Choices, clock_seconds
from woodnote.annotations.marks import Mark, Sheet, event_names
from woodnote.errors import WoodnoteError
from woodnote.tables.read import Table
from woodnote.tables.sheets import Row
from woodnote.tables.values import parse_number, quoted

_UNNAMED = re.compile(r"(Marker \d+)?")
_SAMPLES = re.compile(r"([1-9]\d{0,6}) ?Hz", re.IGNORECASE)


def is_label_row(row: Row) -> bool:
    """Whether the row begins with two numbers, as no header does."""
    try:
        return len([parse_number(cell) for cell in row.cells[:2]]) == 2
    except ValueError:
        return False


def read_audacity(path: Path, rows: Iterable[Row], choices: Choices) -> Sheet:
    """Start, end and text. A line that begins with a backslash gives the frequencies of the label above."""
    by_birdnet = ".birdnet." in path.name.lower()
    marks = []
    for line, cells in rows:
        if cells[0] == "\\":
            continue
        start, end, text, rating = [*cells, "", "", ""][:4]
        try:
            start_s, end_s = parse_number(start), parse_number(end)
            confidence = parse_number(rating) if rating else None
            if end_s < start_s:
                raise ValueError("the label ends before it starts")
        except ValueError as error:
            raise WoodnoteError(
                f"{path}, line {line}: {error}. A line of Audacity labels has the start and end in "
                "seconds and the text, separated by tabs."
            ) from error
        by_birdnet = by_birdnet or confidence is not None
        # BirdNET writes "Scientific name, Common name", and only the second in its Raven tables.
        name = text.partition(", ")[2] or text if confidence is not None else text
        # A track can be dragged to before zero.
        if end_s >= 0:
            names = event_names(name) if confidence is None else choices.predicted(name, confidence)
            marks.append(Mark(None, max(start_s, 0), end_s, names))
    title = f"BirdNET's Audacity labels ({choices.predictions_note})" if by_birdnet else "Audacity labels"
    return Sheet(path, title, marks, events=True, predictions=by_birdnet)


def read_audition(table: Table) -> Sheet:
    """The label is a marker's name, or its description where it still has the name that Audition gave."""
    units_s = []
    for row, time_format in enumerate(table.texts("time format")):
        rate = _SAMPLES.fullmatch(time_format)
        if not rate and time_format.lower() != "decimal":
            raise table.error(
                row,
                f"the time format {quoted(time_format)} cannot be read. In Audition, set the time display to "
                "Decimal and export the markers again.",
            )
        units_s.append(1 / int(rate[1]) if rate else 1)
    starts, durations = table.values("start_s", clock_seconds), table.values("duration_s", clock_seconds)
    texts = zip(table.texts("name"), table.texts("description"), strict=True)
    names = [event_names(description if _UNNAMED.fullmatch(name) else name) for name, description in texts]
    marks = []
    for row, (start, duration, unit_s) in enumerate(zip(starts, durations, units_s, strict=True)):
        if start is None or min(start, duration or 0) < 0:
            raise table.error(row, "the marker lacks a valid start or duration. Correct or remove it.")
        marks.append(Mark(None, start * unit_s, (start + (duration or 0)) * unit_s, names[row]))
    return Sheet(table.path, "Audition markers", marks, events=True)
