"""`woodnote import`."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import polars as pl

from woodnote.annotations.store import Store, is_store
from woodnote.errors import WoodnoteError, warn
from woodnote.exports.sheet import open_sheet, read_answers
from woodnote.options import takes
from woodnote.results.audio_paths import as_analysed
from woodnote.results.labels_file import find_store
from woodnote.results.reading import ReadingOptions, Results
from woodnote.stats.checks import check_answers
from woodnote.stats.corrections import read_samples
from woodnote.tables.read import Table
from woodnote.wording import counted, percent

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Import(ReadingOptions):
    inputs: PathLike[str] | str | Iterable[PathLike[str] | str]
    into: Results | PathLike[str] | str
    _: KW_ONLY
    labels: Path | str | None = None
    reviewer: str | None = None


class _Ready(NamedTuple):
    """A file that has been read and checked. `save` stores its `count` rows, and says how many were new."""

    path: Path
    kind: str
    count: int
    save: Callable[[], int]


@takes(_Import)
def import_files(given: _Import) -> pl.DataFrame:
    """Take in answered sheets from `export`'s "sample", and colleagues' labels files.

    Every file is checked before any is saved, and importing one again changes nothing.

    Parameters
    ----------
    inputs
        A file or a folder, or several.
    into
        A results folder, or `Results`.
    sites, timezone, clock_offset, thresholds
        As in `open_results`.
    labels
        The labels file to add to, by default the survey's own.
    reviewer
        Who answered the rows of a sheet that name nobody.

    Returns
    -------
    A row for each `file`, with its `kind`, how many `rows` it gave, and how many were `new`.

    Examples
    --------
    >>> import polars as pl
    >>> sheet = woodnote.export("results", "sample", "sheet.csv", label="birds", limit=3)
    >>> pl.read_csv(sheet).with_columns(answer=pl.lit("unknown")).write_csv("answered.csv")
    >>> woodnote.import_files("answered.csv", "results", labels="expert.sqlite")["new"].to_list()
    [3]
    """
    results = given.open(given.into)
    store = find_store(results, given.labels)
    ready = [
        _labels_file(source, results, store)
        if isinstance(source, Store)
        else _sheet(source, results, store, given.reviewer)
        for source in _sources(given.inputs)
    ]
    rows = []
    for path, kind, count, save in ready:
        new = save()
        _log.info(f"{path}: {counted(count, 'answer')}, {new:,} of them new.")
        rows.append((str(path), kind, count, new))
    if any(row[-1] for row in rows):
        _log.info(f"They are saved in {store.path}. Run `woodnote report` to show them in the report.")
        _say_progress(results, store)
    schema = {"file": pl.String, "kind": pl.String, "rows": pl.Int64, "new": pl.Int64}
    return pl.DataFrame(rows, schema=schema, orient="row")


def _sources(inputs: PathLike[str] | str | Iterable[PathLike[str] | str]) -> Iterator[Store | Table]:
    """A file that was named must be readable. In a folder, one that is not is passed over."""
    for name in [inputs] if isinstance(inputs, PathLike | str) else inputs:
        path = Path(name).expanduser()
        if not path.is_dir():
            yield _source(path)
            continue
        found = 0
        # Excel's lock files start with ~.
        for file in sorted(path.rglob("[!.~]*")):
            if file.suffix.lower() in _TABLE_SUFFIXES or is_store(file):
                try:
                    yield _source(file)
                    found += 1
                except WoodnoteError as error:
                    warn(f"Not imported: {error}")
        if not found:
            raise WoodnoteError(f"{path} holds no sheet of answers and no labels file.")


def _source(path: Path) -> Store | Table:
    return Store(path) if is_store(path) else open_sheet(path)


def _sheet(sheet: Table, results: Results, store: Store, reviewer: str | None) -> _Ready:
    decisions = read_answers(sheet, results, reviewer)
    if not decisions:
        warn(f"{sheet.path} has nothing in its column 'answer'. Was it saved after it was filled in?")
        return _Ready(sheet.path, "sheet", 0, lambda: 0)
    new = {decision.recording_id for decision in decisions} - store.recordings().keys()
    files = results.files.filter(pl.col("recording_id").is_in(new)).sort("counted")
    recordings = [as_analysed(results, file) for file in files.iter_rows(named=True)]
    return _Ready(
        sheet.path, "sheet", len(decisions), lambda: len(store.add_all(recordings, decisions, only_new=True))
    )


def _labels_file(theirs: Store, results: Results, store: Store) -> _Ready:
    decisions = theirs.decisions()
    if {decision.recording_id for decision in decisions}.isdisjoint(results.files["recording_id"]):
        raise WoodnoteError(f"{theirs.path} has no labels of the recordings in {results.path}.")
    return _Ready(theirs.path, "labels", len(decisions), lambda: store.copy_from(theirs))


def _say_progress(results: Results, store: Store) -> None:
    for label, answers in read_samples(results, store.path).items():
        check = check_answers(answers, results.thresholds[label])
        if share := check.overall.corrected:
            _log.info(
                f"The corrected share of {label} is {percent(share.value)} ({percent(share.low)} to "
                f"{percent(share.high)}). {check.progress}"
            )
