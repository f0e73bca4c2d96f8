"""The unit of work as runs call it: whatever goes wrong with one file becomes that file's row."""

from collections.abc import Callable

from woodnote.analysis.recording import analyze_recording
from woodnote.model.model import Model
from woodnote.recordings.discovery import FoundFile
from woodnote.recordings.opening import open_bytes
from woodnote.results.schema import FileRow, RecordingRows, file_id
from woodnote.results.settings import Settings

_CHUNK_BYTES = 2**20


def analyze_guarded(
    found: FoundFile, *, settings: Settings, model: Model, on_progress: Callable[[float], None] | None
) -> RecordingRows:
    try:
        rows = analyze_recording(found, settings, model, on_progress)
    except Exception as error:  # a fault of ours or a library's, or too little memory
        return skipped_rows(
            found,
            f"The analysis failed unexpectedly ({type(error).__name__}: {error}). The next run tries again; "
            "if it fails again, please report it.",
        )
    if rows.file.status == "partial" and not _can_read_through(found):
        # Stored as partial, it would never be read again.
        return skipped_rows(
            found, "Its drive did not deliver all of it. Check the drive, and run the command again."
        )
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
