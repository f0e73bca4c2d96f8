"""The report: one HTML file that opens offline and holds no audio."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

import polars as pl
from markupsafe import Markup

import woodnote
from woodnote.errors import WoodnoteError
from woodnote.reporting import payload, wording
from woodnote.reporting.daylight import clock_warnings
from woodnote.reporting.findings import findings
from woodnote.reporting.methods import methods
from woodnote.reporting.pages import write_page
from woodnote.reporting.parts import Parts
from woodnote.reporting.survey import Survey
from woodnote.reporting.weather.joining import Weather, join_weather
from woodnote.reporting.weather.keeping import keep, kept
from woodnote.reporting.weather.station import read_station
from woodnote.results.reading import Results
from woodnote.results.summaries import TRACE_SHARE

REPORT_NAME = "report.html"


def write_report(
    results: Results, *, weather: Path | None = None, on_warning: Callable[[str], None] | None = None
) -> Path:
    """Write the report into the results folder. `on_warning` hears of clocks that look wrong."""
    warn = on_warning or (lambda _: None)
    station = None if weather is None else read_station(weather)
    survey = Survey.of(results)
    parts = Parts.of(survey, join_weather(survey, station) if station else _kept_weather(survey, warn))
    frames, facts = payload.tables(parts)
    warnings = list(clock_warnings(parts.dawns_h).values())
    first, last = parts.sites.select(pl.min("first"), pl.max("last")).row(0)
    path = write_page(
        results.path / REPORT_NAME,
        "report/report.html",
        parts=parts,
        survey=survey,
        frames=frames,
        wording=wording,
        trace_share=TRACE_SHARE,
        dates=first and wording.date_span(first, last),
        warnings=warnings,
        wrong_clocks=facts["wrongClocks"],
        findings=findings(parts),
        methods=methods(parts),
        version=woodnote.__version__,
        payload=payload.pack(frames, facts),
        plotly=Markup((files("plotly") / "package_data" / "plotly.min.js").read_text(encoding="utf-8")),
    )
    if weather is not None:
        keep(results.path, weather)
    for warning in warnings:
        warn(warning)
    return path


def _kept_weather(survey: Survey, warn: Callable[[str], None]) -> Weather | None:
    """An earlier run's table may not fit this run's sites, which must not cost the rest of the report."""
    table = kept(survey.results.path)
    try:
        return join_weather(survey, read_station(table)) if table else None
    except WoodnoteError as error:
        warn(f"The report leaves out the weather table that it was given earlier. {error}")
        return None
