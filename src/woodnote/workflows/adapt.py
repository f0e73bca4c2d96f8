"""Fit a model to a user's own labels, in the base install."""

import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TypeGuard

import numpy as np
from scipy.special import logit

from woodnote.adaptation.cross_validation import THRESHOLD, Trial, own_labels, try_label
from woodnote.adaptation.inputs import read_inputs
from woodnote.adaptation.regression import current_line, with_lines
from woodnote.adaptation.unlabelled import Unlabelled
from woodnote.annotations.clips import LabelSet
from woodnote.annotations.formats.columns import MIN_CONFIDENCE
from woodnote.annotations.read import read_labels
from woodnote.annotations.summary import label_counts, nothing_to_fit, summary_lines
from woodnote.evaluation.splits import check_seed
from woodnote.model.file import check_replaceable, load_model, save_model
from woodnote.model.model import Model
from woodnote.recordings.discovery import storable
from woodnote.results.manifest import read_manifest
from woodnote.results.reading import open_results
from woodnote.results.thresholds import with_given_thresholds
from woodnote.taxonomy import chosen_groups
from woodnote.wording import listed

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Adaptation:
    """The model file that was written, and each fitted label's cross-validated scores."""

    model: Path
    trials: tuple[Trial, ...]

    def __fspath__(self) -> str:
        return str(self.model)


def adapt(
    labels: PathLike[str] | str,
    out: PathLike[str] | str,
    *,
    model: Model | PathLike[str] | str | None = None,
    thresholds: Path | str | Mapping[str, float] | None = None,
    groups: Mapping[str, str] | None = None,
    unlabelled: PathLike[str] | str | None = None,
    complete: bool = False,
    label_column: str | None = None,
    min_confidence: float = MIN_CONFIDENCE,
    seed: int = 0,
    on_progress: Callable[[int, int], None] | None = None,
) -> Adaptation:
    """Fit `model` (by default the bundled one) to `labels`, existing or new, and write the model file `out`.

    Labels that `labels` does not name keep their scores, as does one whose F1 fitting would lower.

    Parameters
    ----------
    labels
        A labels file from `review`, or annotations in any form of docs/labels.md.
    out
        The model file to write.
    model
        The `Model` or model file to start from, or `Results` or their folder for their model with their
        thresholds. By default, the bundled model.
    thresholds
        A table or a mapping of scores that replace the starting model's thresholds.
    groups
        "biophony", "geophony" or "anthrophony" for any of the labels. A new label is otherwise in no group,
        unless it is gunshot, chainsaw or dog.
    unlabelled
        A survey's results or recordings, whose windows teach a new label what the forest sounds like
        without it. By default, the results given as `model`.
    complete
        Whether every sound was annotated, so that unannotated time counts as absent.
    label_column
        The column of a table that holds the labels.
    min_confidence
        BirdNET's results count as unknown below this.
    seed
        The seed of the random choices.
    on_progress
        Called with the work done and the work in all: the clips read, and then the labels fitted.

    Examples
    --------
    >>> adapted = woodnote.adapt("labels.csv", "mine.woodnote")
    >>> [trial.label for trial in adapted.trials]
    ['birds']
    """
    check_seed(seed)
    out = Path(out).expanduser()
    check_replaceable(out)
    base = _starting_model(model, thresholds)
    label_set = read_labels(
        Path(labels), complete=complete, label_column=label_column, min_confidence=min_confidence
    ).respelled(base.labels)
    if _is_results(model):
        label_set = _without_imported(label_set, read_manifest(Path(model).expanduser()).species)
    new = [label for label in label_set.labels if label not in base.labels]
    grouped = chosen_groups((*base.labels, *new), groups, earlier=base.groups)
    if unlabelled is None and _is_results(model):
        unlabelled = model
    survey = Unlabelled.draw(Path(unlabelled).expanduser(), base, seed, on_progress) if unlabelled else None

    label_set, inputs = read_inputs(label_set, base, on_progress)
    for line in summary_lines(label_set):
        _log.info(line)
    chosen = _choose_labels(base, label_set)
    if unlabelled and survey:
        _log.info(f"{len(survey.inputs):,} unlabelled windows from {Path(unlabelled)}")

    trials = []
    for label in chosen:
        is_new = not own_labels(base, label)
        background = survey.background(label, label_set, base, seed) if survey and is_new else None
        trials.append(try_label(base, label, label_set, inputs, background, seed))
        if on_progress:
            on_progress(len(trials), len(chosen))

    lines = {label: line for trial in trials for label, line in trial.lines.items()}
    fitted = with_lines(base, lines, dict.fromkeys(lines, THRESHOLD))
    if survey:
        trials = [replace(trial, survey_share=_share(fitted, trial.label, survey)) for trial in trials]
    grouped = {label: group for label, group in grouped.items() if label in fitted.labels}
    fitted = replace(fitted, name=f"{storable(out.stem)} (from {base.name})", groups=grouped)
    for label in new:
        if label in fitted.labels:
            group = fitted.groups.get(label)
            _log.info(
                f'"{label}" counts as {group}.'
                if group
                else f'"{label}" is in no group. Give `groups=` to count it as, say, biophony.'
            )
    save_model(fitted, out)
    return Adaptation(out, tuple(trials))


def _is_results(model: Model | PathLike[str] | str | None) -> TypeGuard[PathLike[str] | str]:
    return isinstance(model, PathLike | str) and Path(model).expanduser().is_dir()


def _starting_model(
    given: Model | PathLike[str] | str | None, thresholds: Path | str | Mapping[str, float] | None
) -> Model:
    if _is_results(given):
        results = open_results(given, thresholds=thresholds)
        model = results.load_model()
        return replace(model, thresholds={label: results.thresholds[label] for label in model.labels})
    model = load_model(given)
    return replace(model, thresholds=with_given_thresholds(model.thresholds, thresholds))


def _without_imported(label_set: LabelSet, species: Collection[str]) -> LabelSet:
    """Answers about another tool's detections check that tool. A fitted label would take their place."""
    if imported := [label for label in label_set.labels if label in species]:
        _log.info(f"Not fitted, as their detections were imported: {listed(imported)}.")
    return replace(label_set, labels=tuple(label for label in label_set.labels if label not in species))


def _choose_labels(base: Model, label_set: LabelSet) -> list[str]:
    """False alarms alone can correct a label that the model has. Present clips alone would add more."""
    chosen = []
    for count in label_counts(label_set):
        own = set(own_labels(base, count.label))
        if named := sorted(own.intersection(label_set.labels) - {count.label}):
            _log.info(f'"{count.label}" is not fitted: the model answers it with {", ".join(named)}.')
        elif count.absent if own else count.present:
            chosen.append(count.label)
        else:
            _log.info(f'"{count.label}" is not fitted: no clip marks it {"absent" if own else "present"}.')
    if not chosen:
        raise nothing_to_fit(label_set)
    return chosen


def _share(model: Model, label: str, survey: Unlabelled) -> float:
    found = [
        current_line(model, own).log_odds(survey.inputs) >= logit(model.thresholds[own])
        for own in own_labels(model, label)
    ]
    return float(np.any(found, axis=0).mean())
