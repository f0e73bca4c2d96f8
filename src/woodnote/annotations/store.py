"""People's decisions about windows, in one SQLite file that outlasts any results folder.

The file is a log: a later decision about a window and label overrules the earlier ones, and undoing
it brings them back. Every write is on disk when its method returns.
"""

import os
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, cast

from woodnote.errors import WoodnoteError
from woodnote.recordings.discovery import locate, storable
from woodnote.recordings.identity import recording_id

FORMAT_VERSION = 1
State = Literal["present", "absent", "unknown"]

_SQLITE_MAGIC = b"SQLite format 3\0"
_APPLICATION_ID = int.from_bytes(b"Wdnt")
_TABLES = (
    """CREATE TABLE recordings (
        recording_id TEXT PRIMARY KEY,
        path TEXT NOT NULL,
        path_from_store TEXT NOT NULL,
        start_clock TEXT
    )""",
    """CREATE TABLE decisions (
        id INTEGER PRIMARY KEY,
        recording_id TEXT NOT NULL REFERENCES recordings,
        start_s REAL NOT NULL,
        end_s REAL NOT NULL,
        label TEXT NOT NULL,
        state TEXT NOT NULL CHECK (state IN ('present', 'absent', 'unknown')),
        reviewer TEXT NOT NULL,
        sample TEXT,
        decided_at TEXT NOT NULL,
        undone_at TEXT
    )""",
    "CREATE INDEX decisions_by_question ON decisions (recording_id, start_s, label)",
)


@dataclass(frozen=True)
class Decision:
    """What one person said about one label in one window.

    `sample` is the fingerprint of the model whose random sample asked the question, if one did.
    """

    recording_id: str
    start_s: float
    end_s: float
    label: str
    state: State
    reviewer: str
    sample: str | None = None

    @property
    def question(self) -> tuple[str, float, str]:
        return self.recording_id, self.start_s, self.label


@dataclass(frozen=True)
class Recording:
    """A recording and where it was last seen."""

    recording_id: str
    path: Path
    start_clock: datetime | None

    def is_at(self, path: Path) -> bool:
        """Whether `path` holds this recording, and not another card's file of the same name."""
        try:
            return path.is_file() and recording_id(path, self.start_clock) == self.recording_id
        except OSError:
            return False


def is_store(path: Path) -> bool:
    """Whether `path` is a SQLite file, which is how a store differs from other kinds of labels."""
    try:
        with path.open("rb") as file:
            return file.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC
    except OSError:
        return False


def standing(decisions: Iterable[Decision]) -> list[Decision]:
    """The last word on each window and label, of decisions given oldest first."""
    return list({decision.question: decision for decision in decisions}.values())


class Store:
    """The file at `path`, which the first decision creates. Threads and processes may share it."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve()

    def add(self, recording: Recording, decisions: Sequence[Decision]) -> list[int]:
        """Save all of the decisions about one recording or none, and return the ids that undo them."""
        with self._writing() as database:
            self._place(database, recording)
            insert = "INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, NULL)"
            rows = ((*vars(decision).values(), _now()) for decision in decisions)
            return [cast(int, database.execute(insert, row).lastrowid) for row in rows]

    def undo(self, ids: Sequence[int]) -> None:
        with self._writing() as database:
            database.executemany(
                "UPDATE decisions SET undone_at = ? WHERE id = ?", [(_now(), n) for n in ids]
            )

    def relocate(self, recordings: Sequence[Recording]) -> None:
        """Note where these recordings are now."""
        with self._writing() as database:
            for recording in recordings:
                self._place(database, recording)

    def adopt(self, other: "Store", recording_ids: Collection[str]) -> None:
        """Copy the other store's decisions about those of these recordings that this one has never seen."""
        new = (other.last_decided().keys() & set(recording_ids)) - self.last_decided().keys()
        if not new:
            return
        recordings = other.recordings()
        with other._reading() as source, self._writing() as database:
            for identity in new:
                self._place(database, recordings[identity])
            rows = (row[1:] for row in source.execute("SELECT * FROM decisions ORDER BY id") if row[1] in new)
            database.executemany("INSERT INTO decisions VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)

    def decisions(self, *, recording: str | None = None, label: str | None = None) -> list[Decision]:
        """The decisions that were not undone, oldest first: all, or those about one recording or label."""
        query = """SELECT recording_id, start_s, end_s, label, state, reviewer, sample FROM decisions
            WHERE recording_id = coalesce(?, recording_id) AND label = coalesce(?, label)
            AND undone_at IS NULL ORDER BY id"""
        with self._reading() as database:
            return [Decision(*row) for row in database.execute(query, (recording, label))]

    def tally(self) -> dict[str, dict[State, int]]:
        """For each label, how many windows stand in each state."""
        query = """SELECT label, state, count(*) FROM decisions WHERE id IN (
                SELECT max(id) FROM decisions WHERE undone_at IS NULL GROUP BY recording_id, start_s, label
            ) GROUP BY label, state"""
        counts: dict[str, dict[State, int]] = {}
        with self._reading() as database:
            for label, state, count in database.execute(query):
                counts.setdefault(label, {})[state] = count
        return counts

    def last_decided(self) -> dict[str, str]:
        """When each recording was last labelled, as ISO 8601 in UTC."""
        query = "SELECT recording_id, max(decided_at) FROM decisions GROUP BY recording_id"
        with self._reading() as database:
            return dict(database.execute(query))

    def recordings(self) -> dict[str, Recording]:
        """Each recording by its id, followed if it has moved together with the store."""
        query = "SELECT recording_id, path, path_from_store, start_clock FROM recordings"
        found = {}
        with self._reading() as database:
            for identity, absolute, relative, clock in database.execute(query):
                start_clock = datetime.fromisoformat(clock) if clock else None
                recording = Recording(identity, locate(absolute, ""), start_clock)
                beside = Path(os.path.normpath(locate(self.path.parent, relative)))
                moved = beside != recording.path and recording.is_at(beside)
                found[identity] = Recording(identity, beside, start_clock) if moved else recording
        return found

    def _place(self, database: sqlite3.Connection, recording: Recording) -> None:
        relative = recording.path
        with suppress(ValueError):  # No relative path leads to another Windows drive.
            relative = Path(os.path.relpath(recording.path, self.path.parent))
        clock = recording.start_clock and recording.start_clock.isoformat()
        database.execute(
            "REPLACE INTO recordings VALUES (?, ?, ?, ?)",
            (recording.recording_id, storable(str(recording.path)), storable(relative.as_posix()), clock),
        )

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        with self._explaining("read"):
            if self.path.exists():
                with closing(sqlite3.connect(self.path)) as database:
                    if self._is_filled(database):
                        yield database
                        return
            with closing(sqlite3.connect(":memory:")) as database:
                _create_tables(database)
                yield database

    @contextmanager
    def _writing(self) -> Iterator[sqlite3.Connection]:
        with self._explaining("write"):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(self.path, isolation_level=None)) as database:
                # EXTRA also syncs the folder, and macOS flushes the drive's cache only on fullfsync.
                database.executescript("PRAGMA synchronous = EXTRA; PRAGMA fullfsync = ON; BEGIN IMMEDIATE")
                if not self._is_filled(database):
                    _create_tables(database)
                yield database
                database.commit()

    def _is_filled(self, database: sqlite3.Connection) -> bool:
        """False for an empty database. Any other that is not a store of this version is refused."""
        query = """SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)
            FROM pragma_application_id, pragma_user_version"""
        application, version, tables = database.execute(query).fetchone()
        if tables and application != _APPLICATION_ID:
            raise WoodnoteError(f"{self.path} is another program's database. Choose another labels file.")
        if tables and version != FORMAT_VERSION:
            raise WoodnoteError(
                f"{self.path} holds labels in format {version}, and this Woodnote reads format "
                f"{FORMAT_VERSION}. Upgrade Woodnote to use them."
            )
        return bool(tables)

    @contextmanager
    def _explaining(self, verb: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, ValueError, TypeError) as error:
            raise WoodnoteError(
                f"Cannot {verb} the labels in {self.path}: {error}. Check that the drive is connected, has "
                "room and may be written to. If the file is damaged, restore it from a backup, or give "
                "`woodnote review` another file with `labels=`."
            ) from error


def _create_tables(database: sqlite3.Connection) -> None:
    for statement in _TABLES:
        database.execute(statement)
    database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
    database.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")
