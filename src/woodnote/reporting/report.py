"""The report: one HTML file that opens offline and holds no audio."""

from importlib.resources import files
from pathlib import Path

import polars as pl
from markupsafe import Markup

import woodnote
from woodnote import wording
from woodnote.errors import WoodnoteError, warn, with_flags
from woodnote.reporting import payload, titles
from woodnote.reporting.findings import findings
from woodnote.reporting.methods import methods
from woodnote.reporting.pages import write_page
from woodnote.reporting.parts import Parts
from woodnote.results.reading import Results
from woodnote.results.weather_table import keep, kept
from woodnote.stats.daylight import clock_warnings
from woodnote.stats.summaries import TRACE_SHARE
from woodnote.stats.survey import Survey
from woodnote.stats.weather import Weather, join_weather
from woodnote.weather.station import read_station

REPORT_NAME = "report.html"


def write_report(results: Results, *, weather: Path | None = None) -> Path:
    """Write the report into the results folder."""
    station = None if weather is None else read_station(weather)
    survey = Survey.of(results)
    parts = Parts.of(survey, join_weather(survey, station) if station else _kept_weather(survey))
    frames, facts = payload.tables(parts)
    warnings = list(clock_warnings(parts.dawns_h).values())
    first, last = parts.sites.select(pl.min("first"), pl.max("last")).row(0)
    path = write_page(
        results.path / REPORT_NAME,
        "report/report.html",
        parts=parts,
        survey=survey,
        frames=frames,
        titles=titles,
        wording=wording,
        trace_share=TRACE_SHARE,
        dates=first and wording.date_span(first, last),
        warnings=list(map(with_flags, warnings)),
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


def _kept_weather(survey: Survey) -> Weather | None:
    """An earlier run's table may not fit this run's sites, which must not cost the rest of the report."""
    table = kept(survey.results.path)
    try:
        return join_weather(survey, read_station(table)) if table else None
    except WoodnoteError as error:
        warn(f"The report leaves out the weather table that it was given earlier. {error}")
        return None
