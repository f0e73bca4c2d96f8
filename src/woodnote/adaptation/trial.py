"""Cross-validating a label's fit, and deciding whether to keep it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from woodnote.adaptation.regression import Line, Rows, current_line, fit_line
from woodnote.annotations.clips import LabelSet
from woodnote.dsp.spectrogram import Floats
from woodnote.evaluation.metrics import count_outcomes, ranking_scores
from woodnote.evaluation.splits import group_folds
from woodnote.model.model import Model

FOLDS = 5
THRESHOLD = 0.5


@dataclass(frozen=True)
class Scores:
    f1: float
    average_precision: float
    auc: float


@dataclass(frozen=True, eq=False)
class Trial:
    """How a label scores before and after fitting, on clips that the fit did not see.

    `before` is None for a new label, `after` with too few clips to test, and `with_unlabelled` without
    such audio. `line` is None where the model's own label is kept. `notes` say what a user should know.
    """

    label: str
    before: Scores | None
    after: Scores | None
    with_unlabelled: Scores | None
    line: Line | None
    notes: tuple[str, ...]


def try_label(
    model: Model, label: str, label_set: LabelSet, inputs: Floats, unlabelled: Floats | None, seed: int
) -> Trial:
    """The label must be present in one clip and absent from another."""
    targets = label_set.targets([label])[:, 0]
    known = ~np.isnan(targets)
    rows = Rows(inputs, targets == 1, label_set.stretches)[known]
    before = None
    if label in model.labels:
        before = _scores(rows, current_line(model, label).log_odds(rows.inputs), model.thresholds[label])

    notes, groups = [], label_set.groups[known]
    if not _splits(rows, groups):
        groups = _consecutive_parts(rows)
        if not _splits(rows, groups):
            if before:
                return Trial(label, before, None, None, None, ("is unchanged: too few clips to test a fit.",))
            return Trial(
                label, None, None, None, fit_line(model, label, rows), ("has too few clips to test.",)
            )
        notes.append("was tested within one recording or group, so it will do less well on others.")

    folds = group_folds(rows.present[:, None], groups, FOLDS, seed)
    after = outcome = _cross_validate(model, label, rows, folds, None)
    with_unlabelled = None
    if unlabelled is not None:
        with_unlabelled = _cross_validate(model, label, rows, folds, unlabelled)
        if with_unlabelled.f1 >= after.f1:
            outcome = with_unlabelled
        else:
            unlabelled = None
            notes.append("scored lower with the unlabelled audio, which is left out.")
    if before and outcome.f1 < before.f1:
        notes.append("is unchanged: fitting lowered its F1.")
        return Trial(label, before, after, with_unlabelled, None, tuple(notes))
    if before and round(outcome.average_precision, 2) < round(before.average_precision, 2):
        notes.append("decides no worse than before, but ranks clips worse: its average precision fell.")
    return Trial(
        label, before, after, with_unlabelled, fit_line(model, label, rows, unlabelled), tuple(notes)
    )


def _splits(rows: Rows, groups: NDArray[np.str_]) -> bool:
    return all(len(set(groups[side])) > 1 for side in (rows.present, ~rows.present))


def _consecutive_parts(rows: Rows) -> NDArray[np.str_]:
    """Neighbouring clips are the most alike, so they stay together."""
    parts = np.zeros(len(rows.present), int)
    for side in (rows.present, ~rows.present):
        stretches, places = np.unique(rows.stretches[side], return_inverse=True)
        parts[side] = places * FOLDS // len(stretches)
    return parts.astype(str)


def _cross_validate(
    model: Model, label: str, rows: Rows, folds: NDArray[np.intp], unlabelled: Floats | None
) -> Scores:
    log_odds = np.zeros(len(folds), np.float32)
    for fold in np.unique(folds):
        line = fit_line(model, label, rows[folds != fold], unlabelled)
        log_odds[folds == fold] = line.log_odds(rows.inputs[folds == fold])
    return _scores(rows, log_odds, THRESHOLD)


def _scores(rows: Rows, log_odds: Floats, threshold: float) -> Scores:
    """A stretch counts once, by its best window, as in `evaluate`."""
    firsts = np.unique(rows.stretches, return_index=True)[1]
    targets, best = rows.present[firsts, None].astype(float), rows.best_of_stretch(log_odds)[firsts, None]
    precision, auc = ranking_scores(targets, best)
    return Scores(count_outcomes(targets, expit(best) >= threshold).f1.item(), precision.item(), auc.item())
