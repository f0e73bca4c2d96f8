"""Where a window lies among the sounds that a model was trained on: its embedding and its novelty."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from woodnote.dsp.spectrogram import Floats

EMBEDDING_SIZE = 64
_MAX_LANDMARKS = 6000


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """Principal axes of a network's features, and the directions of training examples in them."""

    mean: Floats
    axes: Floats
    landmarks: Floats

    @classmethod
    def fit(cls, features: Floats) -> Self:
        mean = features.mean(axis=0)
        axes = np.linalg.eigh(np.cov(features, rowvar=False, bias=True))[1][:, ::-1][:, :EMBEDDING_SIZE]
        axes = np.pad(axes, ((0, 0), (0, EMBEDDING_SIZE - axes.shape[1]))).astype(np.float32)
        kept = np.random.default_rng(0).permutation(len(features))[:_MAX_LANDMARKS]
        return cls(mean, axes, _unit((features[kept] - mean) @ axes))

    def directions(self, features: Floats) -> Floats:
        """Unit vectors from the mean, so that a faint sound and a clear one are alike."""
        return _unit(features - self.mean)

    def locate(self, features: Floats) -> tuple[NDArray[np.int8], Floats]:
        """Each row's direction as bytes, and its cosine distance to the nearest landmark, from 0 to 1."""
        directions = _unit((features - self.mean) @ self.axes)
        closeness = (self.landmarks @ directions.T).max(axis=0)
        return np.rint(127 * directions).astype(np.int8), np.clip(1 - closeness, 0, 1)


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12), np.float32)
