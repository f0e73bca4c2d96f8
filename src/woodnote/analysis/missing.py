"""Recognising, among the files found, stored recordings that have left their places."""

import os
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cache

from woodnote.recordings.discovery import FoundFile, locate
from woodnote.recordings.identity import recording_id
from woodnote.recordings.metadata import read_metadata
from woodnote.results.schema import FileRow, file_id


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
