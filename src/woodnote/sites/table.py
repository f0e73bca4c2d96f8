"""The sites table, as people type it in a spreadsheet: one row for each deployment of a recorder."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo
from itertools import combinations
from pathlib import Path

from woodnote.errors import WoodnoteError, warn
from woodnote.sites.cells import Axis, parse_clock_offset, parse_coordinate, parse_correction, split_pair
from woodnote.sites.zones import parse_zone
from woodnote.tables.dates import has_time_of_day, is_date, parse_times
from woodnote.tables.read import Expected, Table, header_key, read_table
from woodnote.tables.sheets import Frame, too_large
from woodnote.tables.values import CellError, is_missing, quoted
from woodnote.wording import listed

MAX_DEPLOYMENTS = 10_000
MAX_DEPLOYMENTS_OF_A_RECORDER = 200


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
# What R, pandas and spreadsheets write for no value. `none` and `-` may be a user's own level.
_NO_VALUE = frozenset({"", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL"})


@dataclass(frozen=True)
class Deployment:
    """One row. `start` and `end` are local times, unless they state an offset, and `end` is exclusive."""

    line: int
    site: str
    folder: str | None
    recorder: str | None
    start: datetime | None
    end: datetime | None
    clock_offset_s: int | None
    correction_s: float | None
    own_columns: dict[str, str | None] = field(default_factory=dict, compare=False)


@dataclass
class Site:
    latitude: float | None = None
    longitude: float | None = None
    zone: tzinfo | None = None
    own_columns: dict[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class SitesTable:
    """`account` says which columns gave the dates, the position and the clock, for the run to print."""

    deployments: list[Deployment] = field(default_factory=list)
    sites: dict[str, Site] = field(default_factory=dict)
    account: str = field(default="", compare=False)


def name_key(name: str) -> str:
    """A name as compared: without case, and however the system composes its accents."""
    return unicodedata.normalize("NFC", name).lower()


def read_sites(source: Path | Frame) -> SitesTable:
    table = _with_zone_column(read_table(source, expected=_COLUMNS, required=("site",)))
    if not table.rows:
        raise WoodnoteError(f"{table.path} has a header but no sites. Add a row for each site.")
    if len(table.rows) > MAX_DEPLOYMENTS:
        raise too_large(table.path, f"{MAX_DEPLOYMENTS:,} deployments")
    account = _account(table)
    names = _site_names(table)
    columns = zip(
        table.lines,
        names,
        table.values("folder", str),
        table.values("recorder", str),
        *_spans(table),
        table.values(
            "clock offset", lambda text: parse_clock_offset(text, heading=table.name("clock offset"))
        ),
        table.values(
            "clock correction", lambda text: parse_correction(text, heading=table.name("clock correction"))
        ),
        _own_columns(table),
        strict=True,
    )
    deployments = [Deployment(*row) for row in columns]
    _check_dates(table, deployments)
    return SitesTable(deployments, _sites(table, deployments), account)


def _with_zone_column(table: Table) -> Table:
    """A column named only `zone` may hold time zones, or the user's own: upland, 49N, buffer."""
    for index, name in enumerate(table.header):
        cells = (row[index] for row in table.rows)
        if header_key(name) == "zone" and "timezone" not in table and _holds(name, cells) == "time zones":
            return replace(table, columns=table.columns | {"timezone": index})
    return table


def _holds(heading: str, cells: Iterable[str]) -> str | None:
    """What a column of the user's own holds, if that is something that Woodnote could have used."""
    filled = [cell[:80] for cell in cells if not is_missing(cell)]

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


def _account(table: Table) -> str:
    """Which columns are used. Dates that may be the deployment's stop the run, and other doubts warn."""
    unused = defaultdict(list)
    for heading, cells in table.others().items():
        if kind := _holds(heading, cells):
            unused[kind].append(quoted(heading))
    if "dates" in unused and not ("start" in table and "end" in table):
        raise WoodnoteError(
            f"{table.path} has dates in {listed(unused['dates'])}. Do they say when the recorder was in the "
            "field? If so, name the columns 'start' and 'end', and audio from other times is left out. If "
            "not, add the columns 'start' and 'end' and leave them empty."
        )
    lacking = {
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
            warn(f"{table.path}: {sentence} To use them, give each column its name: {listed(names, 'or')}.")
        else:
            sentences.append(sentence)
    return " ".join(sentences)


def _site_names(table: Table) -> list[str]:
    if "" in (names := table.texts("site")):
        raise table.error(names.index(""), "the row has no site. Write the site's name in each of its rows.")
    return _spelt_alike(names)


def _spelt_alike(cells: list[str]) -> list[str]:
    """Cells that differ only in case or spaces take the first one's spelling."""
    spellings: dict[str, str] = {}
    return [spellings.setdefault(name_key(" ".join(cell.split())), cell) for cell in cells]


def _own_columns(table: Table) -> list[dict[str, str | None]]:
    columns = {heading: _spelt_alike(cells) for heading, cells in table.others().items()}
    return [
        {heading: None if cells[row] in _NO_VALUE else cells[row] for heading, cells in columns.items()}
        for row in range(len(table.rows))
    ]


def _spans(table: Table) -> tuple[list[datetime | None], list[datetime | None]]:
    """Starts and ends are read as one column, as either may show whether days or months come first."""
    count = len(table.rows)
    cells = [
        " ".join(part for part in parts if not is_missing(part))
        for key in ("start", "end")
        for parts in zip(table.texts(key), table.texts(f"{key} time"), strict=True)
    ]
    try:
        times = parse_times(cells)
    except CellError as error:
        key = "start" if error.index < count else "end"
        raise table.error(error.index % count, f"as the deployment's {key}, {error}.") from error
    ends = [
        end + timedelta(days=1) if end and not has_time_of_day(cell) else end  # the last day is included
        for end, cell in zip(times[count:], cells[count:], strict=True)
    ]
    return times[:count], ends


def _check_dates(table: Table, deployments: list[Deployment]) -> None:
    alike = defaultdict(list)
    for index, row in enumerate(deployments):
        start, end = (
            (row.start or datetime.min).replace(tzinfo=None),
            (row.end or datetime.max).replace(tzinfo=None),
        )
        if end <= start:
            raise table.error(index, "the deployment ends before it starts. Correct its dates.")
        source = (row.folder or "", row.recorder or "", "" if row.folder or row.recorder else row.site)
        alike[tuple(map(name_key, source))].append((index, row, start, end))
    for rows in alike.values():
        if len(rows) > MAX_DEPLOYMENTS_OF_A_RECORDER:
            raise too_large(table.path, f"{MAX_DEPLOYMENTS_OF_A_RECORDER} rows for one recorder or folder")
        for (_, first, start, end), (index, second, later_start, later_end) in combinations(rows, 2):
            # A recorder that is moved is at both sites on that day.
            shared = min(end, later_end) - max(start, later_start)
            if first.site != second.site and shared > timedelta(days=1):
                raise table.error(
                    index,
                    f"{quoted(second.recorder or second.folder or '')} is at {quoted(second.site)} here and "
                    f"at {quoted(first.site)} on line {first.line} at the same time. Give each row start and "
                    "end dates that do not overlap, or its own folder or recorder.",
                )


def _sites(table: Table, deployments: list[Deployment]) -> dict[str, Site]:
    """What belongs to a site need be in only one of its rows."""
    names = [row.site for row in deployments]
    sites = {name: Site() for name in names}
    rows = zip(
        names,
        _axis(table, "latitude"),
        _axis(table, "longitude"),
        table.values("timezone", parse_zone),
        strict=True,
    )
    for index, (name, latitude, longitude, zone) in enumerate(rows):
        site = sites[name]
        if (latitude is None) != (longitude is None):
            raise table.error(index, "the row has only one of latitude and longitude. Give both, or neither.")
        if zone and site.zone and zone != site.zone:
            raise table.error(index, f"{quoted(name)} has another time zone in an earlier row. Give it one.")
        site.zone = site.zone or zone
        if site.latitude is None:
            site.latitude, site.longitude = latitude, longitude
    for heading in deployments[0].own_columns:
        values: dict[str, dict[str, None]] = {name: {} for name in sites}
        for row in deployments:
            if cell := row.own_columns[heading]:
                values[row.site][cell] = None
        for name, site in sites.items():
            site.own_columns[heading] = "; ".join(values[name]) or None
    return sites


def _axis(table: Table, axis: Axis) -> list[float | None]:
    if axis in table:
        return table.values(axis, lambda text: parse_coordinate(text, axis, heading=table.name(axis)))
    return table.values("coordinates", lambda text: parse_coordinate(split_pair(text)[axis], axis))
