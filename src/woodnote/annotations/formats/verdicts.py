"""Columns in which someone has marked rows right or wrong."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

from woodnote.annotations.marks import Mark, Sheet, in_doubt
from woodnote.annotations.names import label_key
from woodnote.tables.read import Table, header_key
from woodnote.tables.values import WRONG, is_missing, parse_verdict, quoted
from woodnote.wording import counted, listed

_State = Literal["right", "wrong", "unsure"]

CHECKMARKS = frozenset("✓✔√")
# Matched against a heading's letters. "Not checked" may only mean "not yet", so it denies nothing.
_BEFORE = r"(?:is|id|label|detection|manual|manually|expert|human(?!presen))*"
_AFTER = r"(?:status|result)?(?:yn|yesno|10|01|tf|truefalse)?"
_IS_RIGHT = re.compile(
    rf"{_BEFORE}(?:correct|right|ok|valid|true|tp|truepositive|accept|accepted|keep"
    rf"|present|presence|answer|verdict|validation|verification|outcome|richtig|korrekt|correcto|正确){_AFTER}"
)
_CORRECTS = re.compile(r"(?:correct|corrected|true|actual|verified)(?:id|label|species|name)")
_DOUBTS = re.compile(rf"\b(?:{'|'.join(sorted(WRONG))})\b")
_DENIES = re.compile(r"\b(?:no|not) (?:an? |the )?(.+)")
_IS_WRONG = re.compile(
    rf"{_BEFORE}(?:wrong|incorrect|invalid|false|fp|falsepositive|reject|rejected|misidentified)"
    rf"(?:id|label)?{_AFTER}"
)
_WAS_CHECKED = re.compile(rf"{_BEFORE}(?:verified|validated|confirmed|checked|reviewed)(?:yn|yesno|10|01)?")
# These judge a row only if they hold yes or no, and a row that they drop may still hold its label.
_MAY_JUDGE = re.compile(rf"{_BEFORE}(?:status|check|review|eval|evaluation|result){_AFTER}")
_DROPS = re.compile(rf"(?:delete|discard|drop|exclude|ignore|remove)d?{_AFTER}")


def ticks(cells: list[str]) -> list[bool | None]:
    """Yes, no or neither. An x is a tick, except beside check marks, where it is a cross."""
    x_is_tick = CHECKMARKS.isdisjoint(cells)
    return [x_is_tick if cell.lower() == "x" else parse_verdict(cell) for cell in cells]


def is_verdict_heading(heading: str) -> bool:
    patterns = (_IS_RIGHT, _IS_WRONG, _WAS_CHECKED, _CORRECTS)
    return any(pattern.fullmatch(header_key(heading)) for pattern in patterns)


def may_drop_rows(heading: str) -> bool:
    return is_verdict_heading(heading) or any(p.fullmatch(header_key(heading)) for p in (_DROPS, _MAY_JUDGE))


def place_columns(table: Table) -> set[int | None]:
    return {table.columns.get(key) for key in ("file", "start_s", "end_s", "duration_s", "group")}


def with_verdicts(sheet: Sheet, table: Table, used: set[int | None]) -> Sheet:
    """Apply the table's verdicts to a sheet with a mark for each row. `used` columns hold its labels."""
    marks, judging, unused = list(sheet.marks), [], []
    skipped = used | place_columns(table)
    changed = set()
    for column, heading in enumerate(table.header):
        cells = [row[column] for row in table.rows]
        if column in skipped or not (any(cells) or header_key(heading) == "answer"):
            continue
        if (states := _states(heading, cells, [mark.names for mark in sheet.marks])) is not None:
            judging.append(quoted(heading))
            for row, state in enumerate(states):
                if state != "right":
                    marks[row] = _denied(marks[row], certainly=state == "wrong")
                    changed.add(row)
        elif _holds_verdicts(heading, cells):
            unused.append(
                f"Column not used: {quoted(heading)} holds yes and no. If it says which rows are right or "
                "wrong, name it 'correct' or 'wrong'."
            )
    if judging:
        note = f"{counted(len(changed), 'row')} made absent or unknown by {listed(judging)}"
        remarks = (f"{sheet.path} has {note}.",)
        # Predictions that a person has judged are that person's labels.
        predictions = sheet.predictions and not judged_rows(table)
        sheet = replace(sheet, marks=marks, remarks=remarks, states_absence=True, predictions=predictions)
    return replace(sheet, remarks=(*sheet.remarks, *unused))


def judged_rows(table: Table) -> set[int]:
    """The rows with a yes or a no in a column that asks whether they are right."""
    asking = [
        column for column, heading in enumerate(table.header) if _IS_RIGHT.fullmatch(header_key(heading))
    ]
    return {
        row
        for row, cells in enumerate(table.rows)
        if any(parse_verdict(cells[column]) is not None for column in asking)
    }


def wrong_rows(table: Table) -> set[int]:
    """The rows that a column with a verdict's heading calls wrong, or that one such as `exclude` drops."""
    dropped = {
        row
        for column, heading in enumerate(table.header)
        for pattern, tick in ((_DROPS, True), (_MAY_JUDGE, False))
        if pattern.fullmatch(header_key(heading))
        for row, found in enumerate(ticks([cells[column] for cells in table.rows]))
        if found is tick
    }
    return dropped | {
        row
        for column, heading in enumerate(table.header)
        if is_verdict_heading(heading)
        for cells in [[row[column] for row in table.rows]]
        for row, state in enumerate(_states(heading, cells, [()] * len(cells)) or ())
        if state == "wrong"
    }


def _states(heading: str, cells: list[str], labels: Sequence[Collection[str]]) -> list[_State] | None:
    """What the column says of each row, given the row's labels, or None if it gives no verdicts."""
    key, words = header_key(heading), [cell.casefold() for cell in cells]
    # A column named `checked` may hold only initials or dates.
    has_verdicts = any(parse_verdict(word) is not None for word in words)
    asks_if_checked = has_verdicts and (_WAS_CHECKED.fullmatch(key) or _MAY_JUDGE.fullmatch(key))
    asks_if_right, asks_if_wrong, corrects, drops = (
        each.fullmatch(key) for each in (_IS_RIGHT, _IS_WRONG, _CORRECTS, _DROPS)
    )
    doubts = list(map(_doubts, words, labels))
    if not (asks_if_right or asks_if_wrong or asks_if_checked or corrects or drops or any(doubts)):
        return None

    def state(word: str, tick: bool | None, names: Collection[str], doubted: bool) -> _State:
        if word in WRONG or (asks_if_wrong and tick) or (tick is False and (asks_if_right or corrects)):
            return "wrong"
        if asks_if_wrong or drops:
            is_right = tick is False or is_missing(word)
        elif corrects:
            is_right = not word or bool(parse_verdict(word)) or label_key(word) in map(label_key, names)
        elif asks_if_right or asks_if_checked:
            is_right = bool(parse_verdict(word))  # an x may be a tick or a cross
        else:
            is_right = not doubted
        return "right" if is_right else "unsure"

    return list(map(state, words, ticks(cells), labels, doubts))


def _doubts(note: str, names: Collection[str]) -> bool:
    """Whether a note calls its row wrong, or says of an owl that it is "not an owl"."""
    denied = _DENIES.search(note)
    named = denied and any(denied[1].startswith(name.casefold()) for name in names if name)
    return bool(named or _DOUBTS.search(note.replace("_", " ")))


def _holds_verdicts(heading: str, cells: list[str]) -> bool:
    found = ticks([cell for cell in cells if not is_missing(cell)])
    worded = False in found or "x" in cells or "X" in cells
    return worded and None not in found and not re.search(r"\)$|(?i:channel|offset|confidence)", heading)


def _denied(mark: Mark, *, certainly: bool) -> Mark:
    """Of several names in a wrong row, nothing says which one is wrong."""
    name, *more = mark.names or ("",)
    if certainly and name and not more and name == name.removeprefix("-").rstrip("?"):
        return replace(mark, names=(f"-{name}",))
    return in_doubt(mark)
