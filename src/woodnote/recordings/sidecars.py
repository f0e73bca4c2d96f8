"""What the files that a recorder writes beside its audio add: an offset, a serial number, a position."""

import os
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from woodnote.recordings.opening import open_bytes, read_at
from woodnote.recordings.positions import Position, song_meter_position
from woodnote.recordings.stamps import offset_or_none

MAX_SIDECAR_BYTES = 1 << 16

_AUDIOMOTH_NAME = re.compile(r"(?:[0-9A-F]{16}_)?(\d{8})_\d{6}T?\.\w+")
# The schedule's lines name a zone too, which need not be the clock's.
_CLOCK_ZONE = re.compile(r"^(?:Time zone|Device time) *:.{0,40}?(UTC(?:[+-][\d:]+)?)", re.MULTILINE)
_DEVICE = re.compile(r"^Device ID *: *([0-9A-F]{16})", re.MULTILINE)
_SAME_PLACE_DEGREES = 0.01


class Config(NamedTuple):
    offset_s: int | None = None
    recorder: str | None = None


def audiomoth_config(path: Path) -> Config:
    """From the CONFIG.TXT of a file named as an AudioMoth names it, beside it or above its daily folder."""
    named = _AUDIOMOTH_NAME.fullmatch(path.name)
    if not named:
        return Config()
    folder = path.parent.parent if path.parent.name == named[1] else path.parent
    text = _ends(folder / "CONFIG.TXT")
    zone, device = _CLOCK_ZONE.search(text), _DEVICE.search(text)
    return Config(offset_or_none(zone[1]) if zone else None, device[1] if device else None)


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
