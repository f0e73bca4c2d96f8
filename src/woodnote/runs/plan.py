"""Comparing the files found with the rows stored: what is done, what has moved, and what is left to do."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from woodnote.analysis.rows import FileRow, file_id
from woodnote.recordings.discovery import FoundFile, locate
from woodnote.runs.matching import Missing, is_unchanged, set_aside, swapped_files


@dataclass
class Plan:
    """`moves` maps old file_ids to new rows; `jobs` maps each file to the other file_ids that it replaces."""

    found: list[FoundFile]
    dropped: list[str] = field(default_factory=list)
    moves: dict[str, FileRow] = field(default_factory=dict)
    jobs: dict[FoundFile, list[str]] = field(default_factory=dict)
    moved: int = 0
    displaced: int = 0


def id_of(found: FoundFile) -> str:
    return file_id(found.input_folder, found.file)


def make_plan(found: Iterable[FoundFile], stored: Mapping[str, FileRow], *, saved_ns: int) -> Plan:
    """Decodes no audio. A stored file that is missing keeps its rows: its drive may just be unplugged.

    `saved_ns` is the time at which the last rows were stored.
    """
    own = _own_rows(found, stored)
    plan = Plan(list(own))
    claimed = {row.file_id for row in own.values() if row}
    unclaimed = [row for row in stored.values() if row.file_id not in claimed]
    # A folder that could not be listed has a row of its own, until it can be.
    plan.dropped = [row.file_id for row in unclaimed if row.size_bytes == 0 and _can_list(_path(row))]

    swapped = swapped_files({file: row for file, row in own.items() if row}, saved_ns=saved_ns)
    plan.moves = set_aside(swapped.values(), unclaimed, stored.keys())
    plan.displaced = len(swapped)
    own |= dict.fromkeys(swapped)

    unknown = []
    for file, row in own.items():
        if row and row.file_id != id_of(file):
            plan.moves[row.file_id] = _at(row, file)
        if row is None or not is_unchanged(row, file):
            unknown.append(file)
        elif row.status == "skipped":
            plan.jobs[file] = []

    dropped = set(plan.dropped)
    missing = Missing([row for row in unclaimed if row.file_id not in dropped], unknown)
    for file in unknown:
        moved = missing.take_same_recording(file)
        if moved:
            if overwritten := own[file]:
                plan.moves.pop(overwritten.file_id, None)
                plan.dropped.append(overwritten.file_id)
            plan.moves[moved.file_id] = replace(_at(moved, file), modified_ns=file.modified_ns)
            plan.moved += 1
        else:
            plan.jobs[file] = []
    for file, earlier in missing.take_earlier_forms([file for file in unknown if file in plan.jobs]):
        plan.jobs[file].append(earlier.file_id)
    return plan


def _own_rows(found: Iterable[FoundFile], stored: Mapping[str, FileRow]) -> dict[FoundFile, FileRow | None]:
    """Pair files and rows by path. A file reached through nested input folders belongs to the outermost."""
    own = {file: stored.get(id_of(file)) for file in found}
    if all(own.values()):
        return own
    by_path = {_path(row): row for row in stored.values()}
    paired = {}
    for file, row in own.items():
        row = row or by_path.get(file.path)
        if row and len(row.file) > len(file.file):
            file = replace(file, root=locate(row.input_folder, ""), file=row.file)
        paired[file] = row
    return paired


def _can_list(path: Path) -> bool:
    with suppress(OSError), os.scandir(path):
        return True
    return False


def _at(row: FileRow, file: FoundFile) -> FileRow:
    return replace(row, file_id=id_of(file), input_folder=file.input_folder, file=file.file)


def _path(row: FileRow) -> Path:
    return locate(row.input_folder, row.file)
