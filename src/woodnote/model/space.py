"""Where a window lies among the sounds that a model was trained on: its embedding and its novelty."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from woodnote.dsp.spectrogram import Floats

EMBEDDING_SIZE = 64
_LANDMARKS = 1024
_NEIGHBOURS = 3


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """Principal axes of a network's features, and landmarks that cover the training examples in them."""

    mean: Floats
    axes: Floats
    landmarks: Floats

    @classmethod
    def fit(cls, features: Floats) -> Self:
        from sklearn.cluster import MiniBatchKMeans

        mean = features.mean(axis=0)
        variances, axes = np.linalg.eigh(np.cov(features, rowvar=False, bias=True))
        variances, axes = variances[::-1][:EMBEDDING_SIZE], axes[:, ::-1][:, :EMBEDDING_SIZE]
        # Half whitening: a few loud axes do not rule similarity, and noise is not blown up.
        axes = axes / (np.abs(variances) + 1e-3 * variances[0] + 1e-12) ** 0.25
        axes = np.pad(axes, ((0, 0), (0, EMBEDDING_SIZE - axes.shape[1]))).astype(np.float32)
        points = _unit((features - mean) @ axes)
        if len(points) > _LANDMARKS:
            points = MiniBatchKMeans(_LANDMARKS, n_init=1, random_state=0).fit(points).cluster_centers_
        return cls(mean, axes, _unit(points))

    def locate(self, features: Floats) -> tuple[NDArray[np.int8], Floats]:
        """Each row's direction as bytes, and its cosine distance to the nearest landmarks, from 0 to 1."""
        directions = _unit((features - self.mean) @ self.axes)
        similarities = directions @ self.landmarks.T
        nearest = min(_NEIGHBOURS, len(self.landmarks))
        closeness = np.partition(similarities, -nearest, axis=1)[:, -nearest:].mean(axis=1)
        return np.rint(127 * directions).astype(np.int8), np.clip(1 - closeness, 0, 1)


def _unit(rows: Floats) -> Floats:
    return (rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12)).astype(np.float32)
