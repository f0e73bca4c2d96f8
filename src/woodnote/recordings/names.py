"""What a recording's file name says: its start, its recorder and its position."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple

from woodnote.recordings.notation import Position, Stamp, signed_position, stamp

SOURCE = "name"
# Four digits make a recorder's name its own. A prefix such as `rec` or `SwiftOne` is shared by many.
SERIAL = r"(?:\d\D*){4}"

_DATE_AND_TIME = re.compile(
    r"""(\d{4}) [-_.]? (\d\d) [-_.]? (\d\d|\ \d)   # BAR-LT 3.08 writes a space for the day's zero
        (?:_T|[-_T$\ ])? (\d\d) [-_.:h]? (\d\d) [-_.:m]? (\d\d) (?!\d)
        (?: \.(\d{1,9}) | _(\d{3})(?![\dA-Za-z]) )?
        (?: [_\ ]?[(\[]? (Z(?![A-Za-z]) | [+-]\d\d:?(?:00|30|45)(?![\d.]) | UTC(?:[+-][\d:]{1,5})?) )?""",
    re.VERBOSE | re.ASCII,
)
# BirdNET-Pi's colons become other signs on Windows. A clip's name begins with a species, not a recorder.
_BIRDNET_PI = re.compile(r"(\d{4})-(\d\d)-(\d\d)-birdnet-(?:(RTSP_\d+)-)?(\d\d)\D?(\d\d)\D?(\d\d)", re.ASCII)
# BirdNET-Go's clips begin with a species and a score, and their Z follows local time.
_BIRDNET_GO = re.compile(r"_\d{1,3}p_(\d{4})(\d\d)(\d\d)T(\d\d)(\d\d)(\d\d)Z", re.ASCII)
_SOUNDTRAP = re.compile(r"(?<!\d)(\d{3,10})\.(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)(?!\d)", re.ASCII)
_HANDHELD = re.compile(r"(?<![\dA-Za-z])(\d\d)(\d\d)(\d\d)[-_](\d\d)(\d\d)(\d\d)(?!\d)", re.ASCII)
_HEXADECIMAL = re.compile(r"[0-9A-F]{8}")
# From the first AudioMoths to well after firmware 1.2 ended such names. Dates and counters fall outside.
_HEXADECIMAL_YEARS = range(2016, 2026)
AUDIOMOTH_NAME = re.compile(r"(?:(?P<id>[0-9A-F]{16})_)?(?P<day>\d{8})_\d{6}T?\.\w+")
_COPY_OR_CHANNELS = re.compile(r"^Copy of |(?:_0\+1|__[01]|(?:^|_)S)$")


class NameFacts(NamedTuple):
    start: Stamp | None = None
    recorder: str | None = None
    position: Position | None = None


def read_name(name: str) -> NameFacts:
    stem = name.rpartition(".")[0] or name
    if found := _BIRDNET_PI.search(stem):
        return NameFacts(stamp(SOURCE, found.group(1, 2, 3, 5, 6, 7)), found[4])
    if found := _BIRDNET_GO.search(stem):
        return NameFacts(stamp(SOURCE, found.groups()))
    found = _SOUNDTRAP.search(stem)
    if found and (start := stamp(SOURCE, ("20" + found[2], *found.groups()[2:]))):
        return NameFacts(start, found[1])
    for digits in re.finditer(r"\d{4,}", stem):  # a serial number may look like the start of a date
        found = _DATE_AND_TIME.match(stem, digits.start())
        if found and (start := stamp(SOURCE, found.groups()[:6], found[7] or found[8], found[9])):
            prefix = _COPY_OR_CHANNELS.sub("", stem[: found.start()].strip("_- ")).strip("_- ")
            return NameFacts(start, prefix or None, signed_position(stem[found.end() :]))
    if handheld := _HANDHELD.search(stem):
        return NameFacts(stamp(SOURCE, ("20" + handheld[1], *handheld.groups()[1:])))
    return NameFacts(_hexadecimal_start(stem))


def _hexadecimal_start(stem: str) -> Stamp | None:
    if not _HEXADECIMAL.fullmatch(stem):
        return None
    clock = datetime(1970, 1, 1) + timedelta(seconds=int(stem, 16))
    # Digits alone may be a counter; an AudioMoth that named such a file has the time in its header too.
    return Stamp(clock, 0, SOURCE) if clock.year in _HEXADECIMAL_YEARS and not stem.isdecimal() else None
