"""One sitting of review: a results folder, its windows in memory, and the store of decisions."""

from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

from woodnote.annotations.names import checked_label, in_order, tidy
from woodnote.annotations.store import Decision, Recording, State, Store, standing
from woodnote.errors import RecordingError, WoodnoteError
from woodnote.reporting.report import write_report
from woodnote.results.audio_paths import as_analysed, find_recording
from woodnote.results.labels_file import remember_store
from woodnote.results.reading import Results
from woodnote.results.selection import WindowTable
from woodnote.results.thresholds import save_thresholds
from woodnote.stats.precision import Check, Sample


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
    """`audio` is a folder that the recordings have moved to."""

    def __init__(
        self,
        results: Results,
        store: Store,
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
        self.embeddings = self._read_embeddings()
        self.audio = audio
        self._samples: dict[str, Sample] = {}
        self._reporter = ThreadPoolExecutor(1)
        self._report: Future[Path] | None = None
        self._report_is_behind = False
        self._changing = Lock()

    def _read_embeddings(self) -> NDArray[np.int8]:
        rows = self.windows.frame.lazy().select("row", "recording", "start_s")
        stored = self.windows.numbered(self.results.scan_embeddings()).join(rows, on=["recording", "start_s"])
        ordered = stored.select("row", "embedding").collect(engine="streaming")
        return ordered["embedding"].to_numpy()[np.argsort(ordered["row"].to_numpy())]

    def window(self, recording_id: str, start_s: float) -> Window:
        row = self.windows.row(recording_id, start_s)
        if row is None:
            raise NotAnalysedError("These results have no such window. Reload the page.")
        values = self.windows.frame.row(row, named=True)
        return Window(values, self.windows.files.row(values["recording"], named=True))

    def recording(self, window: Window) -> Recording:
        return find_recording(self.results, window.file, self.audio)

    def labels(self) -> tuple[str, ...]:
        """The model's labels, then those that people added."""
        return (*self.results.labels, *in_order(self.store.tally().keys() - set(self.results.labels)))

    def spell(self, name: str) -> str:
        """A typed name as a label: `Bird` is `birds`, and `Gibbon` is the `gibbon` already in use."""
        return checked_label(name, self.labels())

    def decisions_about(self, window: Window) -> list[Decision]:
        decisions = self.store.decisions(recording=window.file["recording_id"])
        return standing(decision for decision in decisions if decision.start_s == window.span_s[0])

    def decide(
        self, window: Window, states: Mapping[str, State], reviewer: str, sampled: str | None
    ) -> list[int]:
        """Save the decisions. `sampled` is the label whose random sample asked about this window."""
        if not tidy(reviewer):
            raise WoodnoteError("Enter your name at the top of the page: each decision records who made it.")
        try:
            recording = self.recording(window)
        except RecordingError:
            # Nobody has heard it, but it can be marked unknown, or a slip corrected.
            recording = self.store.recordings().get(window.file["recording_id"]) or as_analysed(
                self.results, window.file
            )
        model = self.results.settings.model_fingerprint
        decisions = [
            Decision(
                recording.recording_id,
                *window.span_s,
                label=label if label in self.results.labels else self.spell(label),
                state=state,
                reviewer=tidy(reviewer),
                sample=model if label == sampled else None,
            )
            for label, state in states.items()
        ]
        ids = self.store.add(recording, decisions)
        remember_store(self.store)
        self.reviewer = tidy(reviewer)
        self._report_is_behind |= sampled is not None
        return ids

    def undo(self, ids: list[int]) -> None:
        self.store.undo(ids)
        self._report_is_behind |= bool(self._samples)

    def threshold(self, label: str) -> float:
        if label not in self.results.thresholds:
            raise NotAnalysedError(
                f"The model has no scores for {label} yet. Label examples of it, then fit a model."
            )
        return self.results.thresholds[label]

    def sample(self, label: str) -> Sample:
        self.threshold(label)
        with self._changing:
            if label not in self._samples:
                self._samples[label] = Sample(self.windows, label, self.results.settings.model_fingerprint)
            return self._samples[label]

    def check(self, label: str) -> Check:
        return self.sample(label).check(self.store.decisions(label=label), self.threshold(label))

    def apply_threshold(self, label: str, threshold: float) -> None:
        """Make this the results folder's threshold, and start to rewrite the report with it."""
        with self._changing:
            save_thresholds(self.results.path, {label: threshold})
            self.results = replace(self.results, thresholds=self.results.thresholds | {label: threshold})
            self._start_report()

    def report(self) -> Path:
        """The report, once it shows this sitting's thresholds and samples."""
        with self._changing:
            failed = self._report is not None and self._report.done() and self._report.exception()
            if self._report is None or self._report_is_behind or failed:
                self._start_report()
            assert self._report is not None
            report = self._report
        return report.result()

    def close(self) -> None:
        """Leave the report up to date."""
        with self._reporter:
            if self._report is not None or self._report_is_behind:
                self.report()

    def _start_report(self) -> None:
        self._report_is_behind = False
        self._report = self._reporter.submit(write_report, self.results)
