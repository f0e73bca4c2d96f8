"""`woodnote export`."""

from collections.abc import Mapping
from pathlib import Path

from woodnote.errors import WoodnoteError
from woodnote.results.exports.tables import table_rows, write_table
from woodnote.results.reading import open_results
from woodnote.results.schema import TABLES


def export(
    folder: Path | str,
    table: str,
    to: Path | str,
    *,
    sites: Path | str | None = None,
    timezone: str | None = None,
    clock_offset: str | None = None,
    thresholds: Path | str | Mapping[str, float] | None = None,
) -> Path:
    """Write a table of a results folder as CSV or Parquet, with thresholds, sites and zones applied."""
    if table not in TABLES:
        raise WoodnoteError(f"--table is {table!r}. Choose one of: {', '.join(TABLES)}.")
    to = Path(to).expanduser()
    results = open_results(
        folder, sites=sites, timezone=timezone, clock_offset=clock_offset, thresholds=thresholds
    )
    write_table(table_rows(results, table), to, results=results)
    return to
