"""`woodnote watch`."""

import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from woodnote.analysis.arrivals import Arrivals
from woodnote.analysis.run import RunSummary, find_inputs, update_results
from woodnote.analysis.runners import open_runner
from woodnote.errors import WoodnoteError
from woodnote.indices.presets import DEFAULT_PRESET
from woodnote.model.file import load_model
from woodnote.recordings.discovery import FoundFile
from woodnote.results.defaults import Defaults, remember
from woodnote.results.reading import Results, open_results
from woodnote.results.settings import Settings
from woodnote.results.writing import open_writer
from woodnote.workflows.analyze import publish

# Listing the folder and remaking the report each rest this many times as long as they took.
_REST = 3


def watch(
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
    settle_s: float = 3.0,
    stop: threading.Event | None = None,
    on_start: Callable[[], None] | None = None,
    on_summary: Callable[[RunSummary], None] | None = None,
    on_warning: Callable[[str], None] | None = None,
) -> Results:
    """Analyse recordings as they arrive, and keep the report fresh, until `stop` is set or Ctrl-C.

    A file is taken once it has not changed for `settle_s`. `on_summary` hears of each batch that brought
    something new, and `on_warning` once of each trouble that the watch outlasts, such as an absent drive.
    The other options are those of `analyze`.
    """
    if not 0 < settle_s <= 86_400:
        raise WoodnoteError(f"--settle-seconds is {settle_s:g}. Give seconds above 0, up to 86400.")
    folders = [Path(given).expanduser() for given in ([inputs] if isinstance(inputs, Path | str) else inputs)]
    out = Path(out).expanduser().resolve()
    stop = stop or threading.Event()
    defaults = Defaults.checked(sites, timezone, clock_offset)
    found = find_inputs(folders, out)
    loaded = load_model(model)
    settings = Settings.for_model(
        loaded,
        indices=indices,
        index_seconds=index_seconds,
        index_every=index_every,
        denoise=denoise,
        channel=channel,
    )
    warned: set[str] = set()

    def warn(text: str) -> None:
        if on_warning and text not in warned:
            warned.add(text)
            on_warning(text)

    def look() -> list[FoundFile]:
        present = [folder for folder in folders if os.path.exists(folder)]  # noqa: PTH110 (never raises)
        for folder in set(folders) - set(present):
            warn(f"{folder} has gone. Its rows are kept, and watching goes on when it is back.")
        with suppress(WoodnoteError):  # it went this very moment
            return find_inputs(present, out)
        return []

    arrivals = Arrivals(settle_s)
    with (
        open_runner(found, workers=workers, scheduler=scheduler) as runner,
        open_writer(out, settings) as writer,
    ):
        remember(out, defaults)
        if on_start:
            on_start()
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
                    ready, writer, loaded, runner, isolate=True, is_premature=arrivals.is_premature
                )
                if writer.rows != before:
                    stale = True
                    if on_summary:
                        on_summary(summary)
            if stale and ((started := time.monotonic()) >= publish_at or stop.is_set()):
                try:
                    publish(out, report=report, on_warning=warn)
                    stale = False
                except WoodnoteError as error:  # such as a sites table that is being edited
                    warn(str(error))
                publish_at = time.monotonic() + (time.monotonic() - started) * _REST
    return publish(out, report=report, on_warning=warn) if stale else open_results(out)
