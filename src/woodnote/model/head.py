"""Labels fitted on top of a finished network."""

from dataclasses import dataclass

import numpy as np

from woodnote.dsp.spectrogram import Floats


def head_inputs(scores: Floats, directions: Floats) -> Floats:
    """The network's own log odds, then the direction of its features."""
    scores = np.clip(scores, 1e-6, 1 - 1e-6)
    return np.hstack([np.log(scores / (1 - scores)), directions]).astype(np.float32)


def logistic(log_odds: Floats) -> Floats:
    return (0.5 + 0.5 * np.tanh(log_odds.astype(np.float64) / 2)).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Head:
    """A logistic regression on `head_inputs` for each label. It replaces the network's label of that name."""

    labels: tuple[str, ...]
    weights: Floats
    bias: Floats
    # Whether it reads features as a results folder stores them, so that `apply` gives exactly its scores.
    reads_stored: bool = True

    def score(self, inputs: Floats) -> Floats:
        return logistic(inputs @ self.weights + self.bias)
