"""Each label's precision in this forest, from the random samples that people answered in `review`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from woodnote.annotations.store import Decision, standing
from woodnote.results.decisions import stores_about
from woodnote.results.precision import (
    MIN_ANSWERS,
    MIN_ANSWERS_ABOVE,
    Answer,
    Precision,
    at_least,
    best_threshold,
    lowest_sampled_score,
    precision_at,
    sample_of,
    shuffle_keys,
    text_seed,
)
from woodnote.results.selection import WindowTable

if TYPE_CHECKING:
    from woodnote.results.reading import Results


@dataclass(frozen=True)
class Check:
    """`suggested` is None until the sample supports a threshold, and `threshold` itself if that is best."""

    label: str
    threshold: float
    answered: int
    precision: Precision | None
    suggested: float | None
    suggested_precision: Precision | None
    advice: str
    reviewers: tuple[str, ...]


def read_checks(results: "Results") -> list[Check]:
    """A check for each label that has a random sample, at the results' thresholds."""
    decisions = [decision for store in stores_about(results)[:1] for decision in store.decisions()]
    model = results.settings.model_fingerprint
    sampled = {decision.label for decision in decisions if decision.sample == model}
    labels = [label for label in results.labels if label in sampled]
    if not labels:
        return []
    windows = WindowTable(results, [f"{label}_score" for label in labels])
    checks = (Sample(windows, label, model).check(decisions, results.thresholds[label]) for label in labels)
    return [check for check in checks if check.answered]


class Sample:
    """One label's windows in their shuffled order.

    The order belongs to one model: one that was fitted to the answers would flatter itself on them.
    """

    def __init__(self, windows: WindowTable, label: str, model_fingerprint: str) -> None:
        self.label = label
        self._windows = windows
        self._model = model_fingerprint
        frame = windows.frame
        seeds = np.array([text_seed(identity) for identity in windows.files["recording_id"]], dtype=np.uint64)
        salt = f"{model_fingerprint} {label}"
        keys = shuffle_keys(seeds[frame["recording"].to_numpy()], frame["start_s"].to_numpy(), salt)
        self._order = np.argsort(keys).astype(np.uint32)
        self._places = np.empty_like(self._order)
        self._places[self._order] = np.arange(frame.height)
        self._scores = frame[f"{label}_score"].to_numpy()[self._order]

    def unanswered(self, decisions: Sequence[Decision], threshold: float, count: int) -> list[int]:
        """The rows of the windows to ask about next.

        One that was labelled from another queue is asked again: leaving those out would leave out
        the uncertain ones.
        """
        waiting = at_least(self._scores, lowest_sampled_score(self._scores, threshold))
        waiting[list(self._answered(decisions))] = False
        return [int(row) for row in self._order[np.flatnonzero(waiting)[:count]]]

    def check(self, decisions: Sequence[Decision], threshold: float) -> Check:
        answered = self._answered(decisions)
        waiting = self._scores.copy()
        waiting[list(answered)] = -1
        passed_over = np.maximum.accumulate(waiting)
        answers = [
            Answer(float(self._scores[place]), decision.state, float(passed_over[place]))
            for place, decision in answered.items()
        ]
        lowest = lowest_sampled_score(self._scores, threshold)
        finished = not at_least(waiting, lowest).any()
        suggested, advice = _advise(answers, threshold, lowest, finished=finished)
        return Check(
            label=self.label,
            threshold=threshold,
            answered=len(answers),
            precision=precision_at(answers, threshold),
            suggested=suggested,
            suggested_precision=None if suggested is None else precision_at(answers, suggested),
            advice=advice,
            reviewers=tuple(sorted({decision.reviewer for decision in answered.values()})),
        )

    def _answered(self, decisions: Sequence[Decision]) -> dict[int, Decision]:
        """The last word on each window that this sample asked about, by its place in the order."""
        own = [decision for decision in decisions if decision.label == self.label]
        asked = {decision.question for decision in own if decision.sample == self._model}
        return {
            int(self._places[row]): decision
            for decision in standing(own)
            if decision.question in asked
            and (row := self._windows.row(decision.recording_id, decision.start_s)) is not None
        }


def _advise(
    answers: Sequence[Answer], threshold: float, lowest: float, *, finished: bool
) -> tuple[float | None, str]:
    sample = sample_of(answers, lowest)
    missing = MIN_ANSWERS - sum(answer.state != "unknown" for answer in sample)
    if missing > 0 and not finished:
        return None, f"A suggested threshold needs {missing} more answers of present or absent."
    best = best_threshold(sample, threshold, lowest)
    precision = precision_at(answers, best)
    if precision is None or precision.heard < MIN_ANSWERS_ABOVE:
        return None, "Too few detections have been heard to suggest a threshold."
    if precision.value < 0.5:
        return None, "Most detections are wrong at every threshold that the sample supports. Adapt the model."
    if best == threshold:
        return best, f"The sample gives no reason to change the threshold of {threshold:g}."
    effect = (
        "drops more false detections than true"
        if best > threshold
        else "adds more true detections than false"
    )
    return best, f"In the sample, a threshold of {best:g} {effect} ones."
