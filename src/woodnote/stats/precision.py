"""What a random sample of one label's windows says about its threshold.

Every window has a fixed place in a shuffled order, and the listener answers them in that order. For
any threshold, the answers up to the first unanswered window at or above it are then a simple random
sample of the windows at or above it, however the threshold was changed along the way.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from woodnote.annotations.store import Decision, State, standing
from woodnote.results.labels_file import stores_about
from woodnote.results.selection import WindowTable

if TYPE_CHECKING:
    from woodnote.results.reading import Results

MIN_ANSWERS = 30
MIN_ANSWERS_ABOVE = 10
MIN_NEAR_MISSES = 20
LOWEST_SCORE = 0.05

_Z_95 = 1.959964
_Z_ONE_SIDED_95 = 1.644854


@dataclass(frozen=True)
class Answer:
    """`passed_over` is the highest score of the unanswered windows that come before this one."""

    score: float
    state: State
    passed_over: float


@dataclass(frozen=True)
class Precision:
    """`right` of `heard` detections held the label. The `unsure` ones are not among the heard."""

    right: int
    heard: int
    unsure: int
    value: float
    low: float
    high: float


def shuffle_keys(seeds: NDArray[np.uint64], start_s: NDArray[np.float64], salt: str) -> NDArray[np.uint64]:
    """Each window's place in the order, from its recording's seed and its start (SplitMix64's mixing).

    A hash rather than a permutation, so that adding recordings does not reorder the others.
    """
    start_ms = np.round(start_s * 1000).astype(np.uint64)
    keys: NDArray[np.uint64] = seeds ^ np.uint64(text_seed(salt))
    keys += start_ms * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))


def text_seed(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode("utf-8"), digest_size=8).digest())


def at_least(scores: NDArray[np.floating] | Sequence[float], threshold: float) -> NDArray[np.bool_]:
    """Compared in the scores' stored precision, as the results' own decisions are."""
    return np.asarray(scores, dtype=np.float32) >= np.float32(threshold)


def lowest_sampled_score(scores: NDArray[np.float32], threshold: float) -> float:
    """The sample covers the detections and half as many near misses, so it can support a lower threshold."""
    detections = int(at_least(scores, threshold).sum())
    covered = min(len(scores), detections + max(detections // 2, MIN_NEAR_MISSES))
    if not covered:
        return threshold
    lowest = float(np.partition(scores, -covered)[-covered])
    return min(threshold, max(math.floor(lowest * 100) / 100, LOWEST_SCORE))


def sample_of(answers: Sequence[Answer], threshold: float) -> list[Answer]:
    """The answers that form a simple random sample of the windows at or above `threshold`."""
    above = at_least([answer.score for answer in answers], threshold)
    out_of_turn = at_least([answer.passed_over for answer in answers], threshold)
    return [answer for answer, counts in zip(answers, above & ~out_of_turn, strict=True) if counts]


def precision_at(answers: Sequence[Answer], threshold: float) -> Precision | None:
    """The share of detections that are right, with its 95% score interval (Wilson 1927)."""
    states = [answer.state for answer in sample_of(answers, threshold)]
    right, unsure = states.count("present"), states.count("unknown")
    heard = len(states) - unsure
    if not heard:
        return None
    centre = (right + _Z_95**2 / 2) / (heard + _Z_95**2)
    half = _Z_95 * math.sqrt(right * (heard - right) / heard + _Z_95**2 / 4) / (heard + _Z_95**2)
    return Precision(right, heard, unsure, right / heard, max(centre - half, 0.0), min(centre + half, 1.0))


def best_threshold(sample: Sequence[Answer], threshold: float, lowest: float) -> float:
    """The threshold with the fewest mistakes, false and missed, in a sample of scores from `lowest` up.

    It stays at `threshold` unless a move mends more windows than chance explains (a sign test), and
    never goes where fewer than MIN_ANSWERS_ABOVE answers are left to give its precision.
    """
    heard = [answer for answer in sample if answer.state != "unknown"]
    scores = [answer.score for answer in heard]
    present = np.array([answer.state == "present" for answer in heard], dtype=bool)
    now = at_least(scores, threshold)
    gains = {}
    for candidate in (step / 100 for step in range(1, 100) if step / 100 >= lowest):
        then = at_least(scores, candidate)
        changed = int((then != now).sum())
        gain = int((now != present).sum() - (then != present).sum())
        if then.sum() >= MIN_ANSWERS_ABOVE and gain > _Z_ONE_SIDED_95 * math.sqrt(changed):
            gains[candidate] = gain
    best = [candidate for candidate, gain in gains.items() if gain == max(gains.values())]
    return best[len(best) // 2] if best else threshold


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
