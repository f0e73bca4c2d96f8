"""Adobe Audition's markers."""

import re

from woodnote.annotations.formats.columns import clock_seconds
from woodnote.annotations.marks import Mark, Sheet, event_names
from woodnote.tables.read import Table
from woodnote.tables.values import quoted

_UNNAMED = re.compile(r"(Marker \d+)?")
_SAMPLES = re.compile(r"([1-9]\d{0,6}) ?Hz", re.IGNORECASE)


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
