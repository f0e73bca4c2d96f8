"""What the files that a recorder writes beside its audio add: an offset, a serial number, a position."""

import os
import re
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from woodnote.errors import RecordingError
from woodnote.recordings.audio import open_audio
from woodnote.recordings.names import AUDIOMOTH_NAME
from woodnote.recordings.notation import Position, offset_or_none, song_meter_position
from woodnote.recordings.opening import open_bytes, read_at

MAX_SIDECAR_BYTES = 1 << 16

# The schedule's lines name a zone too, which need not be the clock's.
_CLOCK_ZONE = re.compile(r"^(?:Time zone|Device time) *:.{0,40}?(UTC(?:[+-][\d:]+)?)", re.MULTILINE)
_DEVICE = re.compile(r"^Device ID *: *([0-9A-F]{16})", re.MULTILINE)
_SAMPLE_RATE = re.compile(r"^Sample rate \(Hz\) *: *(\d{1,7})", re.MULTILINE)
_SAME_PLACE_DEGREES = 0.01


class Config(NamedTuple):
    offset_s: int | None
    recorder: str | None


def audiomoth_config(path: Path) -> Config | None:
    """From the CONFIG.TXT beside a file or above its daily folder, if that AudioMoth can have recorded it."""
    named = AUDIOMOTH_NAME.fullmatch(path.name)
    if not named:
        return None
    folder = path.parent.parent if path.parent.name == named["day"] else path.parent
    text = _ends(folder / "CONFIG.TXT") or _ends(folder / "config.txt")
    zone, device, rate = (pattern.search(text) for pattern in (_CLOCK_ZONE, _DEVICE, _SAMPLE_RATE))
    # The id in a name is the device's or the deployment's, and the side-car lists both.
    if not zone or (named["id"] or "") not in text:
        return None
    # An empty or broken file has no format that could speak against it.
    with suppress(RecordingError), open_audio(path) as stream:
        if stream.channels > 1 or (rate and int(rate[1]) != stream.sample_rate):
            return None
    return Config(offset_or_none(zone[1]), device[1] if device else None)


def song_meter_summary_position(path: Path, prefix: str | None) -> Position | None:
    """From the summary beside a Song Meter's `Data` folder, unless the recorder moved while writing it."""
    if prefix is None or path.parent.name.lower() != "data":
        return None
    for ending in ("_A_Summary.txt", "_B_Summary.txt", "_Summary.txt"):
        if text := _ends(path.parent.parent / (prefix + ending)):
            return _one_position(text)
    return None


@lru_cache(maxsize=8)
def _one_position(summary: str) -> Position | None:
    places = [song_meter_position(",".join(line.split(",")[2:6])) for line in summary.splitlines()]
    known = [place for place in places if place]
    moved = any(max(axis) - min(axis) > _SAME_PLACE_DEGREES for axis in zip(*known, strict=True))
    return known[-1] if known and not moved else None


def _ends(path: Path) -> str:
    """The text of a side-car, or its first and last lines if it is long. Empty if it cannot be read."""
    try:
        with open_bytes(path) as file:
            size, half = file.seek(0, os.SEEK_END), MAX_SIDECAR_BYTES // 2
            if size <= MAX_SIDECAR_BYTES:
                return read_at(file, 0, size).decode("latin-1")
            first, last = read_at(file, 0, half), read_at(file, size - half, half)
            return (first[: first.rfind(b"\n")] + last[last.find(b"\n") :]).decode("latin-1")
    except (OSError, ValueError):  # ValueError: a prefix that no file name can hold
        return ""
