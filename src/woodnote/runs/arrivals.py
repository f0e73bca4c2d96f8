"""Telling which files of a watched folder have finished arriving.

The folder is listed again and again, since change events do not cross network drives.
"""

from collections.abc import Iterable
from itertools import accumulate

from woodnote.analysis.rows import FileRow
from woodnote.recordings.discovery import FoundFile

# A file that looks cut short may be a copy that has stalled, so it gets this many settling times more.
PATIENCE = 5
RETRY_EVERY_S = 600.0
# A long backlog is taken in batches, after each of which the report is remade.
BATCH_FILES = 5_000
BATCH_BYTES = 20_000_000_000


class Arrivals:
    """A file is known by its path, size and file time, so each change makes it a new arrival."""

    def __init__(self, settle_s: float) -> None:
        self._settle_s = settle_s
        self._now = 0.0
        self._first_seen: dict[FoundFile, float] = {}
        self._due: dict[FoundFile, float] = {}

    def settled(self, found: Iterable[FoundFile], now: float) -> list[FoundFile]:
        """Of the files that are there `now`, those that have stood still and wait to be analysed."""
        self._now = now
        self._first_seen = {file: self._first_seen.get(file, now) for file in found}
        self._due = {file: self._due.get(file, now + self._settle_s) for file in self._first_seen}
        ready = [file for file, due in self._due.items() if due <= now][:BATCH_FILES]
        sizes = accumulate((file.size_bytes for file in ready), initial=0)
        ready = [file for file, before in zip(ready, sizes, strict=False) if before < BATCH_BYTES]
        self._due |= dict.fromkeys(ready, float("inf"))
        return ready

    def is_premature(self, file: FoundFile, row: FileRow) -> bool:
        """Whether to discard this outcome and wait. Notes when a file that failed is next tried."""
        patient_until = self._first_seen.get(file, -float("inf")) + self._settle_s * PATIENCE
        if row.status != "ok" and self._now < patient_until:
            self._due[file] = patient_until
            return True
        if row.status == "skipped":
            self._due[file] = self._now + RETRY_EVERY_S
        return False
