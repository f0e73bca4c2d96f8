"""Make the report of a results folder."""

from collections.abc import Mapping
from pathlib import Path

from woodnote.errors import warn
from woodnote.reporting.report import write_report
from woodnote.results.reading import open_results


def report(
    folder: Path | str,
    *,
    sites: Path | str | None = None,
    timezone: str | None = None,
    clock_offset: str | None = None,
    thresholds: Path | str | Mapping[str, float] | None = None,
    weather: Path | str | None = None,
) -> Path:
    """Write `folder`/report.html and return its path. No audio is read.

    `weather` is a station's table, to set beside the rain and wind that were heard. There is a
    warning for each clock that looks wrong, and where the sites table misses the recordings. The other
    options are those of `open_results`.
    """
    results = open_results(
        folder, sites=sites, timezone=timezone, clock_offset=clock_offset, thresholds=thresholds
    )
    for warning in results.warnings:
        warn(warning)
    station = None if weather is None else Path(weather).expanduser()
    return write_report(results, weather=station)
