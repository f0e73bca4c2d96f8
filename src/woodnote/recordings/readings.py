"""The gain, battery and temperature that a recorder notes in a file's header."""

import re
from typing import NamedTuple

from woodnote.recordings.tags import Tags

_NUMBER = r"(?<![\d.])(-?\d{1,3}(?:\.\d+)?)(?!\.?\d)"
_AUDIOMOTH_GAINS = ("low", "low-medium", "medium", "medium-high", "high")
_GAIN_BY_NAME = re.compile(rf"\bat ({'|'.join(_AUDIOMOTH_GAINS)}) gain")
_GAIN_BY_STEP = re.compile(r"(?: at gain setting|\d GAIN) ([0-4])\b")
_GAIN_IN_JSON = re.compile(rf'gain["”] ?: ?["“]?{_NUMBER}')
_MAX_GAINS = 8


class Readings(NamedTuple):
    """`gain` is text, as makers share no scale. A recorder with a gain for each channel gives them all."""

    gain: str | None = None
    battery_v: float | None = None
    temperature_c: float | None = None


def read_readings(tags: Tags) -> Readings:
    fields, comment = tags.fields, tags.comment
    # "Less than 2.5V" is no reading. The comment comes first because GUANO writes that bound as a number.
    battery = (
        _first(rf"battery (?:state )?was {_NUMBER}V", comment)
        if " battery " in comment
        else _first(_NUMBER, fields.get("oad|battery voltage", ""))
    )
    temperatures = (
        _first(_NUMBER, fields.get("temperature int", "")),
        _first(rf"temperature was {_NUMBER}C", comment),
        _first(rf"{_NUMBER} ?C", tags.wamd.get("temperature", "")),
    )
    return Readings(
        gain=_gain(tags),
        battery_v=battery or _first(rf"{_NUMBER} ?V", fields.get("batterylevel", "")),
        temperature_c=next((value for value in temperatures if value is not None), None),
    )


def _gain(tags: Tags) -> str | None:
    fields = tags.fields
    if named := _GAIN_BY_NAME.search(tags.comment):
        return named[1]
    if step := _GAIN_BY_STEP.search(f"{tags.comment}\n{fields.get('oad|recording settings', '')}"):
        return _AUDIOMOTH_GAINS[int(step[1])]
    by_channel = " ".join(value for key, value in sorted(fields.items()) if key.startswith("channelgain"))
    for wording, numbers in (
        ("{:g} dB", _GAIN_IN_JSON.findall(fields.get("wa|song meter|audio settings", ""))),
        ("{:g} dB", re.findall(_NUMBER, by_channel)),
        ("sensitivity {:g} dBFS", re.findall(_NUMBER, tags.wamd.get("sensitivity", ""))),
    ):
        if values := [wording.format(float(number)) for number in numbers[:_MAX_GAINS]]:
            return " / ".join(values) if len(set(values)) > 1 else values[0]
    return None


def _first(pattern: str, text: str) -> float | None:
    found = re.search(pattern, text)
    return float(found[1]) if found else None
