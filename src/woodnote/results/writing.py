"""Adding recordings to a results folder, so that it is complete and free of repeats at every moment."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

import polars as pl

from woodnote.analysis.rows import FileRow, RecordingRows
from woodnote.analysis.settings import Settings
from woodnote.errors import WoodnoteError
from woodnote.results.commit import LOCK, Frames, commit, locked
from woodnote.results.layout import (
    MANIFEST,
    check_path,
    count_rows,
    list_parts,
    part_path,
    read_files,
    read_part,
    read_settings,
    write_manifest,
)
from woodnote.results.presence import check_labels
from woodnote.results.schema import TABLES, stored_frames
from woodnote.storage import PARTIAL_SUFFIX, writing

# The newest part is rewritten with each save until it is this large: about 70 hours, and under 10 MB.
PART_WINDOWS = 50_000
PART_FILES = 5_000
# A kill loses at most this much finished work.
SAVE_EVERY_S = 2.0
# On a slow drive, saves are spaced out so that they take no more than this share of the run.
SAVING_SHARE = 0.02

_FILE_MANAGERS_OWN = {".DS_Store", "Thumbs.db", "desktop.ini"}
_OPTIONS = ("indices", "index_seconds", "index_every", "denoise", "channel")


@contextmanager
def open_writer(folder: Path, settings: Settings) -> Iterator["ResultsWriter"]:
    """Start or resume a results folder. Rows added are saved on leaving, after an error or Ctrl-C too."""
    check_labels(settings.labels)
    check_path(folder)
    _refuse_other_content(folder)
    with locked(folder):
        stored = read_settings(folder) if (folder / MANIFEST).exists() else None
        if stored is not None and stored != settings:
            if (read_files(folder, stored)["status"] != "skipped").any():
                raise WoodnoteError(_describe_conflict(folder, stored, settings))
            # The earlier call analysed nothing, perhaps through the very option that is now corrected.
            _remove_parts(folder, keep=())
        if stored != settings:
            write_manifest(folder, settings)
        _remove_parts(folder, keep=list_parts(folder, "files"))
        writer = ResultsWriter(folder, settings)
        try:
            yield writer
        except BaseException:
            with suppress(WoodnoteError):
                writer.save()
            raise
        writer.save()


class ResultsWriter:
    """`rows` maps each file_id to its row, saved or about to be."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder = folder
        self.settings = settings
        files = read_files(folder, settings)
        self.rows = {row["file_id"]: FileRow(**row) for row in files.drop("part").iter_rows(named=True)}
        self._parts: dict[str, int] = dict(files.select("file_id", "part").iter_rows())
        self._added: dict[str, RecordingRows] = {}
        self._added_windows = 0
        self._superseded: set[str] = set()
        self._save_at = time.monotonic() + SAVE_EVERY_S

    def add(self, rows: RecordingRows, *, supersedes: Collection[str] = ()) -> None:
        """Add a recording, in place of any rows that it had under its own file_id or under these."""
        file_id = rows.file.file_id
        if rows.file.status == "skipped" and self.rows.get(file_id) == rows.file and not supersedes:
            return
        self.remove((file_id, *supersedes))
        self.rows[file_id] = rows.file
        self._added[file_id] = rows
        self._added_windows += len(rows.windows.get("start_s", ()))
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

    def _part_with_room(self) -> int:
        last = max(list_parts(self.folder, "files"), default=0)
        has_room = last and all(
            count_rows(self.folder, table, last, self.settings) < limit
            for table, limit in (("files", PART_FILES), ("windows", PART_WINDOWS))
        )
        return last if has_room else last + 1

    def _changed_parts(self, newest: int) -> Iterator[tuple[int, Frames]]:
        stale = {self._parts[file_id] for file_id in self._superseded if file_id in self._parts}
        for part in stale - {newest}:
            yield part, self._without_superseded(part)
        added = stored_frames(list(self._added.values()), self.settings)
        if part_path(self.folder, "files", newest).exists():
            kept = self._without_superseded(newest)
            added = {table: pl.concat([kept[table], added[table]]) for table in TABLES}
        # Workers finish in any order, which should not show in the tables.
        yield (
            newest,
            {table: frame.sort("file", "file_id", maintain_order=True) for table, frame in added.items()},
        )

    def _without_superseded(self, part: int) -> Frames:
        kept = ~pl.col("file_id").is_in(list(self._superseded))
        return {table: read_part(self.folder, table, part, self.settings).filter(kept) for table in TABLES}

    def _moved(self, part: int, moves: Mapping[str, FileRow]) -> Frames:
        frames = {table: read_part(self.folder, table, part, self.settings) for table in TABLES}
        rows = [moves.get(file_id) or self.rows[file_id] for file_id in frames["files"]["file_id"]]
        files = stored_frames([RecordingRows(row) for row in rows], self.settings)["files"]
        old_ids = frames.pop("files")["file_id"]
        renamed = {
            name: pl.col("file_id").replace_strict(old_ids, files[name]) for name in ("file_id", "file")
        }
        return {"files": files} | {table: frame.with_columns(**renamed) for table, frame in frames.items()}


def _refuse_other_content(folder: Path) -> None:
    with writing(folder):
        if not folder.exists():
            return
        names = {path.name for path in folder.iterdir()} if folder.is_dir() else {folder.name}
    others = {name for name in names - _FILE_MANAGERS_OWN - {LOCK} if not name.endswith(PARTIAL_SUFFIX)}
    if not folder.is_dir() or (others and MANIFEST not in others):
        what = f"holds other files, such as {min(others)}" if folder.is_dir() else "is a file"
        raise WoodnoteError(f"{folder} {what}, and is left as it is. Give `out=` a new or empty folder.")
    if MANIFEST in others:
        read_settings(folder)


def _remove_parts(folder: Path, *, keep: Collection[int]) -> None:
    for table in TABLES:
        for part in set(list_parts(folder, table)) - set(keep):
            with writing(path := part_path(folder, table, part)):
                path.unlink()


def _describe_conflict(folder: Path, stored: Settings, wanted: Settings) -> str:
    def spell(name: str, value: object) -> str:
        if value is None or value is False:
            return f"no `{name}=`"
        return f"`{name}={value:g}`" if isinstance(value, float) else f"`{name}={value!r}`"

    old, new = asdict(stored), asdict(wanted)
    differences = [
        f"{spell(name, old[name])} (now {spell(name, new[name])})"
        for name in _OPTIONS
        if old[name] != new[name]
    ]
    if replace(wanted, **{name: old[name] for name in _OPTIONS}) != stored:
        differences.append(
            f"the model {stored.model_name}, {stored.model_fingerprint} "
            f"(now {wanted.model_name}, {wanted.model_fingerprint})"
        )
    return (
        f"{folder} was analysed with other settings: {'; '.join(differences)}. Such rows cannot be mixed. "
        "Repeat the earlier settings to add to it, or give `out=` a new folder."
    )
