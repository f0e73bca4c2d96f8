"""What a random sample of one label's windows says about its threshold.

Every window has a fixed place in a shuffled order, and the listener answers them in that order. For
any threshold, the answers up to the first unanswered window at or above it are then a simple random
sample of the windows at or above it, however the threshold was changed along the way.
"""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from woodnote.annotations.store import State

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
