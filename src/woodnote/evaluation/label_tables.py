"""Each model's metrics for each label and over all labels, with intervals."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from woodnote.dsp.spectrogram import Floats
from woodnote.evaluation.frames import frame
from woodnote.evaluation.intervals import bootstrap, interval, rate_interval
from woodnote.evaluation.metrics import RATES, Values, count_outcomes, mean_of_defined, ranking_scores
from woodnote.evaluation.scoring import Answers, Scored

MEASURES = (*RATES, "average_precision", "roc_auc")
AVERAGES = ("pooled", "macro")
_F1 = MEASURES.index("f1")


def label_tables(scored: Sequence[Scored], seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row for each model and each label that it knows, and rows for its pooled and macro averages.

    Averages over different labels cannot be compared, so where the models differ there are also averages
    over the labels that they share. `f1_change` is against the first model, on the same resamples.
    """
    truth = scored[0].examples.wholes
    labels, groups = truth.labels, truth.groups
    all_targets = truth.targets()
    knows = np.array([[bool(model.columns(label)) for label in labels] for model in scored])
    shared = np.logical_and.reduce(knows)
    label_rows, average_rows = [], []
    baseline = None
    for model, known in zip(scored, knows, strict=True):
        targets = np.where(known, all_targets, np.float32(np.nan))
        answers = model.answers(labels)
        statistic = partial(_measure, targets, answers, [known, shared])
        # Row 0 is the data as they are, and the rest are resamples.
        values = np.concatenate([statistic(np.ones((1, len(groups)))), bootstrap(statistic, groups, seed)])
        changes = values[..., _F1] - baseline if baseline is not None else np.full(values.shape[:2], np.nan)
        baseline = values[..., _F1] if baseline is None else baseline
        counts = count_outcomes(targets, answers.decisions)

        for place in np.flatnonzero(known).tolist():
            column = targets[:, place]
            holding = len(set(groups[column == 1 if np.any(column == 1) else column == 0]))
            label_rows.append(
                {"model": model.name, "label": labels[place], "threshold": model.threshold(labels[place])}
                | {"present": int(np.sum(column == 1)), "absent": int(np.sum(column == 0)), "groups": holding}
                | {name: int(count[place]) for name, count in vars(counts).items()}
                | _with_intervals(values[:, place], changes[:, place], holding)
            )
        for scope, (over, chosen) in enumerate([("own labels", known), ("shared labels", shared)]):
            if not chosen.any() or (scope and (knows == shared).all()):
                continue
            holding = len(set(groups[~np.isnan(targets[:, chosen]).all(axis=1)]))
            comparable = scope or (known == knows[0]).all()
            for offset, average in enumerate(AVERAGES):
                place = len(labels) + len(AVERAGES) * scope + offset
                change = changes[:, place] if comparable else np.full(len(changes), np.nan)
                averaged = chosen if average == "pooled" else chosen & (targets == 1).any(axis=0)
                average_rows.append(
                    {"model": model.name, "average": average, "over": over, "labels": int(averaged.sum())}
                    | _with_intervals(values[:, place], change, holding)
                )
    return frame(label_rows), frame(average_rows)


def _measure(
    targets: Floats, answers: Answers, scopes: Sequence[NDArray[np.bool_]], weights: Values
) -> Values:
    """(resamples, rows, MEASURES): a row for each label, then the AVERAGES over each scope's labels."""
    counts = count_outcomes(targets, answers.decisions, weights)
    rankings = ranking_scores(targets, answers.scores, weights)
    rows = [np.stack([*(getattr(counts, rate) for rate in RATES), *rankings], axis=-1)]
    # Scores of different labels are not on one scale, so their rankings are not pooled.
    unpooled = [np.full(len(weights), np.nan)] * len(rankings)
    for chosen in scopes:
        some = counts.of_labels(chosen)
        pooled = [*(getattr(some.pooled(), rate) for rate in RATES), *unpooled]
        macro = [*map(some.macro, RATES), *(mean_of_defined(ranking[:, chosen]) for ranking in rankings)]
        rows.append(np.transpose([pooled, macro], (2, 0, 1)))
    return np.concatenate(rows, axis=1)


def _with_intervals(values: Values, f1_change: Values, groups: int) -> dict[str, float]:
    row: dict[str, float] = {}
    for name, series in (*zip(MEASURES, values.T, strict=True), ("f1_change", f1_change)):
        low, high = (rate_interval if name in MEASURES else interval)(series[1:], groups)
        row |= {name: float(series[0]), f"{name}_low": low, f"{name}_high": high}
    return row
