"""The unit of work, and what its runners share. Whatever goes wrong with a file becomes that file's row."""

from collections.abc import Callable, Generator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from woodnote.analysis.interface import Analyzer
from woodnote.analysis.recording import analyze_recording
from woodnote.analysis.rows import FileRow, RecordingRows, file_id
from woodnote.analysis.settings import Settings
from woodnote.recordings.discovery import FoundFile
from woodnote.recordings.opening import open_bytes

# Each file with its estimated seconds of audio, in the order in which to start them.
Jobs = Mapping[FoundFile, float]
# Each file with its rows, or with None if a worker died while it may have held that file.
Attempts = Generator[tuple[FoundFile, RecordingRows | None], None, None]

# Opening a file and storing its row take about as long as this much audio.
FILE_OVERHEAD_S = 5.0
WAIT_S = 0.25


class Work(Protocol):
    """The unit of work with its settings and analyzers bound. It is pickled for workers."""

    def __call__(
        self, found: FoundFile, /, *, on_progress: Callable[[float], None] | None
    ) -> RecordingRows: ...


@dataclass(frozen=True)
class Listener:
    """`advanced` hears of seconds done within a file; `waiting` is called at least every WAIT_S of idling."""

    advanced: Callable[[FoundFile, float], None]
    waiting: Callable[[], None]


def can_open(found: FoundFile) -> bool:
    with suppress(OSError), open_bytes(found.path):
        return True
    return False


_CHUNK_BYTES = 2**20


def analyze_guarded(
    found: FoundFile,
    *,
    settings: Settings,
    analyzers: Mapping[str, Analyzer],
    on_progress: Callable[[float], None] | None,
) -> RecordingRows:
    try:
        rows = analyze_recording(found, settings, analyzers, on_progress)
    except Exception as error:  # a fault of ours or a library's, or too little memory
        return skipped_rows(
            found,
            f"The analysis failed unexpectedly ({type(error).__name__}: {error}). The next run tries again; "
            "if it fails again, please report it.",
        )
    if rows.file.status == "partial" and not _can_read_through(found):
        # Stored as partial, it would never be read again.
        return skipped_rows(found, "Its drive did not deliver all of it. Check the drive, and try again.")
    return rows


def skipped_rows(found: FoundFile, problem: str) -> RecordingRows:
    """Made without opening the file, which may be what went wrong."""
    row = FileRow(
        file_id=file_id(found.input_folder, found.file),
        file=found.file,
        input_folder=found.input_folder,
        size_bytes=found.size_bytes,
        modified_ns=found.modified_ns,
        status="skipped",
        problem=problem,
    )
    return RecordingRows(row)


def _can_read_through(found: FoundFile) -> bool:
    """To a decoder, a drive that fails can look just like a file that ends early."""
    try:
        with open_bytes(found.path) as file:
            return sum(map(len, iter(lambda: file.read(_CHUNK_BYTES), b""))) >= found.size_bytes
    except OSError:
        return False
