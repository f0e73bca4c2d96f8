"""Which store holds people's decisions about a results folder's recordings.

A store is made beside the results folder, where its owner sees it and backs it up. A list in the
user's own data folder remembers every store, so that an analysis made anywhere else finds it again.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl
from platformdirs import user_data_path

from woodnote.annotations.store import Store
from woodnote.errors import RecordingError, WoodnoteError
from woodnote.results.audio_paths import find_recording
from woodnote.storage import replacing

if TYPE_CHECKING:
    from woodnote.results.reading import Results

STORE_SUFFIX = "-labels.sqlite"


def _list_folder() -> Path:
    """One small file for each store, so that two apps never rewrite each other's entries."""
    state = os.environ.get("WOODNOTE_STATE_DIR") or user_data_path("woodnote", appauthor=False)
    return Path(state) / "label-stores-1"


def remember_store(store: Store) -> None:
    name = os.fsencode(store.path)
    # Where the home folder is read-only, the store is still found beside the results.
    with suppress(WoodnoteError), replacing(_list_folder() / hashlib.sha256(name).hexdigest()[:16]) as entry:
        entry.write_bytes(name)


def stores_about(results: "Results") -> list[Store]:
    """The known stores with decisions about these recordings, the one with the latest decision first."""
    paths = {path.resolve() for path in results.path.parent.glob(f"*{STORE_SUFFIX}")}
    with suppress(OSError):
        paths |= {Path(os.fsdecode(entry.read_bytes())) for entry in _list_folder().glob("[!.]*")}
    analysed = set(results.files["recording_id"])
    latest = {}
    for path in sorted(paths):
        # A damaged store of some other project must not stop this one.
        with suppress(WoodnoteError):
            if times := [
                time for identity, time in Store(path).last_decided().items() if identity in analysed
            ]:
                latest[path] = max(times)
    return [Store(path) for path in sorted(latest, key=latest.__getitem__, reverse=True)]


def find_store(results: "Results", path: Path | str | None = None) -> Store:
    """The store at `path`, or else the one with labels of these recordings, or else a new one.

    Where surveys that were labelled apart are analysed together, the latest store takes in the others'.
    """
    if path is None:
        store, *others = stores_about(results) or [_own_store(results)]
        for other in others:
            store.copy_from(other)
        return store
    path = Path(path).expanduser()
    if path.resolve().is_relative_to(results.path):
        raise WoodnoteError(
            f"{path} is inside the results folder, and would be lost with it. Keep the labels outside."
        )
    return Store(path)


def _own_store(results: "Results") -> Store:
    return Store(results.path.parent / f"{results.path.name}{STORE_SUFFIX}")


def follow_recordings(results: "Results", audio: Path | None = None) -> None:
    """Tell the stores where audio that has moved is now: where it was analysed, or in `audio`."""
    for store in stores_about(results):
        # A read-only store must not fail an analysis. `adapt` names any audio that it cannot find.
        with suppress(WoodnoteError):
            lost = [identity for identity, known in store.recordings().items() if not known.is_at(known.path)]
            moved = []
            for file in results.files.filter(pl.col("recording_id").is_in(lost)).iter_rows(named=True):
                with suppress(RecordingError):
                    moved.append(find_recording(results, file, audio))
            if moved:
                store.relocate(moved)
