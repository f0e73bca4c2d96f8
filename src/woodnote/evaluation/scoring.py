"""Running models over labelled clips."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from woodnote.annotations.clips import ClipReader, LabelSet
from woodnote.annotations.names import RENAMED_SUFFIX, label_key
from woodnote.dsp.spectrogram import Floats
from woodnote.model.model import Model
from woodnote.model.space import EMBEDDING_SIZE
from woodnote.taxonomy import GROUPS

# Labels that a model answers through the labels of one of its groups.
_UMBRELLAS = {"human": "anthrophony"} | {group + RENAMED_SUFFIX: group for group in GROUPS}


@dataclass(frozen=True, eq=False)
class Examples:
    """What is scored: a window, or a longer row or file, which holds a label if any of its windows does."""

    windows: LabelSet
    wholes: LabelSet
    whole_of: NDArray[np.intp]

    @classmethod
    def of(cls, windows: LabelSet) -> Self:
        whole_of = windows.stretches
        firsts = (windows.clips[row] for row in np.unique(whole_of, return_index=True)[1])
        clips = [replace(c, start_s=c.stretch[0], end_s=c.stretch[1]) if c.stretch else c for c in firsts]
        return cls(windows, replace(windows, clips=clips), whole_of)

    def highest(self, values: Floats) -> NDArray[np.intp]:
        """For each example, its window with the highest of (windows,) values."""
        order = np.lexsort((values, self.whole_of))
        return order[np.cumsum(np.bincount(self.whole_of)) - 1]


@dataclass(frozen=True, eq=False)
class Answers:
    """One model's word on (examples, labels). Scores are nan for a label that it does not know."""

    scores: Floats
    decisions: NDArray[np.bool_]
    windows: NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Scored:
    """One model's scores and embeddings of every window."""

    name: str
    model: Model
    examples: Examples
    scores: Floats
    embeddings: NDArray[np.int8]

    def columns(self, label: str) -> list[int]:
        return answering_columns(self.model, label)

    def threshold(self, label: str) -> float:
        """nan where there is no one threshold."""
        values = {self.model.thresholds[self.model.labels[column]] for column in self.columns(label)}
        return values.pop() if len(values) == 1 else np.nan

    def answers(self, labels: Sequence[str]) -> Answers:
        shape = len(self.examples.wholes.clips), len(labels)
        answers = Answers(np.full(shape, np.nan, np.float32), np.zeros(shape, bool), np.zeros(shape, np.intp))
        thresholds = np.array([self.model.thresholds[label] for label in self.model.labels], np.float32)
        reached = self.scores >= thresholds
        for place, label in enumerate(labels):
            if columns := self.columns(label):
                scores = self.scores[:, columns].max(axis=1)
                answers.windows[:, place] = self.examples.highest(scores)
                answers.scores[:, place] = scores[answers.windows[:, place]]
                answers.decisions[self.examples.whole_of[reached[:, columns].any(axis=1)], place] = True
        return answers


def answering_columns(model: Model, label: str) -> list[int]:
    """The model's labels that answer for `label`, however either is spelled."""
    keys = _keys(model.labels)
    key = label_key(label)
    if key in keys or key not in _UMBRELLAS:
        return [column for column, own in enumerate(keys) if own == key]
    return [column for column, own in enumerate(model.labels) if model.groups.get(own) == _UMBRELLAS[key]]


@cache
def _keys(labels: tuple[str, ...]) -> list[str]:
    return [label_key(label) for label in labels]


def score_clips(
    label_set: LabelSet, models: Mapping[str, Model], on_progress: Callable[[int, int], None] | None = None
) -> list[Scored]:
    """Read each clip once, for all the models. No audio is kept, so any amount fits in memory."""
    count = len(label_set.clips)
    scores = [np.zeros((count, len(model.labels)), np.float32) for model in models.values()]
    embeddings = np.zeros((len(models), count, EMBEDDING_SIZE), np.int8)
    reader = ClipReader(label_set, on_progress=on_progress)
    for row, samples in enumerate(reader):
        # As in `analyze`, digital silence is given no label.
        for place, model in enumerate(models.values()) if samples.any() else ():
            prediction = model.predict(samples[None])
            scores[place][row], embeddings[place, row] = prediction.scores[0], prediction.embedding[0]
    examples = Examples.of(reader.readable)
    kept = len(examples.windows.clips)
    return [
        Scored(name, model, examples, scores[place][:kept], embeddings[place, :kept])
        for place, (name, model) in enumerate(models.items())
    ]
