"""Telling the next card in a reader from files that were edited.

Recorders on one schedule write equal names, sizes and even file times. An edited file's rows are replaced,
but another card must neither replace the last one's nor pass for done.
"""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from itertools import count
from pathlib import Path
from urllib.parse import quote

from woodnote.analysis.quality import DIGITAL_SILENCE
from woodnote.analysis.work import can_open
from woodnote.recordings.discovery import FoundFile, locate
from woodnote.recordings.identity import recording_id
from woodnote.recordings.metadata import read_metadata
from woodnote.recordings.names import SERIAL
from woodnote.results.schema import FileRow, file_id

# Files, each with the stored row of its path.
Namesakes = Mapping[FoundFile, FileRow]


def is_unchanged(row: FileRow, found: FoundFile) -> bool:
    return (row.size_bytes, row.modified_ns) == (found.size_bytes, found.modified_ns)


def swapped_files(namesakes: Namesakes, *, saved_ns: int) -> Namesakes:
    """Those that are other recordings than their rows describe. One file in each folder is always opened."""
    folders: dict[tuple[Path, str], dict[FoundFile, FileRow]] = defaultdict(dict)
    for file, row in namesakes.items():
        if row.status != "skipped":
            folders[file.root, _folder(file.file)][file] = row
    swapped: dict[FoundFile, FileRow] = {}
    for files in folders.values():
        # Silence is the same on every card, and a file that was cut short may since have been completed.
        telling = {file: row for file, row in files.items() if _is_whole(row)}
        sample, its_row = next(iter((telling or files).items()))
        # One file that has changed is an edit, unless its size and file time deny that.
        enough = len(telling) > 1 or (bool(telling) and is_unchanged(its_row, sample))
        if not _differs(sample, its_row):
            files = {file: row for file, row in files.items() if not is_unchanged(row, file)}
        elif enough and all(_may_be_swapped(*pair, saved_ns) for pair in telling.items()):
            swapped |= files
            continue
        swapped |= {file: row for file, row in files.items() if _header_disagrees(file, row)}
    return swapped


def set_aside(
    displaced: Iterable[FileRow], not_found: Iterable[FileRow], taken_ids: Collection[str]
) -> dict[str, FileRow]:
    """New rows, by their old file_id, under a folder that does not exist. There they wait as missing files.

    The card's other rows go with them, so that it stays one site.
    """
    cards = defaultdict(list)
    for row in displaced:
        cards[row.input_folder, row.recorder].append(row)
    folders = {(row.input_folder, _folder(row.file)) for rows in cards.values() for row in rows}
    for row in not_found:
        card = row.input_folder, row.recorder
        belongs = card in cards and (_has_serial(row) or (row.input_folder, _folder(row.file)) in folders)
        if belongs and row.size_bytes and not os.path.lexists(locate(row.input_folder, row.file)):
            cards[card].append(row)
    moves: dict[str, FileRow] = {}
    for (input_folder, recorder), rows in cards.items():
        folder, whose = Path(input_folder), f" of {quote(recorder, safe=' ')}" if recorder else ""
        places = (str(folder.parent / f"earlier card {number}{whose}" / folder.name) for number in count(1))
        free = next(at for at in places if not any(file_id(at, row.file) in taken_ids for row in rows))
        moves |= {
            row.file_id: replace(row, input_folder=free, file_id=file_id(free, row.file)) for row in rows
        }
    return moves


def _differs(file: FoundFile, row: FileRow) -> bool:
    return recording_id(file.path, row.start_clock) != row.recording_id and can_open(file)


def _may_be_swapped(file: FoundFile, row: FileRow, saved_ns: int) -> bool:
    """Without a serial number to go by. Most edits leave another size, and all leave a later file time."""
    unedited = file.size_bytes == row.size_bytes or file.modified_ns < saved_ns
    return unedited and not _has_serial(row) and _differs(file, row)


def _header_disagrees(file: FoundFile, row: FileRow) -> bool:
    """An editor may drop the header, so only what both state is compared."""
    now = read_metadata(file)
    if now.recorder and row.recorder and now.recorder != row.recorder:
        return True
    return now.time_source == row.time_source and now.start_clock != row.start_clock


def _is_whole(row: FileRow) -> bool:
    return row.status == "ok" and DIGITAL_SILENCE not in (row.flags or "")


def _has_serial(row: FileRow) -> bool:
    return bool(re.search(SERIAL, row.recorder or ""))


def _folder(file: str) -> str:
    return file.rpartition("/")[0]
