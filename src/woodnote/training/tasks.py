"""What a network is asked: any number of labels a clip, or one scene a clip."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor, nn

from woodnote.annotations.clips import LabelSet
from woodnote.annotations.names import SCENE_LABELS
from woodnote.annotations.summary import fittable_labels
from woodnote.dsp.spectrogram import Floats
from woodnote.errors import WoodnoteError
from woodnote.evaluation.metrics import count_outcomes
from woodnote.taxonomy import scene_name


@dataclass(frozen=True)
class Task(ABC):
    """A network has an output for each of `classes`, and its model file a score for each of `labels`.

    `scope` tells a user why some of their labels are not among these.
    """

    labels: tuple[str, ...]
    classes: tuple[str, ...]
    metric: ClassVar[str]
    scope: ClassVar[str]

    @classmethod
    @abstractmethod
    def of(cls, label_set: LabelSet) -> Self:
        """The task that these labels pose."""

    @abstractmethod
    def targets(self, label_set: LabelSet) -> Floats:
        """(clips, classes) of 1, 0 and nan for unknown."""

    @abstractmethod
    def loss(self, logits: Tensor, targets: Tensor, certainty: Tensor | float = 1) -> Tensor:
        """The mean over what is known, weighted by `certainty`."""

    @abstractmethod
    def measure(self, logits: Tensor, targets: Tensor) -> float:
        """The figure that `metric` names, from 0 to 1."""

    @abstractmethod
    def scores(self, logits: Tensor) -> Tensor:
        """(clips, labels) from 0 to 1, for a threshold of 0.5."""


@dataclass(frozen=True)
class MultiLabel(Task):
    """A sigmoid for each label, with binary cross-entropy."""

    metric = "pooled F1"
    scope = "A label is fitted only if some clips hold it and some lack it."

    @classmethod
    def of(cls, label_set: LabelSet) -> Self:
        labels = fittable_labels(label_set)
        return cls(labels, labels)

    def targets(self, label_set: LabelSet) -> Floats:
        return label_set.targets(self.labels)

    def loss(self, logits: Tensor, targets: Tensor, certainty: Tensor | float = 1) -> Tensor:
        known = (~targets.isnan()).float() * certainty
        total = nn.functional.binary_cross_entropy_with_logits(
            logits, targets.nan_to_num(), known, reduction="sum"
        )
        return total / known.sum().clamp(min=1)

    def measure(self, logits: Tensor, targets: Tensor) -> float:
        return float(np.nan_to_num(count_outcomes(targets.numpy(), logits.numpy() >= 0).pooled().f1))

    def scores(self, logits: Tensor) -> Tensor:
        return logits.sigmoid()


@dataclass(frozen=True)
class Scenes(Task):
    """A softmax over the combinations of labels that occur. `holds` is (classes, labels)."""

    holds: tuple[tuple[bool, ...], ...]
    metric = "accuracy"
    scope = "Scenes count every human source as `human`, and ignore other sounds."

    @classmethod
    def of(cls, label_set: LabelSet) -> Self:
        """Scenes of birds, insects and people, where two of those occur and some clip mixes labels.

        Otherwise, as with a folder each for birds, insects and rain, the labels make classes of their own.
        """
        parts = _varying(label_set.targets(SCENE_LABELS), SCENE_LABELS)
        mixed = any(len(clip.present) > 1 for clip in label_set.clips)
        labels = parts if len(parts) > 1 and mixed else fittable_labels(label_set)
        targets = label_set.targets(labels)
        known = targets[~np.isnan(targets).any(axis=1)]
        if not (varying := _varying(known, labels)):
            raise WoodnoteError(
                f"A clip's scene needs each of {', '.join(labels)} known present or absent, and these labels "
                "give fewer than two scenes. If every sound was annotated, pass `complete=True`; else use a "
                "recipe that allows unknown labels, such as shennongjia."
            )
        holds = np.unique(known[:, [labels.index(label) for label in varying]] == 1, axis=0).tolist()
        held = ([label for label, on in zip(varying, row, strict=True) if on] for row in holds)
        names = (scene_name(some) if labels == parts else "+".join(some) or "none" for some in held)
        return cls(varying, tuple(names), tuple(map(tuple, holds)))

    def targets(self, label_set: LabelSet) -> Floats:
        """A clip of a scene that training never held is 0 throughout, so every answer to it is wrong."""
        by_label = label_set.targets(self.labels)
        targets = np.stack([(by_label == row).all(axis=1) for row in self.holds], axis=1).astype(np.float32)
        targets[np.isnan(by_label).any(axis=1)] = np.nan
        return targets

    def loss(self, logits: Tensor, targets: Tensor, certainty: Tensor | float = 1) -> Tensor:
        return nn.functional.cross_entropy(logits, targets * certainty)

    def measure(self, logits: Tensor, targets: Tensor) -> float:
        return float(targets.gather(1, logits.argmax(1, keepdim=True)).double().mean())

    def scores(self, logits: Tensor) -> Tensor:
        """p(best scene with the label) / (that + p(best scene without it)).

        It passes 0.5 for just the labels of the likeliest scene. Summing over scenes would not.
        """
        holds, by_class = torch.tensor(self.holds, device=logits.device), logits[:, :, None]
        best_with = by_class.masked_fill(~holds, -torch.inf).amax(1)
        best_without = by_class.masked_fill(holds, -torch.inf).amax(1)
        return (best_with - best_without).sigmoid()


def _varying(targets: Floats, labels: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(
        label for label, column in zip(labels, targets.T, strict=True) if 0 in column and 1 in column
    )
