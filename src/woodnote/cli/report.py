"""`woodnote report`."""

from woodnote.cli.console import say
from woodnote.cli.options import ClockOffset, ResultsFolder, Sites, Thresholds, Timezone, Weather


def report(
    folder: ResultsFolder,
    sites: Sites = None,
    timezone: Timezone = None,
    clock_offset: ClockOffset = None,
    thresholds: Thresholds = None,
    weather: Weather = None,
) -> None:
    """Write DIR/report.html again, without reading any audio."""
    from woodnote.workflows.report import report

    path = report(
        folder,
        sites=sites,
        timezone=timezone,
        clock_offset=clock_offset,
        thresholds=thresholds,
        weather=weather,
    )
    if sites or timezone or clock_offset:
        say("To keep these sites and times for review and export, give them to analyze. It redoes no file.")
    say(f"Report: {path}")
