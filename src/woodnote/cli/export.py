"""`woodnote export`."""

from pathlib import Path
from typing import Annotated

import typer

from woodnote.cli import options
from woodnote.cli.console import say


def export(
    folder: options.ResultsFolder,
    table: Annotated[str, typer.Option("--table", metavar="files|windows|indices", help="What to write.")],
    to: Annotated[Path, typer.Option("--to", metavar="FILE", help="A name ending in .csv or .parquet.")],
    sites: options.Sites = None,
    timezone: options.Timezone = None,
    clock_offset: options.ClockOffset = None,
    thresholds: options.Thresholds = None,
) -> None:
    """Write results in a form that other tools open."""
    from woodnote.workflows.export import export

    export(
        folder, table, to, sites=sites, timezone=timezone, clock_offset=clock_offset, thresholds=thresholds
    )
    say(f"Wrote {to}")
