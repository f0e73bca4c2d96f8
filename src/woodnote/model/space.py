"""Where a window lies among the sounds that a model was trained on: its embedding and its novelty."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from woodnote.dsp.spectrogram import Floats

EMBEDDING_SIZE = 64
_MAX_LANDMARKS = 6000
# A residual is a byte for its length, and then two bits for each of this many features.
_RESIDUAL_FEATURES = 384
RESIDUAL_SIZE = 1 + _RESIDUAL_FEATURES // 4
# The best four levels for a standard normal value (Max 1960), scaled so that sums of them are unbiased.
_EDGES = np.array([-0.9816, 0, 0.9816], np.float32)
_LEVELS = np.array([-1.510, -0.4528, 0.4528, 1.510], np.float32) / 0.8825
_SHIFTS = np.array([0, 2, 4, 6], np.uint8)
_UNPACKED = _LEVELS[np.arange(256)[:, None] >> _SHIFTS & 3]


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

    def embeddings(self, features: Floats) -> NDArray[np.int8]:
        """Each row's direction along the axes, as bytes."""
        return _as_bytes(self._along_axes(features))

    def locate(self, features: Floats) -> tuple[NDArray[np.int8], Floats]:
        """Each row's embedding, and its cosine distance to the nearest landmark, from 0 to 1."""
        directions = self._along_axes(features)
        closeness = (self.landmarks @ directions.T).max(axis=0)
        return _as_bytes(directions), np.clip(1 - closeness, 0, 1)

    def residuals(self, features: Floats) -> NDArray[np.uint8]:
        """The part of each row's direction that its embedding leaves out, as bytes."""
        directions = self.directions(features)
        rest = directions - directions @ self.axes @ self.axes.T
        length = np.linalg.norm(rest, axis=1, keepdims=True)
        codes = np.zeros((len(rest), _RESIDUAL_FEATURES), np.uint8)
        scaled = rest[:, :_RESIDUAL_FEATURES] * (math.sqrt(rest.shape[1]) / (length + 1e-12))
        codes[:, : rest.shape[1]] = (scaled > _EDGES[:, None, None]).sum(axis=0)
        packed = (codes.reshape(len(rest), -1, 4) << _SHIFTS).sum(axis=2)
        # A length of 0 is kept for rows that have no residual.
        return np.column_stack([np.rint(255 * length).clip(1, 255), packed]).astype(np.uint8)

    def restore(self, embeddings: NDArray[np.int8], residuals: NDArray[np.uint8]) -> Floats:
        """Nearly `directions`, from what a results folder stores."""
        count, length = len(self.mean), residuals[:, :1] / np.float32(255)
        rest = np.zeros((len(residuals), count), np.float32)
        rest[:, :_RESIDUAL_FEATURES] = _UNPACKED[residuals[:, 1:]].reshape(len(rest), -1)[:, :count]
        rest *= length / np.float32(math.sqrt(count))
        along_axes = embeddings * (np.sqrt(1 - length**2) / 127)
        return np.asarray(rest + (along_axes - rest @ self.axes) @ self.axes.T, np.float32)

    def _along_axes(self, features: Floats) -> Floats:
        return _unit((features - self.mean) @ self.axes)


def _as_bytes(directions: Floats) -> NDArray[np.int8]:
    return np.rint(127 * directions).astype(np.int8)


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12), np.float32)
