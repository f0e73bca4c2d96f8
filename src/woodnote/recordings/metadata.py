"""A recording's start, recorder and position, from its header, its name and the files beside it.

A file's modification time is never used: it may mark the start, the end or a copy.
"""

import re
from dataclasses import dataclass
from datetime import datetime

from woodnote.recordings import names
from woodnote.recordings.discovery import FoundFile
from woodnote.recordings.notation import Stamp, signed_position, song_meter_position, stamp, written_stamp
from woodnote.recordings.opening import open_bytes
from woodnote.recordings.readings import read_readings
from woodnote.recordings.sidecars import audiomoth_config, song_meter_summary_position
from woodnote.recordings.tags import Tags, read_tags
from woodnote.tables.values import format_offset

NO_SOURCE = "none"
NAME_AND_CONFIG = "name and CONFIG.TXT"
UNSET_CLOCK = "The recorder's clock looks unset"

_COMMENT = "AudioMoth comment"
# The wording after the time changes with nearly every firmware, so nothing depends on it.
_RECORDED_AT = re.compile(
    r"Recorded at (\d\d):(\d\d):(\d\d)(?:\.(\d+))? (\d\d)/(\d\d)/(\d{4})(?: \(([^)]{0,12})\))?", re.ASCII
)
_AUDIOMOTH_SERIAL = re.compile(r"AudioMoth ([0-9A-F]{16})")
_DEPLOYMENT = re.compile(r"during deployment ([0-9A-F]{16})")
_SINCE_FIRMWARE_1_4 = re.compile(r"(?:low|medium|high) gain")
# A header with any of these, yet no offset from UTC, is not an AudioMoth's.
_MAKER_FIELDS = {"timestamp", "make", "model", "serial", "sensoruid", "recordingstart"}
_AGREEING_S = 10  # a BAR-LT opens its file some seconds before it writes the header
_HOUR_S, _DAY_S = 3600, 86400


@dataclass(frozen=True, slots=True)
class Metadata:
    """`start_clock` is naive, as the recorder's clock showed it; `utc_offset_s` is that clock's."""

    start_clock: datetime | None = None
    utc_offset_s: int | None = None
    time_source: str = NO_SOURCE
    clock_problem: str | None = None
    recorder: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    gain: str | None = None
    battery_v: float | None = None
    temperature_c: float | None = None


def read_metadata(found: FoundFile) -> Metadata:
    """Never raises for a bad file, whose name may still tell its start."""
    path = found.path
    try:
        with open_bytes(path) as file:
            tags = read_tags(file)
    except OSError:
        tags = Tags()
    name = names.read_name(found.file.rpartition("/")[2])
    start, problem = _choose_start([*_embedded_stamps(tags), *filter(None, [name.start])], tags.comment)
    recorder = _embedded_recorder(tags) or name.recorder or tags.fields.get("model", "")[:100] or None
    other_maker = tags.fields.keys() & _MAKER_FIELDS or tags.wamd or tags.bext_start.strip()
    if start and start.offset_s is None and not other_maker and (config := audiomoth_config(path)):
        start, recorder = Stamp(start.clock, config.offset_s, NAME_AND_CONFIG), recorder or config.recorder
    position = (
        signed_position(tags.fields.get("loc position") or tags.fields.get("sensorlocation", ""))
        or song_meter_position(tags.wamd.get("position") or tags.wamd.get("last position", ""))
        or name.position
        or song_meter_summary_position(path, name.recorder)
    )
    return Metadata(
        start_clock=start.clock if start else None,
        utc_offset_s=start.offset_s if start else None,
        time_source=start.source if start else NO_SOURCE,
        clock_problem=problem,
        recorder=recorder,
        latitude=position.latitude if position else None,
        longitude=position.longitude if position else None,
        **read_readings(tags)._asdict(),
    )


def _embedded_stamps(tags: Tags) -> list[Stamp]:
    """The start times in a header, the most trusted first."""
    stamps = [
        written_stamp("GUANO", tags.fields.get("timestamp", "")),
        written_stamp("wamd", tags.wamd.get("start", "")),
        _comment_stamp(tags.comment),
        written_stamp("FLAC comment", tags.fields.get("recordingstart", "")),
        written_stamp("bext", tags.bext_start),
    ]
    return [stamp for stamp in stamps if stamp]


def _comment_stamp(comment: str) -> Stamp | None:
    found = _RECORDED_AT.search(comment)
    if not found:
        return None
    hour, minute, second, fraction, day, month, year, zone = found.groups()
    # Firmware 1.0 names no zone, and knew only UTC.
    return stamp(_COMMENT, (year, month, day, hour, minute, second), fraction, zone or "UTC")


def _embedded_recorder(tags: Tags) -> str | None:
    audiomoth = _AUDIOMOTH_SERIAL.search(tags.comment) or _DEPLOYMENT.search(tags.comment)
    serial = tags.fields.get("serial") or tags.wamd.get("serial") or tags.fields.get("sensoruid")
    return serial[:100] if serial else audiomoth[1] if audiomoth else None


def _choose_start(stamps: list[Stamp], wording: str) -> tuple[Stamp | None, str | None]:
    """The start to use, and what is wrong with the clock, if anything."""
    if not stamps:
        return None, None
    chosen = next((stamp for stamp in stamps if not _looks_unset(stamp)), stamps[0])
    if _name_corrects_comment(stamps[-1], chosen, wording):
        chosen = stamps[-1]._replace(offset_s=chosen.offset_s)
    agreeing = [stamp for stamp in stamps if abs(stamp.ahead_of_s(chosen)) <= _AGREEING_S]
    if chosen.offset_s is None:
        chosen = chosen._replace(
            offset_s=next((s.offset_s for s in agreeing if s.offset_s is not None), None)
        )
    if _looks_unset(chosen):
        return chosen, (
            f"{UNSET_CLOCK} ({chosen.clock:%Y-%m-%d}), so the file stays out of time plots. If you know the "
            "true time, give a clock correction in the sites table."
        )
    other = next((stamp for stamp in stamps if stamp not in agreeing), None)
    if other is None:
        return chosen, None
    return chosen, (
        f"The times disagree: the {chosen.source} says {_shown(chosen)}, which is used, and the "
        f"{other.source} says {_shown(other)}."
    )


def _name_corrects_comment(name: Stamp, comment: Stamp, wording: str) -> bool:
    """Firmware 1.2.2 miscalculates its comment, and a piece cut from a file keeps that of the whole.

    A name that differs by the clock's offset or by whole hours was more likely rewritten in another zone.
    """
    if (name.source, comment.source) != (names.SOURCE, _COMMENT) or name.offset_s is not None:
        return False
    ahead_s = name.ahead_of_s(comment)
    if ahead_s < 0 and _SINCE_FIRMWARE_1_4.search(wording):
        return False
    other_zone = ahead_s % _HOUR_S == 0 or -ahead_s == comment.offset_s
    return _AGREEING_S < abs(ahead_s) < _DAY_S and not other_zone


def _looks_unset(start: Stamp) -> bool:
    """An unset clock runs on from New Year 1970, 1980, 2000 or 2010. There were recorders in 2010, though."""
    year, month = start.clock.year, start.clock.month
    before_audiomoth = start.source == _COMMENT and year < 2016
    return year <= 2000 or (year, month) == (2010, 1) or before_audiomoth


def _shown(start: Stamp) -> str:
    offset = "" if start.offset_s is None else f" {format_offset(start.offset_s)}"
    return f"{start.clock:%Y-%m-%d %H:%M:%S}{offset}"
