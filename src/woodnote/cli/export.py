"""`woodnote export`."""

from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Annotated

import typer

import woodnote
from woodnote.cli import options
from woodnote.cli.console import say
from woodnote.cli.weather import WeatherFlags
from woodnote.options import takes

_TABLE = (
    "files, windows, indices, hourly, daily, deployments, weather, events, raven, audacity, clips, "
    "labels, sample or shares."
)
_TO = "A name ending in .csv or .parquet; for raven, audacity and clips, a folder."


@dataclass
class _Export(WeatherFlags, options.Reading):
    folder: options.ResultsFolder
    table: Annotated[str, typer.Option("--table", metavar="NAME", help=_TABLE)]
    to: Annotated[Path, typer.Option("--to", metavar="PATH", help=_TO)]
    _: KW_ONLY
    site: Annotated[str | None, typer.Option(metavar="NAME", help="Only this site.")] = None
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="From this date or time, on the site's clock.")
    ] = None
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Up to this time, or to the end of this date.")
    ] = None
    label: Annotated[list[str] | None, typer.Option(metavar="NAME", help="This label only; repeatable.")] = (
        None
    )
    min_score: Annotated[
        float | None, typer.Option(metavar="S", help="Choose windows from this score up, not by threshold.")
    ] = None
    max_score: Annotated[
        float | None, typer.Option(metavar="S", help="Choose windows up to this score, not by threshold.")
    ] = None
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Shares by a column of the sites table, not by site.")
    ] = None
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="Clips or sampled windows for each label; default 100.")
    ] = None
    with_clips: Annotated[
        bool, typer.Option("--with-clips", help="Write the sample's audio in a folder beside the sheet.")
    ] = False
    surroundings_s: Annotated[
        float | None,
        typer.Option("--surroundings", metavar="S", help="Seconds to add before and after each clip."),
    ] = None
    audio: options.Audio = None
    labels: options.LabelStore = None
    ignore_answers: Annotated[
        bool, typer.Option("--ignore-answers", help="The model's detections, whatever people answered.")
    ] = False
    reviewer: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person's labels.")] = None


@takes(_Export)
def export(given: _Export) -> None:
    """Write results in a form that other tools open."""
    given.label = given.label or None
    woodnote.export(**vars(given))
    say(f"Wrote {given.to}")
