"""`woodnote report`."""

from dataclasses import KW_ONLY, dataclass

import woodnote
from woodnote.cli import options
from woodnote.cli.console import say
from woodnote.cli.weather import WeatherFlags
from woodnote.options import takes


@dataclass
class _Report(WeatherFlags):
    folder: options.ResultsFolder
    _: KW_ONLY
    sites: options.Sites = None
    timezone: options.Timezone = None
    clock_offset: options.ClockOffset = None
    thresholds: options.Thresholds = None


@takes(_Report)
def report(given: _Report) -> None:
    """Write DIR/report.html again, without reading any audio."""
    path = woodnote.report(**vars(given))
    if given.sites or given.timezone or given.clock_offset:
        say("To keep these sites and times for review and export, give them to analyze. It redoes no file.")
    say(f"Report: {path}")
