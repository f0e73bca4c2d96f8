"""Fit a model to a user's own labels, in the base install."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from woodnote.adaptation.inputs import read_inputs, sample_windows
from woodnote.adaptation.regression import current_line
from woodnote.adaptation.trial import THRESHOLD, Trial, try_label
from woodnote.annotations.formats.columns import MIN_CONFIDENCE
from woodnote.annotations.read import read_labels
from woodnote.annotations.summary import fittable_labels, summary_lines
from woodnote.errors import WoodnoteError
from woodnote.model.file import check_replaceable, load_model, save_model
from woodnote.model.head import Head
from woodnote.model.model import Model
from woodnote.recordings.discovery import storable
from woodnote.results.heard import check_labels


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
    on_message: Callable[[str], None] | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> Adaptation:
    """Fit `model` (by default the bundled one) to `labels`, existing or new, and write the model file `out`.

    Labels that `labels` does not name keep their scores, as does one whose F1 fitting would lower.
    `unlabelled` is a folder of recordings to learn from as well.
    """
    tell = on_message or (lambda line: None)
    if seed < 0:
        raise WoodnoteError(f"The seed must be 0 or more, not {seed}.")
    out = Path(out).expanduser()
    check_replaceable(out)
    base = load_model(model)
    label_set = read_labels(
        Path(labels), complete=complete, label_column=label_column, min_confidence=min_confidence
    ).respelled(base.labels)
    check_labels({*base.labels, *label_set.labels})
    sample = sample_windows(Path(unlabelled), seed) if unlabelled else None

    label_set, inputs = read_inputs(label_set, base, on_progress)
    for line in summary_lines(label_set):
        tell(line)
    fittable = fittable_labels(label_set)
    if others := [label for label in label_set.labels if label not in fittable]:
        tell(f"Not fitted, as each needs both present and absent clips: {', '.join(others)}")
    unlabelled_inputs = None
    if sample:
        unlabelled_inputs = read_inputs(sample, base, on_progress)[1]
        tell(f"{len(unlabelled_inputs):,} unlabelled windows from {unlabelled}")

    trials = tuple(try_label(base, label, label_set, inputs, unlabelled_inputs, seed) for label in fittable)
    save_model(replace(_with_trials(base, trials), name=f"{storable(out.stem)} (from {base.name})"), out)
    return Adaptation(out, trials)


def _with_trials(base: Model, trials: Sequence[Trial]) -> Model:
    fitted = {trial.label: trial.line for trial in trials if trial.line}
    lines = {label: current_line(base, label) for label in (base.head.labels if base.head else ())} | fitted
    if not lines:
        return base
    weights = np.column_stack([line.weights for line in lines.values()])
    head = Head(tuple(lines), weights, np.array([line.bias for line in lines.values()], np.float32))
    return replace(base, head=head, thresholds=base.thresholds | dict.fromkeys(fitted, THRESHOLD))
