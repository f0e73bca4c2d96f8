"""`woodnote export`."""

from pathlib import Path
from typing import Annotated

import typer

from woodnote.cli import options
from woodnote.cli.console import say

_TABLE = (
    "files, windows, indices, hourly or daily; raven or audacity events; audio clips; or review's labels."
)
_TO = "A name ending in .csv or .parquet; for raven, audacity and clips, a folder."


def export(
    folder: options.ResultsFolder,
    table: Annotated[str, typer.Option("--table", metavar="NAME", help=_TABLE)],
    to: Annotated[Path, typer.Option("--to", metavar="PATH", help=_TO)],
    sites: options.Sites = None,
    timezone: options.Timezone = None,
    clock_offset: options.ClockOffset = None,
    thresholds: options.Thresholds = None,
    site: Annotated[str | None, typer.Option(metavar="NAME", help="Only this site.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="From this date or time, on the site's clock.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Up to this time, or to the end of this date.")
    ] = None,
    label: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Events or clips of this label only; repeatable.")
    ] = None,
    min_score: Annotated[
        float | None, typer.Option(metavar="S", help="Choose windows from this score up, not by threshold.")
    ] = None,
    max_score: Annotated[
        float | None, typer.Option(metavar="S", help="Choose windows up to this score, not by threshold.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="Clips for each label, highest score first; default 100.")
    ] = None,
    surroundings: Annotated[
        float | None, typer.Option(metavar="S", help="Seconds to add before and after each clip.")
    ] = None,
    audio: options.Audio = None,
    labels: options.LabelStore = None,
    reviewer: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person's labels.")] = None,
) -> None:
    """Write results in a form that other tools open."""
    from woodnote.workflows.export import export

    export(
        folder,
        table,
        to,
        sites=sites,
        timezone=timezone,
        clock_offset=clock_offset,
        thresholds=thresholds,
        site=site,
        since=since,
        until=until,
        label=label or None,
        min_score=min_score,
        max_score=max_score,
        limit=limit,
        surroundings_s=surroundings,
        audio=audio,
        labels=labels,
        reviewer=reviewer,
    )
    say(f"Wrote {to}")
