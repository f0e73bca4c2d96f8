"""The rows of one recording. They are plain NumPy columns, so that workers never import polars."""

import base64
import hashlib
import os
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from numpy.typing import NDArray

Status = Literal["ok", "partial", "skipped"]
# Columns of one length. A missing number is NaN; text is an object array in which None is missing.
Columns = dict[str, NDArray[Any]]


def file_id(input_folder: Path | str, file: str) -> str:
    """Twelve characters that name one file of one input folder, and join the three tables."""
    digest = hashlib.blake2b(os.fsencode(f"{input_folder}\0{file}"), digest_size=10).digest()
    return base64.b32encode(digest)[:12].decode("ascii").lower()


@dataclass(frozen=True, kw_only=True)
class FileRow:
    """One file that was found. `problem` also states the limits of a file whose status is ok."""

    file_id: str
    file: str
    input_folder: str
    recording_id: str | None = None
    size_bytes: int
    modified_ns: int
    start_clock: datetime | None = None
    clock_offset_s: int | None = None
    time_source: str | None = None
    clock_problem: str | None = None
    recorder: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    duration_s: float | None = None
    recorded_s: float | None = None
    sample_rate: int | None = None
    channels: int | None = None
    channel: int | None = None
    audio_checksum: int | None = None
    status: Status
    problem: str | None = None
    flags: str | None = None


@dataclass(frozen=True)
class RecordingRows:
    """All that one recording adds to the results. The columns leave out `file_id` and `file`."""

    file: FileRow
    windows: Columns = field(default_factory=dict)
    indices: Columns = field(default_factory=dict)
