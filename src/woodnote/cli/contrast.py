"""`woodnote contrast`."""

from pathlib import Path
from typing import Annotated

import typer

from woodnote.cli.console import say
from woodnote.cli.options import Audio, ClockOffset, ResultsFolder, Sites, Thresholds, Timezone
from woodnote.wording import counted

_MOST_SHOWN = 40


def contrast(
    folder: ResultsFolder,
    by: Annotated[
        str,
        typer.Option(
            "--by", metavar="COLUMN", help="A column of the sites table, site, year, or a sound such as anthrophony."
        ),
    ],
    across: Annotated[
        str | None,
        typer.Option("--across", metavar="COLUMN", help="A column of periods, or year: compare the changes."),
    ] = None,
    measure: Annotated[
        list[str] | None,
        typer.Option("--measure", metavar="NAME", help="A label, group or index; may be repeated. [default: all]"),
    ] = None,
    to: Annotated[
        Path | None, typer.Option("--to", metavar="FILE", help="Write the table, as .csv or .parquet.")
    ] = None,
    sites: Sites = None,
    timezone: Timezone = None,
    clock_offset: ClockOffset = None,
    thresholds: Thresholds = None,
    audio: Audio = None,
) -> None:
    """Compare habitats, sites or years fairly, with a 95% interval and a verdict."""
    from woodnote.workflows.contrast import contrast

    table = contrast(
        folder,
        by,
        across=across,
        measure=measure,
        to=to,
        sites=sites,
        timezone=timezone,
        clock_offset=clock_offset,
        thresholds=thresholds,
        audio=audio,
    )
    rows = table.select("verdict", "p_adjusted", "text").rows()
    doubtful = [verdict in ("higher", "lower") and p >= 0.05 for verdict, p, _ in rows]
    for (verdict, _, text), doubt in list(zip(rows, doubtful, strict=True))[:_MOST_SHOWN]:
        say(f"{verdict + '*' * doubt:<11} {text}")
    if rows[_MOST_SHOWN:]:
        say(f"... and {counted(len(rows) - _MOST_SHOWN, 'more row')}. Choose with --measure, or write all with --to.")
    if any(doubtful[:_MOST_SHOWN]):
        say(f"* Clear by itself, but it could be chance among these {len(rows):,} contrasts.")
    if to:
        say(f"Table: {to}")
