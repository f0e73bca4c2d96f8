"""The survey's labels file: the one that its defaults.json names, which lies outside the results folder."""

import logging
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from woodnote.annotations.store import Decision, Store
from woodnote.errors import RecordingError, WoodnoteError, warn
from woodnote.recordings.identity import Recording, is_as_long, recognise
from woodnote.results.audio_paths import as_analysed, find_recording
from woodnote.results.defaults import name_file, named_file
from woodnote.results.writing import ResultsWriter

if TYPE_CHECKING:
    from woodnote.results.reading import Results

_log = logging.getLogger(__name__)

STORE_SUFFIX = "-labels.sqlite"


class SurveyStore(Store):
    """A labels file under the ids that these results give its recordings. Saving makes it the survey's."""

    def __init__(self, path: Path, results: "Results", *, lost: bool = False) -> None:
        super().__init__(path)
        self._results, self._lost = results, lost

    @cached_property
    def ids(self) -> dict[str, str]:
        """The results' id for each of the file's recordings that they hold."""
        labelled, files = super().recordings(), self._results.files.filter(pl.col("status") != "skipped")
        counted = set(files.filter(pl.col("copy_of").is_null())["recording_id"])
        ids = {identity: identity for identity in labelled.keys() & counted}
        if rest := [known for identity, known in labelled.items() if identity not in ids]:
            # The labels of a copy hold for its original, unless one of them was trimmed.
            originals = files.select(copy_of="file_id", original="recording_id", length_s="duration_s")
            files = files.join(originals, on="copy_of", how="left").with_columns(
                bytes_id=pl.coalesce("bytes_id", "recording_id"),
                recording_id=pl.when(is_as_long(pl.col("length_s")))
                .then("original")
                .otherwise("recording_id"),
            )
            analysed = (as_analysed(self._results, file) for file in files.iter_rows(named=True))
            ids |= {identity: found.recording_id for identity, found in recognise(rest, analysed).items()}
        return ids

    def decisions(self, *, recording: str | None = None, label: str | None = None) -> list[Decision]:
        if not self._stored_ids:
            return super().decisions(recording=recording, label=label)
        renamed = (_as(d, self.ids.get(d.recording_id)) for d in super().decisions(label=label))
        return [decision for decision in renamed if recording in (None, decision.recording_id)]

    def recordings(self) -> dict[str, Recording]:
        renamed = (known.named(self.ids.get(identity)) for identity, known in super().recordings().items())
        return {known.recording_id: known for known in renamed}

    def add_all(
        self, recordings: Sequence[Recording], decisions: Sequence[Decision], *, only_new: bool = False
    ) -> list[int]:
        self._refuse_if_lost()
        recordings = [known.named(self._stored_ids.get(known.recording_id)) for known in recordings]
        decisions = [_as(decision, self._stored_ids.get(decision.recording_id)) for decision in decisions]
        ids = super().add_all(recordings, decisions, only_new=only_new)
        self.name_in_survey()
        return ids

    def copy_from(self, other: Store) -> int:
        self._refuse_if_lost()
        new = Store(self.path).copy_from(Store(other.path))
        for cached in ("ids", "_stored_ids"):
            vars(self).pop(cached, None)
        self.name_in_survey()
        return new

    def name_in_survey(self) -> None:
        with suppress(WoodnoteError):  # Read-only results still find a file that lies beside them.
            name_file(self._results.path, "labels", self.path)

    @cached_property
    def _stored_ids(self) -> dict[str, str]:
        return {own: stored for stored, own in self.ids.items() if stored != own}

    def _refuse_if_lost(self) -> None:
        if self._lost and not self.path.exists():
            raise self.missing()


def find_store(results: "Results", path: os.PathLike[str] | str | None = None) -> SurveyStore:
    """The file at `path`, or else the survey's own. The first decision creates it beside the results."""
    if path is not None:
        return SurveyStore(checked_path(path, results.path), results)
    named = named_file(results.path, "labels")
    store = SurveyStore(named, results, lost=not named.exists()) if named else _first_store(results)
    if named and not named.exists():
        warn(str(store.missing()))
    return store


def checked_path(labels: os.PathLike[str] | str, folder: Path) -> Path:
    path = Path(labels).expanduser().resolve()
    if path.is_relative_to(folder):
        raise WoodnoteError(
            f"{path} is inside the results folder, and would be lost with it. Keep the labels outside."
        )
    return path


def follow_recordings(
    results: "Results", audio: Path | None = None, store: SurveyStore | None = None
) -> None:
    """Tell the labels file where audio that has moved is now: where it was analysed, or in `audio`."""
    # A read-only file must not fail an analysis. `adapt` names any audio that it cannot find.
    with suppress(WoodnoteError):
        store = store or find_store(results)
        labelled = Store(store.path).recordings()
        lost = {own: stored for stored, own in store.ids.items() if not labelled[stored].is_at_its_path()}
        moved = []
        for file in results.files.filter(pl.col("recording_id").is_in(list(lost))).iter_rows(named=True):
            with suppress(RecordingError):
                moved.append(find_recording(results, file, audio).named(lost[file["recording_id"]]))
        if moved:
            store.relocate(moved)


def keep_released_sample(results: "Results", writer: ResultsWriter) -> None:
    """Give new results the ids of release 7a1272a, if it drew a sample with their model.

    A sample's order follows from the ids of all recordings, and its answers count only in that order.
    """
    sampled, model = set(), writer.settings.model_fingerprint
    with suppress(WoodnoteError):  # A damaged labels file must not fail an analysis.
        sampled = {d.recording_id for d in Store(find_store(results).path).decisions() if d.sample == model}
    ids = {row.recording_id: row.bytes_id for row in writer.rows.values() if row.bytes_id}
    if any(released in sampled and released != own for own, released in ids.items()):
        writer.move(
            {
                key: replace(row, recording_id=row.bytes_id, edit_of=ids.get(row.edit_of))
                for key, row in writer.rows.items()
                if row.bytes_id
            }
        )


def _first_store(results: "Results") -> SurveyStore:
    """For a survey that names none yet: the file named after it, or the only one about its recordings."""
    own = SurveyStore(results.path.with_name(results.path.name + STORE_SUFFIX), results)
    beside = {path.resolve() for path in results.path.parent.glob(f"*{STORE_SUFFIX}")}
    found = []
    for path in sorted((beside | _released_list()) - {own.path}):
        with suppress(WoodnoteError):  # A damaged file of another survey must not stop this one.
            if (other := SurveyStore(path, results)).ids:
                found.append(other)
    has_own = own.path.exists()
    if len(found) == 1 and not has_own:
        _log.info(f"This survey uses the labels in {found[0].path}.")
        found[0].name_in_survey()
        return found[0]
    for other in found:
        # Release 7a1272a used such files without being told to.
        if other.path not in beside or (not has_own and other.format_version() == 1):
            own.copy_from(other)
            warn(f"The labels in {other.path} were copied into this survey's own file, {own.path}.")
        else:
            warn(
                f"{other.path} also has labels of these recordings, and is not used. Give it as `labels=`, "
                f'or add its labels with: woodnote import "{other.path}" --into "{results.path}"'
            )
    if has_own:
        own.name_in_survey()
    return own


def _released_list() -> set[Path]:
    """The labels files that release 7a1272a listed in the user's data folder. Nothing is added to it."""
    variable, usual = {
        "win32": ("LOCALAPPDATA", "~/AppData/Local"),
        "darwin": ("XDG_DATA_HOME", "~/Library/Application Support"),
    }.get(sys.platform, ("XDG_DATA_HOME", "~/.local/share"))
    with suppress(OSError, RuntimeError):
        data = Path(os.environ.get(variable) or usual).expanduser()
        entries = Path(os.environ.get("WOODNOTE_STATE_DIR") or data / "woodnote", "label-stores-1")
        return {Path(os.fsdecode(entry.read_bytes())) for entry in entries.glob("[!.]*")}
    return set()


def _as(decision: Decision, recording_id: str | None) -> Decision:
    return replace(decision, recording_id=recording_id or decision.recording_id)
