"""Fitting a model to the labels from the page, and going on with the folder's new scores."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Lock

from woodnote.adaptation.cross_validation import Trial
from woodnote.errors import WoodnoteError, WoodnoteWarning
from woodnote.results.manifest import read_manifest
from woodnote.results.reading import open_results
from woodnote.reviewing.commands import next_model_path
from woodnote.reviewing.session import Session

# Adapts the session's model, with these groups, into this file, and applies it to the session's folder.
Fit = Callable[[Session, Mapping[str, str], Path], Sequence[Trial]]


@dataclass(frozen=True)
class Fitted:
    model: Path
    trials: Sequence[Trial]
    warnings: list[str]


class Rounds:
    """A session for each model that the folder has in turn, whether the page or a command applied it."""

    def __init__(self, session: Session, fit: Fit) -> None:
        self.last = session
        self._fit = fit
        self._reopening, self._fitting = Lock(), Lock()

    def current(self) -> Session:
        with self._reopening:
            old = self.last
            if (manifest := read_manifest(old.results.path)) != old.results.manifest:
                # Thresholds that were given at the start were chosen for the old scores.
                same_model = manifest.settings == old.results.settings
                results = open_results(old.results, thresholds=None if same_model else {})
                self.last = Session(results, old.store, reviewer=old.reviewer, audio=old.audio)
            return self.last

    def fit(self, groups: Mapping[str, str]) -> Fitted:
        if not self._fitting.acquire(blocking=False):
            raise WoodnoteError("A model is being fitted already. Wait for it, then reload the page.")
        try:
            session = self.current()
            model = next_model_path(session.results)
            with warnings.catch_warnings(record=True, action="always", category=WoodnoteWarning) as caught:
                trials = self._fit(session, groups, model)
        finally:
            self._fitting.release()
        return Fitted(model, trials, [str(w.message) for w in caught if w.category is WoodnoteWarning])
