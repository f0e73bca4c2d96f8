"""Fit a model to a user's own labels, in the base install."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from woodnote.adaptation.cross_validation import THRESHOLD, Trial, own_labels, try_label
from woodnote.adaptation.inputs import read_inputs, sample_windows
from woodnote.adaptation.regression import current_line
from woodnote.annotations.clips import LabelSet
from woodnote.annotations.formats.columns import MIN_CONFIDENCE
from woodnote.annotations.read import read_labels
from woodnote.annotations.summary import label_counts, nothing_to_fit, summary_lines
from woodnote.evaluation.splits import check_seed
from woodnote.model.file import check_replaceable, load_model, save_model
from woodnote.model.head import Head
from woodnote.model.model import Model
from woodnote.recordings.discovery import storable

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Adaptation:
    """The model file that was written, and each fitted label's cross-validated scores."""

    model: Path
    trials: tuple[Trial, ...]


def adapt(
    labels: str | Path,
    out: str | Path,
    *,
    model: str | Path | None = None,
    unlabelled: str | Path | None = None,
    complete: bool = False,
    label_column: str | None = None,
    min_confidence: float = MIN_CONFIDENCE,
    seed: int = 0,
    on_progress: Callable[[int, int], None] | None = None,
) -> Adaptation:
    """Fit `model` (by default the bundled one) to `labels`, existing or new, and write the model file `out`.

    Labels that `labels` does not name keep their scores, as does one whose F1 fitting would lower.
    `unlabelled` is a folder of recordings to learn from as well. `on_progress` gets
    the clips read and then the labels fitted.
    """
    check_seed(seed)
    out = Path(out).expanduser()
    check_replaceable(out)
    base = load_model(model)
    label_set = read_labels(
        labels, complete=complete, label_column=label_column, min_confidence=min_confidence
    ).respelled(base.labels)
    sample = sample_windows(Path(unlabelled).expanduser(), seed) if unlabelled else None

    label_set, inputs = read_inputs(label_set, base, on_progress)
    for line in summary_lines(label_set):
        _log.info(line)
    chosen = _choose_labels(base, label_set)
    unlabelled_inputs = None
    if sample:
        unlabelled_inputs = read_inputs(sample, base, on_progress)[1]
        _log.info(f"{len(unlabelled_inputs):,} unlabelled windows from {unlabelled}")

    trials = []
    for label in chosen:
        trials.append(try_label(base, label, label_set, inputs, unlabelled_inputs, seed))
        if on_progress:
            on_progress(len(trials), len(chosen))
    save_model(replace(_with_trials(base, trials), name=f"{storable(out.stem)} (from {base.name})"), out)
    return Adaptation(out, tuple(trials))


def _choose_labels(base: Model, label_set: LabelSet) -> list[str]:
    """False alarms alone can correct a label that the model has. Present clips alone would add more."""
    chosen = []
    for count in label_counts(label_set):
        own = set(own_labels(base, count.label))
        if named := sorted(own.intersection(label_set.labels) - {count.label}):
            _log.info(f'"{count.label}" is not fitted: the model answers it with {", ".join(named)}.')
        elif count.absent and (count.present or own):
            chosen.append(count.label)
        else:
            _log.info(
                f'"{count.label}" is not fitted: no clip marks it {"present" if count.absent else "absent"}.'
            )
    if not chosen:
        raise nothing_to_fit(label_set)
    return chosen


def _with_trials(base: Model, trials: Sequence[Trial]) -> Model:
    fitted = {label: line for trial in trials for label, line in trial.lines.items()}
    lines = {label: current_line(base, label) for label in (base.head.labels if base.head else ())} | fitted
    if not lines:
        return base
    weights = np.column_stack([line.weights for line in lines.values()])
    head = Head(tuple(lines), weights, np.array([line.bias for line in lines.values()], np.float32))
    return replace(base, head=head, thresholds=base.thresholds | dict.fromkeys(fitted, THRESHOLD))
