"""Audacity's label tracks, and BirdNET's results in that form."""

from collections.abc import Iterable
from pathlib import Path

from woodnote.annotations.formats.columns import Choices
from woodnote.annotations.marks import Mark, Sheet, event_names
from woodnote.errors import WoodnoteError
from woodnote.tables.sheets import Row
from woodnote.tables.values import parse_number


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
