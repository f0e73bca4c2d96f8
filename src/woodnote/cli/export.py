"""`woodnote export`."""

from dataclasses import KW_ONLY, dataclass, fields
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

import woodnote
from woodnote.cli import options
from woodnote.cli.console import say
from woodnote.cli.weather import WeatherFlags
from woodnote.options import takes

_TABLES = {
    "files, windows, indices": "The results tables.",
    "hourly, daily": "Shares of time and mean indices for each site.",
    "deployments": "The effort of each recorder.",
    "events": "Where and when each label was heard, the most certain first.",
    "detections": "Imported species, with what Woodnote heard beside them.",
    "history": "Species by site and occasion, for occupancy models.",
    "raven, audacity": "A folder of marker files for those programs.",
    "clips": "A folder of WAV files of the most certain windows.",
    "labels": "People's answers from review.",
    "sample": "A sheet of windows for an expert to check by ear.",
    "shares": "Each label's share, corrected by ear where it was checked.",
    "weather": "A weather station's readings.",
}
# The headings of the help, each with its options.
_SECTIONS = {
    "Options": ("table", "to", "help"),
    "Which rows": ("site", "since", "until", "label", "min_score", "max_score", "limit", "by"),
    "Species": ("without", "occasion_days"),
    "Audio": ("with_clips", "surroundings_s", "keep_voices", "audio"),
    "People's answers": ("labels", "ignore_answers", "reviewer"),
    "Sites, clocks and thresholds": tuple(field.name for field in fields(options.Reading)),
    "For --table weather": tuple(field.name for field in fields(WeatherFlags)),
}


class ExportCommand(TyperCommand):
    """Its help lists the tables, and has its many options under headings."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        records = {param.name: param.get_help_record(ctx) for param in self.get_params(ctx)}
        sections = {"Arguments": [records["folder"]], "Tables": list(_TABLES.items())}
        sections |= {heading: [records[name] for name in names] for heading, names in _SECTIONS.items()}
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows)


def _option(name: str, metavar: str | None, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=text)


@dataclass
class _Export(WeatherFlags, options.Reading):
    folder: options.ResultsFolder
    table: Annotated[str, _option("--table", "NAME", "One of the tables above.")]
    to: Annotated[Path, _option("--to", "PATH", "A name ending in .csv or .parquet, or a folder.")]
    _: KW_ONLY
    site: Annotated[str | None, _option("--site", "NAME", "Only this site.")] = None
    since: Annotated[str | None, _option("--since", "TIME", "From this time, on the site's clock.")] = None
    until: Annotated[str | None, _option("--until", "TIME", "Up to this time, or this date's end.")] = None
    label: Annotated[
        list[str] | None, _option("--label", "NAME", "Only this label or species; repeatable.")
    ] = None
    min_score: Annotated[float | None, _option("--min-score", "S", "From this score, not by threshold.")] = (
        None
    )
    max_score: Annotated[float | None, _option("--max-score", "S", "Up to this score, not by threshold.")] = (
        None
    )
    limit: Annotated[
        int | None,
        _option("--limit", "N", "For each label. By default all events, and 100 clips or sampled windows."),
    ] = None
    by: Annotated[str | None, _option("--by", "COLUMN", "Shares by a column of the sites table.")] = None
    without: Annotated[
        list[str] | None,
        _option("--without", "NAME", "Leave out windows with this label or group; repeatable."),
    ] = None
    occasion_days: Annotated[
        int | None, _option("--occasion-days", "N", "Days in each occasion of a history; default 1.")
    ] = None
    with_clips: Annotated[bool, _option("--with-clips", None, "Add the audio of events or the sample.")] = (
        False
    )
    surroundings_s: Annotated[
        float | None, _option("--surroundings", "S", "Seconds to add before and after each clip.")
    ] = None
    keep_voices: Annotated[bool, _option("--keep-voices", None, "Leave people's voices in the clips.")] = (
        False
    )
    audio: options.Audio = None
    labels: options.LabelStore = None
    ignore_answers: Annotated[bool, _option("--ignore-answers", None, "Only the model's detections.")] = False
    reviewer: Annotated[str | None, _option("--reviewer", "NAME", "Only this person's labels.")] = None


@takes(_Export)
def export(given: _Export) -> None:
    """Write results in a form that other tools open."""
    given.label, given.without = given.label or None, given.without or None
    woodnote.export(**vars(given))
    say(f"Wrote {given.to}")
