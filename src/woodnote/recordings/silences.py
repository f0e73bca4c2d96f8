"""The table that `redact` leaves above its copies, which tells its silences from a recorder's faults."""

import csv
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from operator import itemgetter
from pathlib import Path
from typing import TypeVar

from woodnote.recordings.discovery import storable

TABLE = "silenced.csv"

# Elapsed seconds from a recording's start.
Spans = list[tuple[float, float]]
# The same in frames or bytes, in order and without overlaps.
Ranges = list[tuple[int, int]]
Time = TypeVar("Time", int, float)


def in_frames(spans: Spans, rate_hz: int) -> Ranges:
    ranges: Ranges = []
    for start_s, end_s in sorted(spans):
        start, stop = round(start_s * rate_hz), round(end_s * rate_hz)
        if ranges and start <= ranges[-1][1]:
            start, stop = ranges[-1][0], max(stop, ranges.pop()[1])
        ranges.append((start, stop))
    return ranges


def inside(ranges: list[tuple[Time, Time]], start: Time, stop: Time) -> Iterator[tuple[Time, Time]]:
    """The parts of `start` to `stop` that lie in one of the ranges."""
    for index in range(bisect_right(ranges, start, key=itemgetter(1)), len(ranges)):
        first, last = ranges[index]
        if first >= stop:
            return
        yield max(first, start), min(last, stop)


def outside(ranges: Ranges, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """The parts of `start` to `stop` that lie in none of the ranges."""
    for first, last in (*inside(ranges, start, stop), (stop, stop)):
        if start < first:
            yield start, first
        start = last


def silenced_spans(path: Path) -> Spans:
    """What the nearest table above this file says was silenced in it."""
    for folder in path.parents:
        try:
            status = (folder / TABLE).stat()
        except OSError:
            continue
        spans = _read(folder / TABLE, status.st_size, status.st_mtime_ns)
        name = storable(path.relative_to(folder).as_posix())
        # A name that a spreadsheet would take for a formula is written after an apostrophe.
        return spans.get(name) or spans.get(f"'{name}", [])
    return []


@lru_cache(maxsize=2)
def _read(table: Path, _size: int, _modified_ns: int) -> dict[str, Spans]:
    spans: dict[str, Spans] = defaultdict(list)
    try:
        with table.open(encoding="utf-8-sig", newline="") as text:
            for row in csv.DictReader(text):
                start_s, end_s = float(row["start_s"]), float(row["end_s"])
                if 0 <= start_s < end_s < math.inf:
                    spans[row["file"]].append((start_s, end_s))
    except (OSError, ValueError, TypeError, KeyError, csv.Error):  # Silence is then flagged like any other.
        return {}
    return dict(spans)
