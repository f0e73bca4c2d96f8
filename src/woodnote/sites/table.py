"""The sites table, as people type it in a spreadsheet: one row for each deployment of a recorder."""

import unicodedata
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime, timedelta, tzinfo
from itertools import combinations
from pathlib import Path

from woodnote.errors import WoodnoteError
from woodnote.sites.cells import Axis, parse_clock_offset, parse_coordinate, parse_correction, split_pair
from woodnote.sites.columns import account_of, read_columns
from woodnote.sites.zones import parse_zone
from woodnote.tables.dates import has_time_of_day, parse_times
from woodnote.tables.read import Table
from woodnote.tables.sheets import Frame, too_large
from woodnote.tables.values import CellError, is_missing, plain, quoted

MAX_DEPLOYMENTS = 10_000
MAX_DEPLOYMENTS_OF_A_RECORDER = 200

# What R, pandas and spreadsheets write for no value. `none` and `-` may be a user's own level.
_NO_VALUE = frozenset({"NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL"})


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
    table = read_columns(source)
    if not table.rows:
        raise WoodnoteError(f"{table.path} has a header but no sites. Add a row for each site.")
    if len(table.rows) > MAX_DEPLOYMENTS:
        raise too_large(table.path, f"{MAX_DEPLOYMENTS:,} deployments")
    account = account_of(table)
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


def _site_names(table: Table) -> list[str]:
    if "" in (names := table.texts("site")):
        raise table.error(names.index(""), "the row has no site. Write the site's name in each of its rows.")
    return _spelt_alike(names)


def _spelt_alike(cells: list[str]) -> list[str]:
    """Cells that differ only in case, spaces, letter width or a last full stop take the first's spelling."""
    spellings: dict[str, str] = {}
    return [
        spellings.setdefault(
            " ".join(plain(cell).lower().split()).rstrip("."), unicodedata.normalize("NFC", cell)
        )
        for cell in cells
    ]


def _own_columns(table: Table) -> list[dict[str, str | None]]:
    columns = {
        heading: _spelt_alike(["" if cell in _NO_VALUE else cell for cell in cells])
        for heading, cells in table.others().items()
    }
    return [
        {heading: cells[row] or None for heading, cells in columns.items()} for row in range(len(table.rows))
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
