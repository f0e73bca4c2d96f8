"""`woodnote analyze` and `woodnote watch`."""

import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

from woodnote.analysis.settings import Settings
from woodnote.errors import WoodnoteError, warn
from woodnote.indices.presets import DEFAULT_PRESET
from woodnote.model.file import load_model
from woodnote.model.model import Model
from woodnote.options import takes
from woodnote.recordings.discovery import FoundFile
from woodnote.results.defaults import Defaults, remember
from woodnote.results.labels_file import follow_recordings
from woodnote.results.reading import Results, open_results
from woodnote.results.writing import ResultsWriter, open_writer
from woodnote.runs.arrivals import Arrivals
from woodnote.runs.progress import OnProgress
from woodnote.runs.run import RunSummary, find_inputs, update_results
from woodnote.runs.runners import Runner, open_runner

# Listing the folder and remaking the report each rest this many times as long as they took.
_REST = 3


@dataclass(frozen=True)
class RunOptions:
    inputs: Path | str | Iterable[Path | str]
    out: Path | str
    _: KW_ONLY
    model: Path | str | None = None
    sites: Path | str | None = None
    timezone: str | None = None
    clock_offset: str | None = None
    workers: int | None = None
    indices: str = DEFAULT_PRESET
    index_seconds: float | None = None
    index_every: float | None = None
    denoise: bool = False
    channel: int | None = None
    report: bool = True
    scheduler: str | None = None
    on_summary: Callable[[RunSummary], None] | None = None

    def paths(self) -> tuple[list[Path], Path]:
        """The inputs and the results folder."""
        inputs = [self.inputs] if isinstance(self.inputs, Path | str) else self.inputs
        return [Path(given).expanduser() for given in inputs], Path(self.out).expanduser().resolve()


@dataclass(frozen=True, kw_only=True)
class AnalyzeOptions(RunOptions):
    on_progress: OnProgress | None = None


@dataclass(frozen=True, kw_only=True)
class WatchOptions(RunOptions):
    settle_s: float = 3.0
    stop: threading.Event | None = None
    on_start: Callable[[], None] | None = None


@takes(AnalyzeOptions)
def analyze(options: AnalyzeOptions) -> Results:
    """Analyse the recordings in `inputs`, folders or files, into the results folder `out`.

    Called again, it does only the files that are new, have changed or failed to read.
    """
    inputs, out = options.paths()
    found = find_inputs(inputs, out)
    if not found:
        raise WoodnoteError(
            f"There are no recordings in {', '.join(map(str, inputs))}. Give a folder that holds WAV, FLAC, "
            "Ogg, Opus, MP3 or AIFF files, at any depth."
        )
    with _open_run(options, found, out) as (writer, model, runner):
        summary = update_results(found, writer, model, runner, on_progress=options.on_progress)
    if options.on_summary:
        options.on_summary(summary)
    if len(summary.skipped) == len(summary.rows):
        problem = Counter(row.problem for row in summary.skipped).most_common(1)[0][0]
        example = next(row.file for row in summary.skipped if row.problem == problem)
        raise WoodnoteError(f"No file could be analysed. {example}: {problem}")
    return _publish(out, report=options.report)


@takes(WatchOptions)
def watch(options: WatchOptions) -> Results:
    """Analyse recordings as they arrive, and keep the report fresh, until `stop` is set or Ctrl-C.

    A file is taken once it has not changed for `settle_s`. `on_summary` hears of each batch that brought
    something new. Troubles that the watch outlasts, such as an absent drive, are warnings.
    """
    settle_s, stop = options.settle_s, options.stop or threading.Event()
    if not 0 < settle_s <= 86_400:
        raise WoodnoteError(f"`settle_s=` is {settle_s:g}. Give seconds above 0, up to 86400.")
    folders, out = options.paths()

    def look() -> list[FoundFile]:
        present = [folder for folder in folders if os.path.exists(folder)]  # noqa: PTH110 (never raises)
        for folder in set(folders) - set(present):
            warn(f"{folder} has gone. Its rows are kept, and watching goes on when it is back.")
        with suppress(WoodnoteError):  # it went this very moment
            return find_inputs(present, out)
        return []

    arrivals = Arrivals(settle_s)
    with _open_run(options, find_inputs(folders, out), out) as (writer, model, runner):
        if options.on_start:
            options.on_start()
        # An earlier watch may have ended between saving its rows and reporting them.
        stale, publish_at, pause_s = bool(writer.rows), 0.0, 0.0
        while not stop.wait(pause_s):
            started = time.monotonic()
            ready = arrivals.settled(look(), started)
            pause_s = max(min(settle_s / 3, 5.0), (time.monotonic() - started) * _REST)
            if ready:
                before = dict(writer.rows)
                # Nobody is there to restart a watch, so files are always opened by worker processes.
                summary = update_results(
                    ready, writer, model, runner, isolate=True, is_premature=arrivals.is_premature
                )
                if writer.rows != before:
                    stale = True
                    if options.on_summary:
                        options.on_summary(summary)
            if stale and ((started := time.monotonic()) >= publish_at or stop.is_set()):
                try:
                    _publish(out, report=options.report)
                    stale = False
                except WoodnoteError as error:  # such as a sites table that is being edited
                    warn(str(error))
                publish_at = time.monotonic() + (time.monotonic() - started) * _REST
    return _publish(out, report=options.report) if stale else open_results(out)


@contextmanager
def _open_run(
    options: RunOptions, found: list[FoundFile], out: Path
) -> Iterator[tuple[ResultsWriter, Model, Runner]]:
    defaults = Defaults.checked(options.sites, options.timezone, options.clock_offset)
    model = load_model(options.model)
    settings = Settings.for_model(
        model,
        indices=options.indices,
        index_seconds=options.index_seconds,
        index_every=options.index_every,
        denoise=options.denoise,
        channel=options.channel,
    )
    with (
        open_runner(found, workers=options.workers, scheduler=options.scheduler) as runner,
        open_writer(out, settings) as writer,
    ):
        remember(out, defaults)
        yield writer, model, runner


def _publish(out: Path, *, report: bool) -> Results:
    """Bring what depends on the rows up to date: people's labels of audio that moved, and the report."""
    results = open_results(out)
    follow_recordings(results)
    for warning in results.warnings:
        warn(warning)
    if report:
        from woodnote.reporting.report import write_report

        write_report(results)
    return results
