"""One sitting of review: a results folder, its windows in memory, and the store of decisions."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from threading import RLock
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from woodnote.annotations.answers import disputed
from woodnote.annotations.names import checked_label, in_order, tidy
from woodnote.annotations.store import Decision, Recording, State
from woodnote.errors import RecordingError, WoodnoteError
from woodnote.model.space import EMBEDDING_SIZE
from woodnote.results.audio_paths import as_analysed, find_recording
from woodnote.results.labels_file import SurveyStore
from woodnote.results.reading import Results, open_results
from woodnote.results.selection import WindowTable
from woodnote.results.species import IMPORTED, species_named
from woodnote.reviewing.folder import Folder
from woodnote.stats.checks import Check, check_sample
from woodnote.stats.sample import Sample


class NotAnalysedError(WoodnoteError):
    """A request names a window or a label that these results do not have."""


@dataclass(frozen=True)
class Window:
    """A row of the window table, with its recording's row of the files table."""

    values: dict[str, Any]
    file: dict[str, Any]

    @property
    def span_s(self) -> tuple[float, float]:
        return self.values["start_s"], self.values["end_s"]


class Session:
    """`reviewer` is the name that a new tab starts with, and `audio` a folder that the recordings moved to.

    `survey` and `edition` tell a page whether its port still serves the same folder, and the same windows.
    """

    def __init__(
        self,
        results: Results,
        store: SurveyStore,
        *,
        reviewer: str,
        audio: Path | None = None,
    ) -> None:
        self.results = results
        self.store = store
        self.reviewer = reviewer
        self.windows = WindowTable(results, ["novelty", *(f"{label}_score" for label in results.labels)])
        if self.windows.frame.is_empty():
            raise WoodnoteError(f"{results.path} has no classified windows to review. Its report says why.")
        self.audio = audio
        self.species = {
            label: name for label, name in results.manifest.species.items() if label not in results.labels
        }
        self.sample = lru_cache(8)(self._sample)
        self._loading = RLock()
        self.folder = Folder(results, store)
        self.survey = _digest(results.path, store.path)
        recordings = self.windows.files["recording_id"]
        self.edition = _digest(results.settings.model_fingerprint, self.windows.frame.height, *recordings)

    @cached_property
    def embeddings(self) -> NDArray[np.int8]:
        """Each row's embedding. They are half of the results, so they are read only when first wanted."""
        found = np.zeros((self.windows.frame.height, EMBEDDING_SIZE), np.int8)
        # One rising number for each row, to search by. No recording lasts 10^8 s.
        key = pl.col("recording") * 1e8 + pl.col("start_s")
        keys = self.windows.frame.select(key).to_series().to_numpy()
        stored = self.windows.numbered(self.on_disk().scan_embeddings())
        for batch in stored.select("embedding", key=key).collect_batches():
            wanted = batch["key"].to_numpy()
            rows = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            counted = keys[rows] == wanted
            found[rows[counted]] = batch["embedding"].to_numpy()[counted]
        return found

    def on_disk(self) -> Results:
        """For reading stored rows: another run may have rewritten the parts since the app started."""
        return open_results(self.results)

    def has_scores(self, label: str) -> bool:
        return label in self.results.labels or label in self.species

    def frame(self, label: str) -> pl.DataFrame:
        """The windows, with this label's scores if it has any. A species' are null where none was sought."""
        with self._loading:
            if label in self.species:
                self.windows.add_species(self.results, label)
            return self.windows.frame

    def rows(self, windows: Iterable[tuple[str, float]]) -> list[int]:
        """The rows of those of these windows, named by recording and start, that the session has."""
        return [row for window in windows if (row := self.windows.row(*window)) is not None]

    def window(self, recording_id: str, start_s: float) -> Window:
        row = self.windows.row(recording_id, start_s)
        if row is None:
            raise NotAnalysedError("These results have no such window. Reload the page.")
        values = self.windows.frame.row(row, named=True)
        return Window(values, self.windows.files.row(values["recording"], named=True))

    def recording(self, window: Window) -> Recording:
        return find_recording(self.results, window.file, self.audio)

    def labels(self, decisions: Iterable[Decision]) -> tuple[str, ...]:
        """The model's labels, then those that people added. Imported species are apart."""
        used = {decision.label for decision in decisions}
        return (*self.results.labels, *in_order(label for label in used if not self.has_scores(label)))

    def spell(self, name: str) -> str:
        """A typed name as a label: `Bird` is `birds`, and `Gibbon` is the `gibbon` already in use."""
        if self.has_scores(name):
            return name
        return species_named(self.results, name) or checked_label(name, self.labels(self.store.decisions()))

    def decisions_about(self, window: Window) -> list[Decision]:
        decisions = self.store.decisions(recording=window.file["recording_id"])
        return [decision for decision in decisions if decision.start_s == window.span_s[0]]

    def disputed_rows(self, decisions: list[Decision]) -> list[int]:
        """A window's row for each of its labels on which reviewers disagree."""
        return self.rows(question[:2] for question in disputed(decisions))

    def decide(
        self,
        window: Window,
        states: Mapping[str, State],
        reviewer: str,
        *,
        sampled: str | None = None,
        settles: bool = False,
    ) -> list[int]:
        """Save the decisions. `sampled` is the label whose random sample asked about this window."""
        if not tidy(reviewer):
            raise WoodnoteError("Enter your name at the top of the page: each decision records who made it.")
        recording = self._recording_to_label(window, needs_audio=set(states.values()) != {"unknown"})
        decisions = [
            Decision(
                recording.recording_id,
                *window.span_s,
                label=self.spell(label),
                state=state,
                reviewer=tidy(reviewer),
                sample=self.sample(label).tag if label == sampled else None,
                settles=settles,
            )
            for label, state in states.items()
        ]
        return self.store.add(recording, decisions)

    def _recording_to_label(self, window: Window, *, needs_audio: bool) -> Recording:
        try:
            return self.recording(window)
        except RecordingError as error:
            if needs_audio:
                raise RecordingError(f"Without its sound, a window can only be unknown. {error}") from error
            known = self.store.recordings().get(window.file["recording_id"])
            return known or as_analysed(self.results, window.file)

    def threshold(self, label: str) -> float:
        if not self.has_scores(label):
            raise NotAnalysedError(
                f"The model has no scores for {label} yet. Label examples of it, then fit a model."
            )
        return self.folder.thresholds()[label]

    def _sample(self, label: str) -> Sample:
        self.threshold(label)
        with self._loading:
            self.frame(label)
            return Sample(
                self.windows, label, IMPORTED if label in self.species else self.results.scored_by(label)
            )

    def check(self, label: str, width: float) -> Check:
        return check_sample(
            self.sample(label), self.store.decisions(label=label), self.threshold(label), width
        )


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
