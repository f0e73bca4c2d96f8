"""Matching the files found with stored rows: files that moved, and new recordings at an old path."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from itertools import count
from pathlib import Path
from urllib.parse import quote

from woodnote.analysis.quality import DIGITAL_SILENCE
from woodnote.analysis.rows import FileRow, file_id
from woodnote.recordings.discovery import FoundFile, locate
from woodnote.recordings.identity import recording_id
from woodnote.recordings.metadata import read_metadata
from woodnote.recordings.names import SERIAL
from woodnote.runs.work import can_open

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


class Missing:
    """Stored rows whose files are gone from their places. Each is given out once."""

    def __init__(self, rows: Collection[FileRow], unknown: Collection[FoundFile]) -> None:
        self._is_folder = cache(os.path.isdir)
        self._rows = {row.file_id: row for row in rows} if unknown else {}
        self._moved_from: dict[str, Counter[str]] = defaultdict(Counter)
        self._sizes = {row.size_bytes for row in self._rows.values()}
        # AudioMoths write thousands of files of one size, so candidates are looked up by more than that.
        self._by: dict[tuple[object, ...], list[FileRow]] = defaultdict(list)
        for row in self._rows.values():
            if row.status == "skipped":
                self._by["name", row.size_bytes, _name(row.file)].append(row)
            else:
                self._by["clock", row.size_bytes, row.start_clock, row.recorder, _name(row.file)].append(row)
                self._by["clock", row.size_bytes, row.start_clock, row.recorder, None].append(row)
                self._by["modified", row.size_bytes, row.modified_ns].append(row)

    def take_same_recording(self, file: FoundFile) -> FileRow | None:
        if file.size_bytes not in self._sizes:
            return None
        metadata = read_metadata(file)
        key = ("clock", file.size_bytes, metadata.start_clock, metadata.recorder)
        row = self._take_equal(file, (*key, _name(file.file))) or self._take_equal(file, (*key, None))
        if row:
            self._moved_from[file.input_folder][row.input_folder] += 1
        return row

    def take_earlier_forms(self, files: Collection[FoundFile]) -> Iterator[tuple[FoundFile, FileRow]]:
        """The rows of files that moved and must still be analysed: they changed, failed or were renamed."""
        namesakes = {file: list(self._namesakes(file)) for file in files}
        differing = Counter(
            (file.input_folder, row.input_folder)
            for file, rows in namesakes.items()
            for row in rows
            if row.status != "skipped"
        )
        for file, rows in namesakes.items():
            # Two recorders' cards may share all names and one silent file. A moved folder mostly agrees.
            agreeing = self._moved_from[file.input_folder]
            row = self._take(
                row
                for row in rows
                if agreeing[row.input_folder] > differing[file.input_folder, row.input_folder]
            )
            if row := row or self._take_equal(file, ("modified", file.size_bytes, file.modified_ns)):
                yield file, row

    def _namesakes(self, file: FoundFile) -> Iterator[FileRow]:
        for folder in self._moved_from[file.input_folder]:
            if row := self._rows.get(file_id(folder, file.file)):
                yield row
        yield from self._by.get(("name", file.size_bytes, _name(file.file)), [])

    def _take_equal(self, file: FoundFile, key: tuple[object, ...]) -> FileRow | None:
        identify = cache(lambda start_clock: recording_id(file.path, start_clock))
        # Among true copies, prefer the row from the same place below its input folder.
        rows = sorted(self._by.get(key, []), key=lambda row: row.file != file.file)
        return self._take(row for row in rows if identify(row.start_clock) == row.recording_id)

    def _take(self, rows: Iterable[FileRow]) -> FileRow | None:
        for row in rows:
            if row.file_id in self._rows and self._is_gone(row):
                return self._rows.pop(row.file_id)
        return None

    def _is_gone(self, row: FileRow) -> bool:
        # The folder is asked about once, as each question to a dropped network drive can take seconds.
        if not self._is_folder(locate(row.input_folder, "")):
            return True
        return not os.path.exists(locate(row.input_folder, row.file))  # noqa: PTH110 (never raises)


def _name(file: str) -> str:
    return file.rpartition("/")[2]
