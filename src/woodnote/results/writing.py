"""Adding recordings to a results folder, so that it is complete and free of repeats at every moment."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

import polars as pl

from woodnote.analysis.rows import FileRow, RecordingRows
from woodnote.results.commit import Frames, commit
from woodnote.results.frames import stored_frames
from woodnote.results.layout import count_rows, list_parts, part_path, read_files, read_part, scan_parts
from woodnote.results.manifest import Manifest

# The newest part is rewritten with each save until it is this large: about 70 hours, and under 10 MB.
PART_WINDOWS = 50_000
PART_FILES = 5_000
# A kill loses at most this much finished work.
SAVE_EVERY_S = 2.0
# On a slow drive, saves are spaced out so that they take no more than this share of the run.
SAVING_SHARE = 0.02


class ResultsWriter:
    """`rows` maps each file_id to its row, saved or about to be."""

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder = folder
        self.settings = manifest.settings
        self._tables = manifest.tables
        files = read_files(folder, self._tables)
        self.rows = {row["file_id"]: FileRow(**row) for row in files.drop("part").iter_rows(named=True)}
        self._parts: dict[str, int] = dict(files.select("file_id", "part").iter_rows())
        self._added: dict[str, RecordingRows] = {}
        self._added_windows = 0
        self._superseded: set[str] = set()
        self._save_at = time.monotonic() + SAVE_EVERY_S

    def add(self, rows: RecordingRows) -> None:
        """Add a recording, in place of any rows that its file_id had."""
        file_id = rows.file.file_id
        if rows.file.status == "skipped" and self.rows.get(file_id) == rows.file:
            return
        self.remove([file_id])
        self.rows[file_id] = rows.file
        self._added[file_id] = rows
        self._added_windows += len(rows.tables.get("windows", {}).get("start_s", ()))
        self.save_if_due()

    def remove(self, file_ids: Collection[str]) -> None:
        for file_id in file_ids:
            self._superseded.add(file_id)
            self._added.pop(file_id, None)
            self.rows.pop(file_id, None)

    def save_if_due(self) -> None:
        full = self._added_windows >= PART_WINDOWS or len(self._added) >= PART_FILES
        if full or time.monotonic() >= self._save_at:
            self.save()

    def save(self) -> None:
        if not self._superseded:
            return
        started = time.monotonic()
        newest = self._part_with_room()
        commit(self.folder, self._changed_parts(newest))
        for old_id in self._superseded:
            self._parts.pop(old_id, None)
        self._parts |= dict.fromkeys(self._added, newest)
        self._added, self._added_windows, self._superseded = {}, 0, set()
        now = time.monotonic()
        self._save_at = now + max(SAVE_EVERY_S, (now - started) / SAVING_SHARE)

    def move(self, moves: Mapping[str, FileRow]) -> None:
        """Give the rows of each old file_id their file's new id, folder and name."""
        if not moves:
            return
        self.save()
        by_part = defaultdict(list)
        for old_id in moves:
            by_part[self._parts[old_id]].append(old_id)
        commit(
            self.folder,
            ((part, self._moved(part, {old: moves[old] for old in ids})) for part, ids in by_part.items()),
        )
        parts = {row.file_id: self._parts.pop(old_id) for old_id, row in moves.items()}
        self._parts |= parts
        self.rows = {file_id: row for file_id, row in self.rows.items() if file_id not in moves}
        self.rows |= {row.file_id: row for row in moves.values()}

    def lacking(self, table: str) -> set[str]:
        """The file_ids that have rows in the table that this one extends, and none in it."""
        self.save()
        parts = list_parts(self.folder, "files")
        extended, own = (
            set(
                scan_parts(self.folder, self._tables[name], parts)
                .select("file_id")
                .unique()
                .collect()["file_id"]
            )
            for name in (self._tables[table].extends or "files", table)
        )
        return extended - own

    def extend(self, recordings: Iterable[RecordingRows]) -> None:
        """Give stored recordings these rows of further tables, and leave their other tables as they are."""
        self.save()
        by_part = defaultdict(list)
        for rows in recordings:
            by_part[self._parts[rows.file.file_id]].append(rows)
        commit(self.folder, ((part, self._extended(part, rows)) for part, rows in by_part.items()))

    def _extended(self, part: int, recordings: list[RecordingRows]) -> Frames:
        added = stored_frames(recordings, [self._tables[name] for name in recordings[0].tables])
        others = ~pl.col("file_id").is_in([rows.file.file_id for rows in recordings])
        return {
            name: pl.concat([read_part(self.folder, self._tables[name], part).filter(others), frame])
            for name, frame in added.items()
        }

    def _part_with_room(self) -> int:
        last = max(list_parts(self.folder, "files"), default=0)
        has_room = last and all(
            count_rows(self.folder, self._tables[table], last) < limit
            for table, limit in (("files", PART_FILES), ("windows", PART_WINDOWS))
        )
        return last if has_room else last + 1

    def _changed_parts(self, newest: int) -> Iterator[tuple[int, Frames]]:
        stale = {self._parts[file_id] for file_id in self._superseded if file_id in self._parts}
        for part in stale - {newest}:
            yield part, self._without_superseded(part)
        added = stored_frames(list(self._added.values()), self._tables.values())
        if part_path(self.folder, "files", newest).exists():
            kept = self._without_superseded(newest)
            added = {table: pl.concat([kept[table], added[table]]) for table in added}
        # Workers finish in any order, which should not show in the tables.
        yield (
            newest,
            {table: frame.sort("file", "file_id", maintain_order=True) for table, frame in added.items()},
        )

    def _without_superseded(self, part: int) -> Frames:
        kept = ~pl.col("file_id").is_in(list(self._superseded))
        return {
            name: read_part(self.folder, table, part).filter(kept) for name, table in self._tables.items()
        }

    def _moved(self, part: int, moves: Mapping[str, FileRow]) -> Frames:
        frames = {name: read_part(self.folder, table, part) for name, table in self._tables.items()}
        rows = [moves.get(file_id) or self.rows[file_id] for file_id in frames["files"]["file_id"]]
        files = stored_frames([RecordingRows(row) for row in rows], [self._tables["files"]])["files"]
        old_ids = frames.pop("files")["file_id"]
        renamed = {
            name: pl.col("file_id").replace_strict(old_ids, files[name]) for name in ("file_id", "file")
        }
        return {"files": files} | {table: frame.with_columns(**renamed) for table, frame in frames.items()}
