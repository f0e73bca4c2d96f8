"""Start times and positions as recorders write them, in names, headers and side-cars alike."""

import re
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple

from woodnote.tables.values import parse_offset

_WRITTEN = re.compile(
    r"(\d{4})\D?(\d\d)\D?(\d\d)[T _](\d\d)\D?(\d\d)\D?(\d\d)(?:[.,](\d+))? ?(Z|[+-]\d{1,2}(?::?\d\d)?)?",
    re.ASCII,
)
_SIGNED = re.compile(r"(?<![\d.])([+-]?\d{1,2}\.\d+)(?:[ ,]{1,3}|(?=[+-]))([+-]?\d{1,3}\.\d+)", re.ASCII)
# Whole degrees are a position only in a field of their own, and never within a name.
_BARE_PAIR = re.compile(r"([+-]?\d{1,2}(?:\.\d+)?) +([+-]?\d{1,3}(?:\.\d+)?)", re.ASCII)
_WITH_HEMISPHERES = re.compile(
    r"(?<![\d.])(\d{1,2}\.\d+) ?, ?([NS]) ?, {0,3}-?(\d{1,3}\.\d+) ?, ?([EW])\b", re.ASCII | re.IGNORECASE
)
_EITHER_PAIR = re.compile(
    rf"(?: ?\[)?(?:{_WITH_HEMISPHERES.pattern}|{_SIGNED.pattern})\]?", re.ASCII | re.IGNORECASE
)


class Stamp(NamedTuple):
    clock: datetime  # naive, as the recorder's clock showed it
    offset_s: int | None
    source: str

    def ahead_of_s(self, other: "Stamp") -> float:
        """How much later this is: as instants where both have an offset, otherwise as written."""
        ahead_s = (self.clock - other.clock).total_seconds()
        if self.offset_s is None or other.offset_s is None:
            return ahead_s
        return ahead_s - self.offset_s + other.offset_s


def stamp(
    source: str, fields: tuple[str, ...], fraction: str | None = None, offset: str | None = None
) -> Stamp | None:
    """From the digits of year to second, or None if there is no such time. A bad offset loses only itself."""
    year, month, day, hour, minute, second = map(int, fields)
    try:
        clock = datetime(year, month, day, hour, minute, second)
    except ValueError:
        return None
    if not 1900 <= year <= 2200:
        return None
    clock += timedelta(microseconds=int((fraction or "")[:6].ljust(6, "0")))
    return Stamp(clock, offset_or_none(offset or ""), source)


def offset_or_none(text: str) -> int | None:
    try:
        return parse_offset(text) if text else None
    except ValueError:
        return None


def written_stamp(source: str, text: str) -> Stamp | None:
    """From ISO 8601 or one of the recorders' departures from it, such as `2020-10-17 13:05:00+1:00`."""
    found = _WRITTEN.match(text.strip())
    return stamp(source, found.groups()[:6], found[7], found[8]) if found else None


class Position(NamedTuple):
    latitude: float
    longitude: float


def signed_position(text: str) -> Position | None:
    """From `52.1461 4.4747` or `+44.72053-062.80072`."""
    found = _SIGNED.search(text) or _BARE_PAIR.fullmatch(text)
    return _on_earth(float(found[1]), float(found[2])) if found else None


def song_meter_position(text: str) -> Position | None:
    """From `WGS84,42.1,N,71.4,W`, or the same with signs."""
    found = _WITH_HEMISPHERES.search(text)
    if not found:
        return signed_position(text)
    latitude, longitude = float(found[1]), float(found[3])
    return _on_earth(
        -latitude if found[2] in "Ss" else latitude, -longitude if found[4] in "Ww" else longitude
    )


def without_positions(text: str, replace: Callable[[re.Match[str]], str]) -> str:
    """The text with each pair of coordinates replaced, together with its brackets."""
    return _EITHER_PAIR.sub(replace, text)


def _on_earth(latitude: float, longitude: float) -> Position | None:
    unset = latitude == longitude == 0
    return None if unset or abs(latitude) > 90 or abs(longitude) > 180 else Position(latitude, longitude)
