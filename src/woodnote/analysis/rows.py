"""The rows of one recording. They are plain NumPy columns, so that workers never import polars."""

import base64
import hashlib
import os
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from numpy.typing import NDArray

from woodnote.columns import Column, Table
from woodnote.recordings.fingerprints import Sketch

Status = Literal["ok", "partial", "skipped"]
# Columns of one length. A missing number is NaN; text is an object array in which None is missing.
Columns = dict[str, NDArray[Any]]


def file_id(input_folder: Path | str, file: str, card: int = 1) -> str:
    """Twelve characters that name one file of one input folder, and join the three tables."""
    place = f"{input_folder}\0{file}" + (f"\0{card}" if card > 1 else "")
    digest = hashlib.blake2b(os.fsencode(place), digest_size=10).digest()
    return base64.b32encode(digest)[:12].decode("ascii").lower()


@dataclass(frozen=True, kw_only=True)
class FileRow:
    """One file that was found. `problem` also states the limits of a file whose status is ok."""

    file_id: Annotated[str, "Joins the tables"]
    file: Annotated[str, "The path below the input folder"]
    input_folder: Annotated[str, "Where the file was last seen"]
    recording_id: Annotated[str | None, "Names the recording wherever it lies"] = None
    size_bytes: Annotated[int, "The file's size", "bytes"]
    modified_ns: Annotated[int, "The file's time, since 1970", "ns"]
    start_clock: Annotated[datetime | None, "The start as the recorder wrote it"] = None
    clock_offset_s: Annotated[int | None, "The recorder's clock minus UTC", "s", "int32"] = None
    time_source: Annotated[str | None, "Where the start was read"] = None
    clock_problem: Annotated[str | None, "An unset clock, or sources that disagree"] = None
    recorder: Annotated[str | None, "The recorder's serial number or name"] = None
    latitude: Annotated[float | None, "From the file", "degrees north"] = None
    longitude: Annotated[float | None, "From the file", "degrees east"] = None
    gain: Annotated[str | None, "The recorder's gain, as its maker names it"] = None
    battery_v: Annotated[float | None, "The recorder's battery", "V"] = None
    temperature_c: Annotated[float | None, "Inside the recorder", "degrees Celsius"] = None
    duration_s: Annotated[float | None, "Elapsed time, unrecorded gaps included", "s"] = None
    recorded_s: Annotated[float | None, "The length of its audio", "s"] = None
    sample_rate: Annotated[int | None, "The file's own rate", "Hz"] = None
    channels: Annotated[int | None, "How many it has"] = None
    channel: Annotated[int | None, "The one analysed, counted from 1"] = None
    audio_checksum: Annotated[int | None, "Equal for the same samples in any lossless format"] = None
    status: Annotated[Status, "ok, partial or skipped", "", "string"]
    problem: Annotated[str | None, "Why it is partial or skipped, and any limit of its analysis"] = None
    flags: Annotated[str | None, "Faults of its audio, joined by semicolons"] = None
    card: Annotated[
        int | None, "1, and one more for each card that brought other recordings to its paths"
    ] = 1
    edit_of: Annotated[str | None, "The recording_id of a trimmed, lossy or louder form of it"] = None
    bytes_id: Annotated[str | None, "A hash that recognises the file without decoding it"] = None
    sketch: Annotated[str | None, "A fingerprint that recognises its sound after an edit"] = None


def _column(name: str, hint: Any) -> Column:
    """From an annotation of FileRow: its meaning, and then its unit and stored type where it gives them."""
    kind, *notes = get_args(hint)
    meaning, unit, stored = (*notes, "", "")[:3]
    usual = {str: "string", int: "int64", float: "float64", bool: "bool", datetime: "timestamp"}
    return Column(name, stored or usual[(get_args(kind) or [kind])[0]], meaning, unit)


FILES_TABLE = Table("files", "Woodnote", tuple(_column(*field) for field in FileRow.__annotations__.items()))


@dataclass(frozen=True)
class RecordingRows:
    """All that one recording adds to the results. Each table's columns leave out `file_id` and `file`."""

    file: FileRow
    tables: dict[str, Columns] = field(default_factory=dict)
    sketch: Sketch = field(default_factory=Sketch)
