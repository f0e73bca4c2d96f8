"""The sites table, as people type it in a spreadsheet: one row for each deployment of a recorder."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, tzinfo
from itertools import combinations
from pathlib import Path

from woodnote.errors import WoodnoteError
from woodnote.sites.cells import Axis, parse_clock_offset, parse_coordinate, parse_correction, split_pair
from woodnote.sites.zones import parse_zone
from woodnote.tables.dates import has_time_of_day, parse_times
from woodnote.tables.read import Expected, Table, header_key, read_table
from woodnote.tables.sheets import too_large
from woodnote.tables.values import CellError, is_missing, quoted

MAX_DEPLOYMENTS = 10_000
MAX_DEPLOYMENTS_OF_A_RECORDER = 200


def _date_of(event: str) -> re.Pattern[str]:
    """Headings such as `deployed`, `date_start`, `Deployment end date` and `Start (local)`."""
    return re.compile(rf"(?i)^(deployment.?)?(date.?)?({event})(.?date)?\W*([(\[].*)?$")


_IN_DEGREES = r"[_ °]*(dd|deg|[nsew]$|$)"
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
        re.compile(r"(?i)(clock|recorder).*offset"),
        re.compile(r"(?i)(utc|gmt).*offset|offset.*(utc|gmt)"),
        "offset",
    ),
    "clock correction": (re.compile(r"(?i)^(clock|time)?.?correction"),),
}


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


@dataclass
class Site:
    latitude: float | None = None
    longitude: float | None = None
    zone: tzinfo | None = None
    own_columns: dict[str, str | None] = field(default_factory=dict)


@dataclass(frozen=True)
class SitesTable:
    deployments: list[Deployment] = field(default_factory=list)
    sites: dict[str, Site] = field(default_factory=dict)


def name_key(name: str) -> str:
    """A name as compared: without case, and however the system composes its accents."""
    return unicodedata.normalize("NFC", name).lower()


def read_sites(path: Path) -> SitesTable:
    table = _with_zone_column(read_table(path, expected=_COLUMNS, required=("site",)))
    if not table.rows:
        raise WoodnoteError(f"{path} has a header but no sites. Add a row for each site.")
    if len(table.rows) > MAX_DEPLOYMENTS:
        raise too_large(path, f"{MAX_DEPLOYMENTS:,} deployments")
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
        strict=True,
    )
    deployments = [Deployment(*row) for row in columns]
    _check_dates(table, deployments)
    return SitesTable(deployments, _sites(table, names))


def _with_zone_column(table: Table) -> Table:
    """A column named only `zone` may hold time zones, or the user's own: upland, 49N, buffer."""
    zones = [index for index, name in enumerate(table.header) if header_key(name) == "zone"]
    if "timezone" in table or not zones:
        return table
    if not any(re.search(r"(?i)\w/\w|^(utc|gmt|[+-]\d)", row[zones[0]]) for row in table.rows):
        return table
    return replace(table, columns=table.columns | {"timezone": zones[0]})


def _site_names(table: Table) -> list[str]:
    spellings: dict[str, str] = {}
    for index, name in enumerate(table.texts("site")):
        if not name:
            raise table.error(index, "the row has no site. Write the site's name in each of its rows.")
        spellings.setdefault(name_key(name), name)
    return [spellings[name_key(name)] for name in table.texts("site")]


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


def _sites(table: Table, names: list[str]) -> dict[str, Site]:
    """What belongs to a site need be in only one of its rows."""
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
    for heading, cells in table.others().items():
        values: dict[str, dict[str, None]] = {name: {} for name in sites}
        for name, cell in zip(names, cells, strict=True):
            if cell:
                values[name][cell] = None
        for name, site in sites.items():
            site.own_columns[heading] = "; ".join(values[name]) or None
    return sites


def _axis(table: Table, axis: Axis) -> list[float | None]:
    if axis in table:
        return table.values(axis, lambda text: parse_coordinate(text, axis, heading=table.name(axis)))
    return table.values("coordinates", lambda text: parse_coordinate(split_pair(text)[axis], axis))
