"""Platt scaling on the scoreboard's val sets, so that one threshold of 0.5 serves every label."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from corpus import DETAILS, OUTPUTS, Row
from scipy.optimize import minimize
from scipy.special import expit

from woodnote.dsp.spectrogram import RATE_HZ, Floats
from woodnote.recordings.audio import read_clip

# Mixes reuse a few recordings, so each counts as only a few observations however often it was drawn.
OBSERVATIONS_PER_RECORDING = 10
# A label with fewer val recordings than this keeps the scale that it learnt in training.
# So does one that the mixtures lack, such as water: it is far rarer in the val sets than in forests.
MIN_RECORDINGS = 10
# How far the slope and the shift may be expected to lie from 1 and 0.
PRIOR_SD = np.array([0.15, 0.5])
# The new labels come from detectors, whose scale is arbitrary.
NEW_PRIOR_SD = np.array([0.3, 10])


@dataclass(frozen=True)
class Rendered:
    """The clips that `scoreboard.py render` wrote, and their labels as 1, 0 or nan."""

    paths: list[Path]
    sets: np.ndarray
    targets: Floats

    @classmethod
    def read(cls, folder: Path) -> Self:
        with (folder / "truth.csv").open(encoding="utf-8", newline="") as stream:
            rows = [row for row in csv.DictReader(stream) if row["set"] != "narrow"]
        targets = np.array([[row[label] or "nan" for label in OUTPUTS] for row in rows], np.float32)
        return cls(
            [folder / "audio" / row["file"] for row in rows], np.array([r["set"] for r in rows]), targets
        )

    def audio(self) -> list[Floats]:
        return [read_clip(path, 0, 5, rate_hz=RATE_HZ) for path in self.paths]


def fit_scaling(logits: Floats, val: Rendered, rows: list[Row]) -> tuple[Floats, Floats]:
    """Each label's slope and shift. Field clips, where they hold the label, weigh as much as the mixes."""
    fits = []
    for label, logit, target in zip(OUTPUTS, logits.T, val.targets.T, strict=True):
        recordings = len({row["group"] for row in rows if label in row["present"] + row["detail"]})
        if label not in DETAILS and (
            recordings < MIN_RECORDINGS or not np.nansum(target[val.sets == "mixture"])
        ):
            fits.append((1, 0))
            continue
        known, field = ~np.isnan(target), val.sets == "field"
        parts = [known & ~field, known & field] if np.nansum(target[field]) >= 10 else [known]
        weights = sum(part / part.sum() for part in parts) / len(parts)
        weights *= OBSERVATIONS_PER_RECORDING * recordings / weights[target == 1].sum()
        prior_sd = NEW_PRIOR_SD if label in DETAILS else PRIOR_SD
        fits.append(minimize(_cost, [1, 0], (logit[known], target[known], weights[known], prior_sd)).x)
    slopes, shifts = np.array(fits, np.float32).T
    return slopes, shifts


def _cost(
    scaling: np.ndarray, logits: Floats, targets: Floats, weights: np.ndarray, prior_sd: np.ndarray
) -> float:
    """Squared error, since the corpus's assumed negatives hold real birds that log loss would overrate."""
    errors = (expit(scaling[0] * logits + scaling[1]) - targets) ** 2
    return float(2 * weights @ errors + np.sum(((scaling - [1, 0]) / prior_sd) ** 2) / 2)
