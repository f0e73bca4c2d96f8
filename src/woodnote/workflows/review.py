"""`review`: listen to windows in the browser, and label them."""

import getpass
import webbrowser
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Thread

from woodnote.errors import warn
from woodnote.results.audio_paths import audio_folder
from woodnote.results.labels_file import find_store, follow_recordings, remember_store, stores_about
from woodnote.results.reading import open_results
from woodnote.reviewing.app import create_app
from woodnote.reviewing.commands import next_commands
from woodnote.reviewing.server import address, listen, make_server, run
from woodnote.reviewing.session import Session


@dataclass(frozen=True)
class Review:
    """A running app. `labels` is the file of decisions, and `commands` fit and use a model from it."""

    url: str
    labels: Path
    commands: list[str]
    stop: Callable[[], None]


def review(
    folder: Path | str,
    *,
    port: int | None = None,
    sites: Path | str | None = None,
    timezone: str | None = None,
    clock_offset: str | None = None,
    thresholds: Path | str | Mapping[str, float] | None = None,
    labels: Path | str | None = None,
    reviewer: str | None = None,
    audio: Path | str | None = None,
    open_browser: bool = True,
    on_ready: Callable[[Review], None] | None = None,
) -> Path:
    """Serve the app until Ctrl-C or `Review.stop`, and return the file of labels, which `adapt` takes.

    `labels` names that file; by default it is found, or made beside the results folder. `audio` is where
    the recordings are, if they have moved since the analysis.
    """
    results = open_results(
        folder, sites=sites, timezone=timezone, clock_offset=clock_offset, thresholds=thresholds
    )
    moved_to = audio_folder(audio)
    store = find_store(results, labels)
    if store.tally():
        remember_store(store)
    follow_recordings(results, moved_to)
    for line in results.warnings:
        warn(line)
    for other in {other.path for other in stores_about(results)} - {store.path}:
        warn(f"{other} also has labels of these recordings. To add to it instead, give `labels=`.")
    with listen(port) as listener:
        session = Session(results, store, reviewer=reviewer or _login(), audio=moved_to)
        server = make_server(create_app(session))

        def stop() -> None:
            server.should_exit = True

        # Requests wait in the listening socket for the moment that the server still needs.
        ready = Review(address(listener), store.path, next_commands(session), stop)
        with closing(session), suppress(KeyboardInterrupt):
            if on_ready:
                on_ready(ready)
            if open_browser:
                # A text-mode browser does not return until it is closed.
                Thread(target=webbrowser.open, args=(ready.url,), daemon=True).start()
            run(server, listener)
    return store.path


def _login() -> str:
    try:
        return getpass.getuser()
    except (OSError, KeyError, ImportError):  # The page then asks for a name.
        return ""
