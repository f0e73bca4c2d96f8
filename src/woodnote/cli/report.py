"""`woodnote report`."""

from dataclasses import dataclass

import woodnote
from woodnote.cli import options
from woodnote.cli.console import say
from woodnote.cli.weather import WeatherFlags
from woodnote.options import takes


@dataclass
class _Report(WeatherFlags, options.Reading):
    folder: options.ResultsFolder


@takes(_Report)
def report(given: _Report) -> None:
    """Write DIR/report.html again, without reading any audio."""
    say(f"Report: {woodnote.report(**vars(given))}")
