"""Which columns of a sites table Woodnote uses, and what it says of the others."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

from woodnote.errors import warn
from woodnote.tables.dates import is_date
from woodnote.tables.read import Expected, Table, header_key, read_table
from woodnote.tables.sheets import Frame
from woodnote.tables.values import is_missing, quoted
from woodnote.wording import listed


def _date_of(event: str) -> re.Pattern[str]:
    """Headings such as `deployed on`, `date_start`, `Deployment end date` and `Start (local)`."""
    return re.compile(
        rf"(?i)^((deployment|recording).?)?(date.?(of.)?)?({event})(.?(date|on|at))?\W*([(\[].*)?$"
    )


_IN_DEGREES = r"[_ °]*(dd|deg|decimal|wgs.?84|[nsew]$|$)"
_COLUMNS: Expected = {
    "site": ("site name", "site id", "site code", "sites", "name", "station", "plot", "location", "point"),
    "folder": ("folder name", "directory", "dir", "path"),
    "recorder": (
        *("recorder id", "device id", "serial", "serial number", "device", "prefix"),
        re.compile(r"(?i)^((recorder|device|unit).?)?serial|^(audiomoth|aru).?id"),
    ),
    "start": ("from", "date from", "deployment date", _date_of("start|begin|deploy|deployed|installed")),
    "end": ("to", "date to", "until", "collection date", _date_of("end|stop|retrieved|retrieval|collected")),
    "start time": ("time deployed", "start datetime"),
    "end time": ("time retrieved", "end datetime"),
    "latitude": ("lat", "decimal latitude", re.compile(rf"(?i)^(gps.)?lat(itude)?{_IN_DEGREES}")),
    "longitude": (
        "lon",
        "long",
        "lng",
        "decimal longitude",
        re.compile(rf"(?i)^(gps.)?lon(g|gitude)?{_IN_DEGREES}"),
    ),
    "coordinates": ("gps", "lat lon", "lat long"),
    "timezone": ("tz", "iana zone", "site zone"),
    "clock offset": (
        re.compile(r"(?i)(clock|recorder).*offset|(clock|recorder|device).?(time.?zone|tz)"),
        re.compile(r"(?i)(utc|gmt).*offset|offset.*(utc|gmt)"),
        "offset",
    ),
    "clock correction": (re.compile(r"(?i)^(clock|time)?.?correction"),),
}
_CELLS_TO_JUDGE_BY = 100
_PURPOSES = {
    "the dates": ("start", "start time", "end", "end time"),
    "the position": ("latitude", "longitude", "coordinates"),
    "the time zone": ("timezone",),
    "the recorder's clock": ("clock offset", "clock correction"),
}
_DATE_HEADING = re.compile(r"(?i)(?<![a-z])(date|datum|fecha)(?![a-z])|日期")
_DATE_IN_ANY_LANGUAGE = re.compile(r"\d\d?\D{4,20}(19|20)\d\d")
_POSITION_HEADING = re.compile(
    r"(?i)(?<![a-z])(lat|lon|lng|latitud|longitud|gps|utm|coord|easting|northing)e?(?![a-z])|^[xy]$"
)
_DEGREES = re.compile(r"-?\d{1,3}[.,]\d{4,}|.*\d[°º] ?(\d.*|[NSEW])")
_ZONE = re.compile(
    r"(?i)(utc|gmt)( ?[+−-].*)?|[+−-]\d\d:\d\d|"
    r"(africa|america|antarctica|asia|atlantic|australia|etc|europe|indian|pacific|us)/.+|(?-i:[A-Z]{1,2}[SDE]T)"
)


def read_columns(source: Path | Frame) -> Table:
    """A column named only `zone` may hold time zones, or the user's own: upland, 49N, buffer."""
    table = read_table(source, expected=_COLUMNS, required=("site",))
    for index, name in enumerate(table.header):
        cells = (row[index] for row in table.rows)
        if header_key(name) == "zone" and "timezone" not in table and _holds(name, cells) == "time zones":
            return replace(table, columns=table.columns | {"timezone": index})
    return table


def _holds(heading: str, cells: Iterable[str]) -> str | None:
    """What a column of the user's own holds, if that is something that Woodnote could have used."""
    filled = [cell[:80] for cell in cells if not is_missing(cell)][:_CELLS_TO_JUDGE_BY]

    def mostly(test: Callable[[str], object]) -> bool:
        return 2 * sum(map(bool, map(test, filled))) >= len(filled) > 0

    has_number = mostly(re.compile(r"\d").search)
    if (
        mostly(is_date)
        or mostly(_DATE_IN_ANY_LANGUAGE.fullmatch)
        or (has_number and _DATE_HEADING.search(heading))
    ):
        return "dates"
    if mostly(_DEGREES.fullmatch) or (has_number and _POSITION_HEADING.search(heading)):
        return "coordinates"
    if mostly(_ZONE.fullmatch):
        return "time zones"
    return "times of day" if mostly(re.compile(r"(?i)\d\d?[:h]\d\d(:\d\d)?( ?[ap]m)?").fullmatch) else None


def account_of(table: Table) -> str:
    """Which columns are used. Others that could give what the table lacks are named in a warning."""
    unused = defaultdict(list)
    for heading, cells in table.others().items():
        if kind := _holds(heading, cells):
            unused[kind].append(quoted(heading))
    lacking = {
        "dates": ["start", "end"],
        "coordinates": ["latitude", "longitude"] * ("coordinates" not in table),
        "time zones": ["timezone", "clock offset"],
        "times of day": ["start time", "end time"],
    }
    used = [
        f"{purpose} from {listed([quoted(table.name(key)) for key in keys if key in table])}"
        for purpose, keys in _PURPOSES.items()
        if any(key in table for key in keys)
    ]
    sentences = [f"{table.path} gives {'; '.join(used) or 'no dates, position or clock'}."]
    for kind, headings in unused.items():
        sentence = f"The {kind} in {listed(headings)} are not used."
        if names := [quoted(key) for key in lacking.get(kind, ()) if key not in table]:
            if kind == "dates":
                sentence += " Do they say when the recorder was in the field? If so, other audio counts too."
            warn(f"{table.path.name}: {sentence} To use them, name each column {listed(names, 'or')}.")
        else:
            sentences.append(sentence)
    return " ".join(sentences)
