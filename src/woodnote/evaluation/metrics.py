"""Scores against labels. Targets are 1, 0 or nan; unknown targets count for nothing, and undefined is nan."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Values = NDArray[np.float64]
RATES = ("accuracy", "precision", "recall", "f1")


@dataclass(frozen=True, eq=False)
class Counts:
    """True and false positives and negatives. The last axis is the label."""

    tp: Values
    tn: Values
    fp: Values
    fn: Values

    @property
    def accuracy(self) -> Values:
        return ratio(self.tp + self.tn, self.tp + self.tn + self.fp + self.fn)

    @property
    def precision(self) -> Values:
        return ratio(self.tp, self.tp + self.fp)

    @property
    def recall(self) -> Values:
        return ratio(self.tp, self.tp + self.fn)

    @property
    def f1(self) -> Values:
        return ratio(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    def of_labels(self, chosen: NDArray[np.bool_]) -> Self:
        return type(self)(*(count[..., chosen] for count in (self.tp, self.tn, self.fp, self.fn)))

    def pooled(self) -> Self:
        """Counts summed over labels. Their rates are the micro averages."""
        return type(self)(*(count.sum(axis=-1) for count in (self.tp, self.tn, self.fp, self.fn)))

    def macro(self, rate: str) -> Values:
        """The mean of one of RATES over the labels that are present somewhere.

        A label that is never predicted counts as precision 0: leaving it out would reward silence.
        """
        return mean_of_defined(np.where(self.tp + self.fn > 0, np.nan_to_num(getattr(self, rate)), np.nan))


def count_outcomes(targets: ArrayLike, decisions: ArrayLike, weights: ArrayLike | None = None) -> Counts:
    """Count (clips, labels) decisions. `weights` is (clips,), or (resamples, clips) for many at once."""
    truth, said = np.asarray(targets), np.asarray(decisions, bool)
    times = np.ones(len(truth)) if weights is None else np.asarray(weights, float)
    present, absent = truth == 1, truth == 0
    return Counts(
        *(times @ cell for cell in (present & said, absent & ~said, absent & said, present & ~said))
    )


def average_precision(targets: ArrayLike, scores: ArrayLike, weights: ArrayLike | None = None) -> Values:
    """sum((R_n - R_n-1) P_n) over the distinct scores, for each label with both kinds of clip."""
    return ranking_scores(targets, scores, weights)[0]


def roc_auc(targets: ArrayLike, scores: ArrayLike, weights: ArrayLike | None = None) -> Values:
    """The chance that a present clip outscores an absent one, for each label. Ties count half."""
    return ranking_scores(targets, scores, weights)[1]


def ranking_scores(
    targets: ArrayLike, scores: ArrayLike, weights: ArrayLike | None = None
) -> tuple[Values, Values]:
    """Average precision and ROC AUC, as scikit-learn's, but for many resamples in one sort."""
    truth, score = np.asarray(targets), np.asarray(scores)
    if truth.ndim == 2:
        each = [ranking_scores(*label, weights) for label in zip(truth.T, score.T, strict=True)]
        return np.stack([ap for ap, _ in each], axis=-1), np.stack([auc for _, auc in each], axis=-1)
    times = np.ones(len(truth)) if weights is None else np.asarray(weights, float)
    known = np.flatnonzero(~np.isnan(truth))
    if not len(known):
        return np.full(times.shape[:-1], np.nan), np.full(times.shape[:-1], np.nan)
    order = known[np.argsort(-score[known])]
    ends = np.flatnonzero(np.append(np.diff(score[order]) != 0, True))
    times = times[..., order]
    hits = np.cumsum(times * (truth[order] == 1), axis=-1)[..., ends]
    alarms = np.cumsum(times, axis=-1)[..., ends] - hits
    new_hits, new_alarms = np.diff(hits, prepend=0), np.diff(alarms, prepend=0)
    present, absent = hits[..., -1], alarms[..., -1]
    precisions = np.nansum(new_hits * ratio(hits, hits + alarms), axis=-1)
    wins = np.sum(new_alarms * (hits - new_hits / 2), axis=-1)
    return ratio(precisions, present * (absent > 0)), ratio(wins, present * absent)


def mean_of_defined(values: Values) -> Values:
    """The mean over the last axis, of what is not nan."""
    return ratio(np.nansum(values, axis=-1), np.sum(~np.isnan(values), axis=-1))


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Values:
    above, below = np.asarray(numerator, float), np.asarray(denominator, float)
    result: Values = np.divide(above, below, out=np.full(above.shape, np.nan), where=below != 0)
    return result
