"""What weather stations call their columns, and the units and missing-value codes that they use."""

import re
from collections.abc import Sequence

from woodnote.tables.read import Expected, Table
from woodnote.tables.values import parse_numbers, plain


def _named(has: str, lacks: str = "$^") -> re.Pattern[str]:
    return re.compile(rf"^(?!.*(?:{lacks})).*(?:{has})", re.IGNORECASE)


_RAIN = r"(?<![a-z])rain|(?:ly|day|total|event)rain|pr[eé]cip|niederschlag|regen|pluie|lluvia|chuva|降水|雨量"
_NOT_A_DEPTH = r"flag|qual|prob|chance|type|form|hours|duration|dauer|cover|snow|max|high|battery|%"
_RATE = r"rate|intensi|/ ?h|per h"
_RUNNING = r"accum|cumul|daily|today|since|year|season|month|week|event|storm|24 ?h"
_NOT_THE_MEAN_WIND = (
    r"gust|max|min(?!ute)|hi(?:gh)?\b|peak|dir|chill|run|flag|qual|std|böe|rafale|racha|最大|极大"
)
RATE, RUNNING_TOTAL = _named(_RATE), _named(_RUNNING)
WIND = _named(
    r"wind[\W_]*(?:spe*d|vel|geschw|avg|av\b|mean)|(?:avg|average|mean)\W*wind|^ws(?![a-z])|\b(?:vent|viento)\b|风速",
    _NOT_THE_MEAN_WIND,
)
# The German and French weather services stamp these columns in UTC.
UTC_COLUMNS = ("MESS_DATUM", "AAAAMMJJHH")

_STAMPS = (
    "zeitstempel",
    "fecha y hora",
    "观测时间",
    "日期时间",
    "recorded at",
    "observed at",
    "dt iso",
    "valid",
)
_STATIONS = ("station name", "station", "station id", "stations id", "location", "站点")
# The depth of each reading is the best column of rain, then a running total, then a rate.
_RAIN_COLUMNS = (
    _named(_RAIN, f"{_NOT_A_DEPTH}|{_RATE}|{_RUNNING}"),
    *("prcp", "R1", "RR1", "RRR"),
    _named(_RAIN, f"{_NOT_A_DEPTH}|{_RATE}"),
    _named(_RAIN, _NOT_A_DEPTH),
)

EXPECTED: Expected = {
    "timestamp": (*UTC_COLUMNS, *_STAMPS, _named(r"^date[\W_]*(?:and\W*)?time|^time[\W_]*stamp")),
    "date": ("datum", "fecha", "日期", "yyyymmdd", _named(r"^(?:\w+[ _])?date(?![a-z])|^dateutc")),
    "time": ("uhrzeit", "zeit", "heure", "hora", "时间", _named(r"^(?:\w+[ _])?time(?![a-z])", "zone")),
    "year": ("yyyy", "年"),
    "month": ("月",),
    "day": ("日",),
    "hour": ("hh", "hr", "时"),
    "minute": (),
    "utc offset": ("time zone", "tz"),
    "site": ("site name", "site id", *_STATIONS),
    "rain": ("rainfall", "precipitation", *_RAIN_COLUMNS),
    "wind speed": (WIND, "wspd", "ff", _named(r"^wind(?![a-z])", _NOT_THE_MEAN_WIND)),
}

# Each unit's spellings, and its size in mm or in m/s.
_RAIN_UNITS = {r"mm|millimet\w+|l/m²?2?|毫米": 1.0, r"cm": 10.0, r"in|inch|inches": 25.4}
_WIND_UNITS = {
    r"km[/_ ]?h|km/hr|kph": 1 / 3.6,
    r"mph|mp/h|mi/h": 0.44704,
    r"kn|kts?|knots?": 1852 / 3600,
    r"m[/_ ]?s|m/sec|mps|米/秒|met(?:er|re)s?(?:/| per )second": 1.0,
}
_VALUE_AND_UNIT = re.compile(r"([-+]?[\d.,]*\d) ?([a-z/ ]*|\*)", re.IGNORECASE)
_MISSING_WORD = re.compile(r"m|mq|missing|nd|-?inf|err|error|#.*|[-.*/ ]*")
_TRACE_WORDS = ("t", "ts", "tr", "trace", "calm")
# Stations write 999, 6999, 32766 and the like for "no reading", as well as negative numbers.
_LEAST_CODE = 999
_SMALL_CODES = (99.9, 99.99)


def unit_size(source: str, texts: Sequence[str]) -> float | None:
    """The size of the first unit that `texts` name: a header, a row of units, or a cell."""
    units = _RAIN_UNITS if source == "rain" else _WIND_UNITS
    for text in texts:
        for spellings, size in units.items():
            if re.search(
                rf"(?<![a-z])(?:{spellings})(?![a-z])|(?:rain|speed)(?:{spellings})$", plain(text).lower()
            ):
                return size / 10 if re.search(r"(?<![\d.])0[.,]1 ?m|tenths|1/10", text) else size
    return None


def measurements(table: Table, key: str) -> list[float | None]:
    """A column's numbers, without a unit or flag after them, and with None for missing-value codes."""

    def bare(cell: str) -> str:
        text = plain(cell).lower()
        if _MISSING_WORD.fullmatch(text):
            return ""
        found = _VALUE_AND_UNIT.fullmatch(text)
        return "0" if text in _TRACE_WORDS else found[1] if found else cell

    numbers = table.parsed(key, lambda cells: parse_numbers([bare(cell) for cell in cells]))
    return [n if n is not None and 0 <= n < _LEAST_CODE and n not in _SMALL_CODES else None for n in numbers]
