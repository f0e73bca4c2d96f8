"""`woodnote export`."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from os import PathLike
from pathlib import Path

import polars as pl

from woodnote.annotations.names import checked_label
from woodnote.annotations.reviewed import reviewed_clips
from woodnote.annotations.write import write_labels
from woodnote.errors import WoodnoteError, warn
from woodnote.exports.clips import USUAL_LIMIT, write_clips
from woodnote.exports.events import chosen_files
from woodnote.exports.markers import write_audacity, write_raven
from woodnote.exports.request import Request
from woodnote.exports.tables import table_rows, write_table
from woodnote.results.audio_paths import audio_folder
from woodnote.results.labels_file import find_store, follow_recordings
from woodnote.results.reading import Results, open_results
from woodnote.results.selection import Selection
from woodnote.stats.summaries import summary
from woodnote.tables.dates import has_time_of_day, parse_times
from woodnote.tables.values import CellError

_PERIODS = {"hourly": "1h", "daily": "1d"}
_PLACE_AND_TIME = ("`site=`", "`since=`", "`until=`")
_OF_DETECTIONS = (*_PLACE_AND_TIME, "`label=`", "`min_score=`", "`max_score=`", "`audio=`")
# The options that each export takes. One that it would ignore is refused.
_OPTIONS = {
    "files": (),
    **dict.fromkeys(("windows", "indices", *_PERIODS), _PLACE_AND_TIME),
    "raven": _OF_DETECTIONS,
    "audacity": _OF_DETECTIONS,
    "clips": (*_OF_DETECTIONS, "`limit=`", "`surroundings_s=`"),
    "labels": ("`labels=`", "`reviewer=`", "`audio=`"),
}


def export(
    folder: Results | PathLike[str] | str,
    table: str,
    to: Path | str,
    *,
    sites: Path | str | None = None,
    timezone: str | None = None,
    clock_offset: str | None = None,
    thresholds: Path | str | Mapping[str, float] | None = None,
    site: str | None = None,
    since: datetime | str | None = None,
    until: datetime | str | None = None,
    label: str | Iterable[str] | None = None,
    min_score: float | None = None,
    max_score: float | None = None,
    limit: int | None = None,
    surroundings_s: float | None = None,
    audio: Path | str | None = None,
    labels: Path | str | None = None,
    reviewer: str | None = None,
) -> Path:
    """Write results in a form that other tools open, with thresholds, sites and zones applied.

    An option that the table would ignore is refused. docs/exports.md describes each table.

    Parameters
    ----------
    folder
        A results folder, or `Results`.
    table
        What to write, such as "windows", "hourly", "raven", "clips" or "labels".
    to
        A file ending in .csv or .parquet, or a folder for exports of many files.
    sites, timezone, clock_offset, thresholds
        As in `open_results`.
    site, since, until
        Only this site and period, on the site's clock. A date alone is that whole day.
    label
        Only this label, or these.
    min_score, max_score
        Choose windows by these scores, and not by the label's threshold.
    limit
        The most clips for each label.
    surroundings_s
        Seconds of audio before and after each clip.
    audio
        Where the recordings are, if they have moved since the analysis.
    labels, reviewer
        The labels file, by default the survey's own, and the one person whose answers are wanted.

    Examples
    --------
    >>> woodnote.export("results", "hourly", "hourly.csv", site="oak").name
    'hourly.csv'
    """
    given = {
        "`site=`": site,
        "`since=`": since,
        "`until=`": until,
        "`label=`": label,
        "`min_score=`": min_score,
        "`max_score=`": max_score,
        "`limit=`": limit,
        "`surroundings_s=`": surroundings_s,
        "`audio=`": audio,
        "`labels=`": labels,
        "`reviewer=`": reviewer,
    }
    _check_options(table, [option for option, value in given.items() if value is not None])
    selection = Selection(
        site=site,
        since=_time(since, "`since=`"),
        until=_time(until, "`until=`"),
        min_score=min_score,
        max_score=max_score,
    )
    results = open_results(
        folder, sites=sites, timezone=timezone, clock_offset=clock_offset, thresholds=thresholds
    )
    request = Request(
        results=results,
        to=Path(to).expanduser(),
        labels=_chosen_labels(results, label),
        selection=selection,
        audio=audio_folder(audio),
    )
    for line in results.warnings:
        warn(line)
    if selection != Selection() or "`label=`" in _OPTIONS[table]:
        _check_some_chosen(results, selection)

    if table == "raven":
        write_raven(request)
    elif table == "audacity":
        write_audacity(request)
    elif table == "clips":
        write_clips(
            request, limit=USUAL_LIMIT if limit is None else limit, surroundings_s=surroundings_s or 0
        )
    elif table == "labels":
        if request.to.suffix.lower() != ".csv":
            raise WoodnoteError(f"Labels are written as CSV. Give `to=` a name ending in .csv, not {to}.")
        follow_recordings(results, request.audio)
        write_labels(reviewed_clips(find_store(results, labels), reviewer), request.to)
    else:
        rows = _summary(request, _PERIODS[table]) if table in _PERIODS else table_rows(results, table)
        write_table(rows.filter(selection.in_place_and_time()), request.to, results=results)
    return request.to


def _check_options(table: str, given: Iterable[str]) -> None:
    if table not in _OPTIONS:
        raise WoodnoteError(f"`table=` is {table!r}. Choose one of: {', '.join(_OPTIONS)}.")
    for option in given:
        if option not in _OPTIONS[table]:
            tables = ", ".join(name for name, options in _OPTIONS.items() if option in options)
            raise WoodnoteError(
                f"{option} does not apply to `table='{table}'`. Leave it out, or export: {tables}."
            )


def _time(given: datetime | str | None, option: str) -> datetime | None:
    """A date alone is a whole day, so `until` takes in the day that it names."""
    if not isinstance(given, str):
        return given
    try:
        [time] = parse_times([given])
    except CellError as error:
        raise WoodnoteError(f"{option}: {error}.") from error
    whole_day = time is not None and option == "`until=`" and not has_time_of_day(given)
    return time + timedelta(days=1) if time and whole_day else time


def _chosen_labels(results: Results, given: str | Iterable[str] | None) -> tuple[str, ...]:
    names = [given] if isinstance(given, str) else list(given or ())
    labels = tuple(dict.fromkeys(checked_label(name, results.labels) for name in names))
    for label in labels:
        if label not in results.labels:
            raise WoodnoteError(
                f"These results have no label {label!r}. Use one of: {', '.join(results.labels)}."
            )
    return labels or results.labels


def _check_some_chosen(results: Results, selection: Selection) -> None:
    sites = results.sites["site"].to_list()
    if selection.site is not None and selection.site not in sites:
        raise WoodnoteError(f"These results have no site {selection.site!r}. Use one of: {', '.join(sites)}.")
    if chosen_files(results, selection).is_empty():
        raise WoodnoteError(
            "No analysed recording lies in that site and period. The report shows which site recorded when."
        )


def _summary(request: Request, every: str) -> pl.LazyFrame:
    files = request.results.files.filter("counted")
    untimed = files["local_start_time"].null_count()
    if untimed == files.height:
        raise WoodnoteError(
            "No recording has a usable time to summarise by. Export `table='windows'` instead."
        )
    if untimed:
        warn(f"Left out {untimed:,} of {files.height:,} recordings, which have no usable time.")
    return summary(request.results, every).lazy()
