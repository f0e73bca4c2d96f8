"""The sites table, zone and clock offset that `analyze` was given, which readers use by default."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from woodnote.results.layout import read_json, write_json
from woodnote.sites.placement import check_placement
from woodnote.storage import replacing

_DEFAULTS = "defaults.json"


@dataclass(frozen=True)
class Defaults:
    sites: Path | None = None
    timezone: str | None = None
    clock_offset: str | None = None

    @classmethod
    def checked(cls, sites: Path | str | None, timezone: str | None, clock_offset: str | None) -> Self:
        """Refuse a mistyped table or zone now, rather than after hours of analysis."""
        given = cls(None if sites is None else Path(sites).expanduser(), timezone, clock_offset)
        check_placement(sites=given.sites, timezone=timezone, clock_offset=clock_offset)
        return given


def remember(folder: Path, given: Defaults) -> None:
    """Keep what was given, and whatever earlier runs were given beyond it."""
    stored = _read(folder)
    updated = stored | {name: str(value) for name, value in vars(given).items() if value is not None}
    if given.sites is not None:
        updated["sites"] = str(given.sites.resolve())
        with replacing(_sites_copy(folder, given.sites)) as partial:
            shutil.copyfile(given.sites, partial)
    if updated != stored:
        write_json(folder / _DEFAULTS, updated)


def recall(folder: Path) -> Defaults:
    """The user's own sites table is read while it exists, so that edits apply. Elsewhere its copy serves."""
    stored = _read(folder)
    sites = Path(stored["sites"]) if "sites" in stored else None
    if sites is not None and not sites.is_file():
        sites = _sites_copy(folder, sites)
    return Defaults(sites, stored.get("timezone"), stored.get("clock_offset"))


def _sites_copy(folder: Path, original: Path) -> Path:
    return folder / f"sites-copy{original.suffix}"


def _read(folder: Path) -> dict[str, str]:
    path = folder / _DEFAULTS
    return {name: str(value) for name, value in read_json(path).items() if value} if path.exists() else {}
