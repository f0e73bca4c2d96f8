"""`woodnote analyze`."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

from woodnote.analysis.progress import OnProgress
from woodnote.analysis.run import RunSummary, find_inputs, update_results
from woodnote.analysis.runners import open_runner
from woodnote.errors import WoodnoteError
from woodnote.indices.presets import DEFAULT_PRESET
from woodnote.model.file import load_model
from woodnote.results.decisions import follow_recordings
from woodnote.results.defaults import Defaults, remember
from woodnote.results.reading import Results, open_results
from woodnote.results.settings import Settings
from woodnote.results.writing import open_writer


def analyze(
    inputs: Path | str | Iterable[Path | str],
    out: Path | str,
    *,
    model: Path | str | None = None,
    sites: Path | str | None = None,
    timezone: str | None = None,
    clock_offset: str | None = None,
    workers: int | None = None,
    indices: str = DEFAULT_PRESET,
    index_seconds: float | None = None,
    index_every: float | None = None,
    denoise: bool = False,
    channel: int | None = None,
    report: bool = True,
    scheduler: str | None = None,
    on_progress: OnProgress | None = None,
    on_summary: Callable[[RunSummary], None] | None = None,
    on_warning: Callable[[str], None] | None = None,
) -> Results:
    """Analyse the recordings in `inputs`, folders or files, into the results folder `out`.

    Called again, it does only the files that are new, have changed or failed to read. The options are those
    of the command. `on_progress` gets the hours done and the hours in all; `on_summary` gets what became of
    the files, before the report is made. Raises WoodnoteError if the call is wrong or no file can be read.
    """
    inputs = [inputs] if isinstance(inputs, Path | str) else list(inputs)
    out = Path(out).expanduser().resolve()
    defaults = Defaults.checked(sites, timezone, clock_offset)
    found = find_inputs([Path(given).expanduser() for given in inputs], out)
    if not found:
        raise WoodnoteError(
            f"There are no recordings in {', '.join(map(str, inputs))}. Give a folder that holds WAV, FLAC, "
            "Ogg, Opus, MP3 or AIFF files, at any depth."
        )
    loaded = load_model(model)
    settings = Settings.for_model(
        loaded,
        indices=indices,
        index_seconds=index_seconds,
        index_every=index_every,
        denoise=denoise,
        channel=channel,
    )
    with (
        open_runner(found, workers=workers, scheduler=scheduler) as runner,
        open_writer(out, settings) as writer,
    ):
        remember(out, defaults)
        summary = update_results(found, writer, loaded, runner, on_progress=on_progress)
    if on_summary:
        on_summary(summary)
    if len(summary.skipped) == len(summary.rows):
        problem = Counter(row.problem for row in summary.skipped).most_common(1)[0][0]
        example = next(row.file for row in summary.skipped if row.problem == problem)
        raise WoodnoteError(f"No file could be analysed. {example}: {problem}")
    return publish(out, report=report, on_warning=on_warning)


def publish(out: Path, *, report: bool, on_warning: Callable[[str], None] | None) -> Results:
    """Bring what depends on the rows up to date: people's labels of audio that moved, and the report."""
    results = open_results(out)
    follow_recordings(results)
    if on_warning:
        for warning in results.warnings:
            on_warning(warning)
    if report:
        from woodnote.reporting.report import write_report

        write_report(results, on_warning=on_warning)
    return results
