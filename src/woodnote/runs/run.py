"""Bringing a results folder up to date with the files found."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from woodnote.analysis.interface import Analyzer
from woodnote.analysis.rows import FileRow, RecordingRows
from woodnote.errors import WoodnoteError, warn
from woodnote.recordings.discovery import FoundFile, find_recordings, locate
from woodnote.results.layout import SIMULATED
from woodnote.results.writing import ResultsWriter
from woodnote.runs.interrupts import deferring_ctrl_c
from woodnote.runs.plan import Plan
from woodnote.runs.progress import OnProgress, Progress, estimate_seconds
from woodnote.runs.runners import KILLED_WORKERS, Runner
from woodnote.runs.work import Listener, analyze_guarded
from woodnote.storage import writing
from woodnote.wording import counted

_log = logging.getLogger(__name__)

_SAVE_FURTHER_EVERY_S = 20.0
_RUNNING = ".running"


@dataclass(frozen=True)
class RunSummary:
    """What became of the files found. Each has one of `rows`, and is new, done earlier or skipped.

    `new_s` is the recorded time of the new ones. `moved` counts those recognised in another place or format,
    and `displaced` those that lie where an earlier card's did. Of the files from earlier runs, `missing` or
    `dropped` counts those that have left the input folders, and `others` those from elsewhere.
    """

    rows: list[FileRow]
    new: int
    new_s: float
    moved: int
    displaced: int
    missing: int
    dropped: int
    others: int
    elapsed_s: float

    @property
    def skipped(self) -> list[FileRow]:
        return [row for row in self.rows if row.status == "skipped"]

    @property
    def partial(self) -> list[FileRow]:
        return [row for row in self.rows if row.status == "partial"]

    @property
    def earlier(self) -> int:
        return len(self.rows) - self.new - len(self.skipped)


def find_inputs(inputs: Iterable[Path | str], out: Path) -> list[FoundFile]:
    """The recordings, without clips exported into `out`. The demo's audio never joins real audio."""
    found = find_recordings(inputs)
    if real := [file for file in found if SIMULATED not in (*file.root.parts, *file.file.split("/"))]:
        if (out / SIMULATED).is_dir():
            raise WoodnoteError(f"{out} holds the demo's simulated results. Give `out=` a new folder.")
        found = real
    around = {root for root in {file.root for file in found} if root in out.parents}
    return [file for file in found if file.root not in around or out not in file.path.parents]


def update_results(
    found: Sequence[FoundFile],
    writer: ResultsWriter,
    analyzers: Mapping[str, Analyzer],
    runner: Runner,
    *,
    on_progress: OnProgress | None = None,
    isolate: bool = False,
    is_premature: Callable[[FoundFile, FileRow], bool] | None = None,
    searched: Sequence[Path] = (),
    drop_missing: bool = False,
) -> RunSummary:
    """Analyse what is new, changed or failed before. Rows that are `is_premature` are left out entirely.

    `searched` are the folders of which `found` holds every recording.
    """
    started = time.monotonic()
    plan = Plan(found, writer)
    new: list[FileRow] = []

    with _noting_crashes(writer.folder) as crashed, deferring_ctrl_c() as check_ctrl_c:
        retried = map(plan.failed_before, plan.jobs)
        suspect = crashed or any(row and row.problem == KILLED_WORKERS for row in retried)
        seconds = estimate_seconds(plan.jobs, open_files=not suspect)
        progress = Progress(seconds, on_progress)

        def advanced(file: FoundFile, seconds: float) -> None:
            check_ctrl_c()
            progress.advance(file, seconds)

        def waiting() -> None:
            check_ctrl_c()
            writer.save_if_due()

        work = partial(analyze_guarded, settings=writer.settings, analyzers=analyzers)
        first = {file: seconds[file] for file in plan.jobs if plan.takes_a_path(file)}
        for jobs in filter(None, (first, {file: seconds[file] for file in plan.jobs if file not in first})):
            with closing(
                runner(jobs, work, Listener(advanced, waiting), isolate=isolate or suspect)
            ) as outcomes:
                for file, result in outcomes:
                    if not (is_premature and is_premature(file, result.file)) and plan.store(file, result):
                        new.append(result.file)
                    analysed = result.file.status != "skipped"
                    progress.finish(file, (result.file.duration_s or 0.0) if analysed else 0.0)
                    check_ctrl_c()
        plan.save()
    plan.merge_conversions()
    missing = plan.missing(searched)
    others = len(writer.rows.keys() - {row.file_id for row in plan.rows.values()}) - len(missing)
    if drop_missing:
        writer.remove(missing)

    return RunSummary(
        rows=[plan.rows[file] for file in plan.found if file in plan.rows],
        new=len(new),
        new_s=sum(row.recorded_s or 0.0 for row in new),
        moved=plan.moved,
        displaced=plan.displaced,
        missing=0 if drop_missing else len(missing),
        dropped=len(missing) if drop_missing else 0,
        others=others,
        elapsed_s=time.monotonic() - started,
    )


@contextmanager
def _noting_crashes(folder: Path) -> Iterator[bool]:
    """Yield whether the last run died. If a file killed it, this run must not open that one itself."""
    marker = folder / _RUNNING
    crashed = marker.exists()
    with writing(marker):
        marker.touch()
    try:
        yield crashed
    finally:
        with suppress(OSError):
            marker.unlink()


def fill_further_tables(
    found: Sequence[FileRow], writer: ResultsWriter, analyzers: Mapping[str, Analyzer], runner: Runner
) -> None:
    """Run these analyzers alone on those of the recordings `found` that lack their rows."""
    lacking = set().union(*map(writer.lacking, analyzers))
    rows = {
        FoundFile(locate(row.input_folder, ""), row.file, row.size_bytes, row.modified_ns): row
        for row in found
        if row.file_id in lacking
    }
    if not rows:
        return
    _log.info(f"Measuring the new indices in {counted(len(rows), 'file')} that were analysed earlier.")
    work = partial(analyze_guarded, settings=writer.settings, analyzers=analyzers)
    unsaved: list[RecordingRows] = []
    save_at = time.monotonic() + _SAVE_FURTHER_EVERY_S
    with deferring_ctrl_c() as check_ctrl_c:
        listener = Listener(lambda file, seconds: check_ctrl_c(), check_ctrl_c)
        with closing(
            runner(estimate_seconds(rows, open_files=True), work, listener, isolate=False)
        ) as outcomes:
            for file, outcome in outcomes:
                if outcome.tables:
                    unsaved.append(RecordingRows(rows[file], outcome.tables))
                else:
                    warn(f"{file.path} could not be read again, so its new indices stay empty.")
                if time.monotonic() >= save_at:
                    writer.extend(unsaved)
                    unsaved, save_at = [], time.monotonic() + _SAVE_FURTHER_EVERY_S
    writer.extend(unsaved)
