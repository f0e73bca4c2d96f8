"""Positions as recorders write them."""

import re
from typing import NamedTuple

_SIGNED = re.compile(r"(?<![\d.])([+-]?\d{1,2}\.\d+)(?:[ ,]{1,3}|(?=[+-]))([+-]?\d{1,3}\.\d+)", re.ASCII)
# Whole degrees are a position only in a field of their own, and never within a name.
_BARE_PAIR = re.compile(r"([+-]?\d{1,2}(?:\.\d+)?) +([+-]?\d{1,3}(?:\.\d+)?)", re.ASCII)
_WITH_HEMISPHERES = re.compile(
    r"(?<![\d.])(\d{1,2}\.\d+) ?, ?([NS]) ?, {0,3}-?(\d{1,3}\.\d+) ?, ?([EW])\b", re.ASCII | re.IGNORECASE
)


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


def _on_earth(latitude: float, longitude: float) -> Position | None:
    unset = latitude == longitude == 0
    return None if unset or abs(latitude) > 90 or abs(longitude) > 180 else Position(latitude, longitude)
