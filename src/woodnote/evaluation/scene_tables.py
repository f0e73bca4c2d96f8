"""The Guangzhou paper's diagnostics: the confusion of scenes, and each scene against the rest."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from woodnote.annotations.names import SCENE_LABELS
from woodnote.evaluation.frames import frame
from woodnote.evaluation.intervals import bootstrap, rate_interval
from woodnote.evaluation.metrics import RATES, Values
from woodnote.evaluation.scenes import SCORED_SCENES, confusion_matrix, scene_counts, scenes_of, true_scenes
from woodnote.evaluation.scoring import Scored

ALL_SCENES = "all scenes"


def scene_tables(scored: Sequence[Scored], seed: int) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Counts and rates for each scene, and the confusion matrices. Both are empty without true scenes.

    The row ALL_SCENES has the overall accuracy with its interval, and the macro means of the other rates.
    """
    wholes = scored[0].examples.wholes
    known = {row: scene for row, scene in enumerate(true_scenes(wholes)) if scene}
    truth, groups = list(known.values()), wholes.groups[list(known)]
    said = {
        model.name: scenes_of(model.answers(SCENE_LABELS).decisions[list(known)], SCENE_LABELS)
        for model in scored
        if known and any(map(model.columns, SCENE_LABELS))
    }
    occurring = set(truth).union(*said.values())
    scenes = [scene for scene in SCORED_SCENES if scene in occurring]
    scene_rows, confusion_rows = [], []
    for name, predicted in said.items():
        matrix = confusion_matrix(truth, predicted, scenes)
        counts = scene_counts(matrix)
        for place, scene in enumerate(scenes):
            cells = dict(zip(scenes, matrix[place].tolist(), strict=True))
            confusion_rows.append({"model": name, "true_scene": scene} | cells)
            scene_rows.append(
                {"model": name, "scene": scene, "clips": int(matrix[place].sum())}
                | {outcome: int(count[place]) for outcome, count in vars(counts).items()}
                | {rate: float(getattr(counts, rate)[place]) for rate in RATES}
            )
        scene_rows.append(
            {"model": name, "scene": ALL_SCENES, "clips": len(truth)}
            | {rate: float(counts.macro(rate)) for rate in RATES}
            | _overall_accuracy(np.equal(truth, predicted).astype(float), groups.tolist(), seed)
        )
    return frame(scene_rows), frame(confusion_rows)


def _overall_accuracy(right: Values, groups: Sequence[str], seed: int) -> dict[str, float]:
    resampled = bootstrap(lambda weights: weights @ right / weights.sum(axis=1), groups, seed)
    low, high = rate_interval(resampled, len(set(groups)))
    return {"accuracy": float(right.mean()), "accuracy_low": low, "accuracy_high": high}
