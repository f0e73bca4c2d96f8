"""The cells that only a sites table has: coordinates, clock offsets and clock corrections."""

import re
from contextlib import suppress
from typing import Literal

from woodnote.tables.values import parse_offset, plain, quoted

Axis = Literal["latitude", "longitude"]

_HEMISPHERES = {"latitude": "NS", "longitude": "EW"}
_LIMIT_DEGREES = {"latitude": 90, "longitude": 180}
_NUMBER = r"(\d+(?:[.,]\d+)?(?:E[+-]\d\d?)?)"
_MARKS = r"[ °˚'\"′″’‘”“´`:\u0301\u030a]"
_COORDINATE = re.compile(
    rf"([NSEW]?) ?([+-]?) ?{_NUMBER}(?:{_MARKS}+{_NUMBER})?(?:{_MARKS}+{_NUMBER})?{_MARKS}*([NSEW]?)",
    re.ASCII,
)
_CLOCK_SPAN = re.compile(r"(\d+):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?", re.ASCII)
_AMOUNT = re.compile(rf"{_NUMBER} ?([a-z]+) ?", re.ASCII)
_UNITS_S = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
}
_MAX_CORRECTION_S = 100 * 366 * 86400


def parse_coordinate(text: str, axis: Axis, *, heading: str = "") -> float:
    """Signed degrees from `-27.618` or `31°29′35.61″ N`. A heading may give the sign: `Lon (°W)`."""
    hemispheres = _HEMISPHERES[axis]
    found = _COORDINATE.fullmatch(plain(text[:80].replace("º", "°")).upper())
    wrong = f"{quoted(text)} is not a {axis} such as 31.4932 or 31°29′35.61″ {hemispheres[0]}"
    if not found:
        raise ValueError(wrong)
    before, sign, *typed, after = found.groups()
    parts = [float(part.replace(",", ".")) for part in typed if part]
    degrees = sum(part / 60**place for place, part in enumerate(parts))
    if any(part >= 60 for part in parts[1:]) or not all(part.is_integer() for part in parts[:-1]):
        raise ValueError(wrong)
    letter = before + after
    if (letter and letter not in list(hemispheres)) or degrees > _LIMIT_DEGREES[axis]:
        raise ValueError(f"{wrong} (are latitude and longitude swapped, or in metres?)")
    if sign == "-" and letter == hemispheres[0]:
        raise ValueError(f"{quoted(text)} has both a minus sign and {letter}, which contradict each other")
    by_heading = not (letter or sign) and re.search(rf"[(\[°_ ]{hemispheres[1]}[)\]]?$", heading.upper())
    return -degrees if sign == "-" or letter == hemispheres[1] or by_heading else degrees


def split_pair(text: str) -> dict[Axis, str]:
    """The halves of `31.49, 110.30` or `31°29′ N 110°18′ E`, as maps copy them into one cell."""
    for between in (";", ", ", r"(?<=[NS]),? ?(?=\d)", ",", " "):
        if len(halves := re.split(between, text)) == 2 and all(re.search(r"[.,°]", half) for half in halves):
            return {"latitude": halves[0], "longitude": halves[1]}
    raise ValueError(f"{quoted(text)} is not a latitude and a longitude such as 31.4932, 110.3021")


def parse_clock_offset(text: str, *, heading: str = "") -> int:
    """Seconds east of UTC. A bare number is in hours, unless the heading ends in another unit."""
    unit_s = _UNITS_S.get(_heading_unit(heading))
    if unit_s in (1, 60) and re.fullmatch(r"[+-]?\d{1,5}", plain(text)):
        with suppress(ValueError):
            return parse_offset(f"{int(plain(text)) * unit_s / 3600:g}")
        raise ValueError(f"{quoted(text)} is not an offset from UTC (is it a clock correction?)")
    return parse_offset(text)


def _heading_unit(heading: str) -> str:
    """The unit of time with which a heading ends, or nothing."""
    word: str = re.findall("[a-z]+", f"x {heading.lower()}")[-1]
    return word if word in _UNITS_S else ""


def parse_correction(text: str, *, heading: str = "") -> float:
    """Seconds from `-1:30`, `+0:02:15`, `90 s` or `1 d 2 h`. A bare number needs its unit in the heading."""
    typed = plain(text[:80]).lower()
    amount = typed.lstrip("+- ")
    if re.search(r"(?<![\d:])[1-9]\d{0,2}[.,]\d{3}(?!\d)", amount):
        raise ValueError(f"{quoted(text)} could hold thousands or decimals; write it like 1500 s or 1.5 s")
    if re.fullmatch(_NUMBER, amount):
        unit = _heading_unit(heading)
        if not unit and amount.strip("0.,"):
            raise ValueError(f"{quoted(text)} has no unit; write {typed} s, {typed} min or {typed} h")
        amount += unit or "s"
    if span := _CLOCK_SPAN.fullmatch(amount):
        amount = f"{span[1]}h{span[2]}m{span[3] or 0}s"
    parts = _AMOUNT.findall(amount)
    if parts and not _AMOUNT.sub("", amount) and all(unit in _UNITS_S for _, unit in parts):
        seconds = sum(float(number.replace(",", ".")) * _UNITS_S[unit] for number, unit in parts)
        if seconds <= _MAX_CORRECTION_S:
            return -seconds if typed.startswith("-") else seconds
    raise ValueError(f"{quoted(text)} is not a length of time such as -1:30, 90 s or 2 h")
