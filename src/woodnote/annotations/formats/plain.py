"""CSV and spreadsheet tables: Woodnote's own, other people's, and BirdNET's."""

from woodnote.annotations.formats.columns import Choices, column_names, files, spans
from woodnote.annotations.marks import Mark, Sheet, split_names
from woodnote.annotations.names import label_key
from woodnote.errors import WoodnoteError
from woodnote.tables.read import Table
from woodnote.tables.values import is_missing, quoted

_TICKS = {"1": "", "1.0": "", "true": "", "0": "-", "0.0": "-", "false": "-"}


def read_plain(table: Table) -> Sheet:
    """`file,start_s,end_s,present,absent,group`, of which `file` and `present` are needed."""
    names = []
    for row, cells in enumerate(zip(table.texts("present"), table.texts("absent"), strict=True)):
        present, absent = map(split_names, cells)
        if both := set(map(label_key, present)) & set(map(label_key, absent)):
            raise table.error(row, f"{quoted(min(both))} is both present and absent. Remove one of them.")
        names.append((*present, *(f"-{name}" for name in absent)))
    marks = _marks(table, names)
    return Sheet(table.path, "plain CSV", marks, events=False, literal=True, states_absence="absent" in table)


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
    return Sheet(table.path, title, marks, events=timed, predictions=bool(predictions))


def read_ticked(table: Table) -> Sheet | None:
    """A column of 1 and 0 for each label, as OpenSoundscape writes. None if the table is not like that."""
    places = {table.columns.get(key) for key in ("file", "start_s", "end_s", "duration_s", "group")}
    labels = {column: name for column, name in enumerate(table.header) if name and column not in places}
    names = []
    for row in table.rows:
        ticks = {name: row[column].lower() for column, name in labels.items() if not is_missing(row[column])}
        if not set(ticks.values()) <= set(_TICKS):
            return None
        names.append(tuple(_TICKS[tick] + name for name, tick in ticks.items()))
    if not any(names):
        return None
    title = "CSV with a column for each label"
    return Sheet(table.path, title, _marks(table, names), events=False, literal=True, states_absence=True)


def _marks(table: Table, names: list[tuple[str, ...]], *, points: bool = False) -> list[Mark]:
    typed = files(table) if "file" in table else [None] * len(names)
    # `North` and `north` are one group: apart, they could land on both sides of a split.
    spellings: dict[str, str] = {}
    groups = [None if is_missing(g) else spellings.setdefault(g.casefold(), g) for g in table.texts("group")]
    return [
        Mark(file, start_s, start_s if points else end_s, its_names, group)
        for file, (start_s, end_s), its_names, group in zip(typed, spans(table), names, groups, strict=True)
    ]
