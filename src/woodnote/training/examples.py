"""Labelled audio in memory, and its division into training and held-out clips."""

import hashlib
import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray

from woodnote.annotations.clips import ClipReader, LabelSet
from woodnote.annotations.summary import summary_lines
from woodnote.dsp.spectrogram import RATE_HZ, Floats
from woodnote.errors import WoodnoteError
from woodnote.evaluation.splits import check_seed, hold_out
from woodnote.training.tasks import Task

_log = logging.getLogger(__name__)

# 14 GB of samples, and four times the Guangzhou paper's data.
MAX_HOURS = 40
NOTHING_HELD_OUT = (
    "No recording or group can be spared to score on. Label each class in a second recording, or pass "
    "`split='clip'`, whose scores are too kind."
)


@dataclass(frozen=True, eq=False)
class ClipAudio:
    """The readable clips of a set, at 24 kHz. `spans` is each one's start and end in `samples`.

    They lie end to end in one tensor, which subsets and worker processes share rather than copy.
    """

    label_set: LabelSet
    samples: torch.Tensor
    spans: NDArray[np.int64]

    @classmethod
    def read(cls, label_set: LabelSet) -> Self:
        seconds = sum(clip.end_s - clip.start_s for clip in label_set.clips)
        if seconds > MAX_HOURS * 3600:
            raise WoodnoteError(
                f"The labels cover {seconds / 3600:,.1f} hours. Training holds its audio in memory, and "
                f"takes at most {MAX_HOURS} hours. Leave out some of the commonest clips."
            )
        # Each clip may round up by a sample.
        samples = np.zeros(round(seconds * RATE_HZ) + len(label_set.clips), np.float32)
        reader, ends = ClipReader(label_set), [0]
        for clip in reader:
            samples[ends[-1] :][: len(clip)] = clip
            ends.append(ends[-1] + len(clip))
        return cls(reader.readable, torch.from_numpy(samples), np.column_stack([ends[:-1], ends[1:]]))

    def examples(self, task: Task) -> "Examples":
        """The clips of which `task` knows anything."""
        every = Examples(task, self.label_set, task.targets(self.label_set), self.samples, self.spans)
        return every.take(~np.isnan(every.targets).all(axis=1))


@dataclass(frozen=True, eq=False)
class Examples:
    """Clips with their targets for `task`. Iterating gives each clip's samples."""

    task: Task
    label_set: LabelSet
    targets: Floats
    audio: torch.Tensor
    spans: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.spans)

    def __iter__(self) -> Iterator[Floats]:
        return map(self.samples, range(len(self)))

    def samples(self, row: int) -> Floats:
        return self.audio.numpy()[slice(*self.spans[row])]

    @property
    def class_counts(self) -> NDArray[np.int64]:
        counts: NDArray[np.int64] = (self.targets == 1).sum(axis=0)
        return counts

    @property
    def members(self) -> NDArray[np.bool_]:
        """(clips, classes + 1). Clips that hold no label are a class of their own, the last."""
        holds = self.targets == 1
        return np.column_stack([holds, ~holds.any(axis=1)])

    @property
    def fingerprint(self) -> str:
        """Of the audio and its targets, so it survives moving the files."""
        digest = hashlib.sha256(repr(self.task).encode() + self.targets.tobytes())
        for samples in self:
            digest.update(samples.data)
        return digest.hexdigest()[:16]

    def take(self, rows: ArrayLike) -> Self:
        rows = np.arange(len(self))[np.asarray(rows)]
        return replace(
            self, label_set=self.label_set.subset(rows), targets=self.targets[rows], spans=self.spans[rows]
        )

    def per_class(self, clips: int, *, seed: int) -> Self:
        """A random `clips` of each class, or all it has. For one seed, a smaller set lies in a larger."""
        order = np.random.default_rng(seed).permutation(len(self))
        holds = self.members[order]
        return self.take(np.sort(order[(holds & (holds.cumsum(axis=0) <= clips)).any(axis=1)]))


@dataclass(frozen=True)
class Split:
    """The share to hold out. `by` is "group", which keeps a recording on one side, or "clip"."""

    share: float
    by: str
    seed: int

    def __post_init__(self) -> None:
        if self.by not in ("group", "clip"):
            raise WoodnoteError(f"Cannot split by {self.by!r}. Choose group or clip.")
        if not 0 <= self.share < 1:
            raise WoodnoteError(f"`hold_out=` must be at least 0 and below 1, such as 0.2, not {self.share}.")
        check_seed(self.seed)

    def divide(self, examples: Examples) -> tuple[Examples, Examples]:
        """The clips to train on, and those held out: none, if every group is needed to learn from."""
        groups = examples.label_set.groups if self.by == "group" else np.arange(len(examples))
        held = np.zeros(len(examples), bool)
        if self.share and len(set(groups)) > 1:
            held = hold_out(examples.targets, groups, self.share, self.seed)
        for holds in examples.members.T:
            if holds.any() and held[holds].all():
                held[groups == groups[holds][0]] = False
        return examples.take(~held), examples.take(held)


def training_examples(
    label_set: LabelSet, task_of: Callable[[LabelSet], Task], split: Split
) -> tuple[Examples, Examples]:
    """The clips to train on, and those held out. It says what they hold and what is left out."""
    audio = _read(label_set)
    task = task_of(audio.label_set)
    _log.info(f"The model's labels: {', '.join(task.labels)}.")
    if unused := [label for label in audio.label_set.labels if label not in task.labels]:
        _log.info(f"Not outputs of the model: {', '.join(unused)}. {task.scope}")
    training, held_out = split.divide(_known(audio, task))
    _log.info(f"Training on {len(training):,} clips, with {len(held_out):,} held out by {split.by}:")
    for name, trained, held in zip(task.classes, training.class_counts, held_out.class_counts, strict=True):
        if trained or held:
            _log.info(f"  {name}: {trained:,} to train on, {held:,} held out")
    if split.share and not held_out:
        _log.info(NOTHING_HELD_OUT)
    return training, held_out


def examples_to_test(label_set: LabelSet, task: Task, *, seen: LabelSet) -> Examples:
    """Clips from another period or place than `seen`."""
    _log.info("The test clips:")
    examples = _known(_read(label_set.respelled(task.labels)), task)
    if not len(examples):
        raise WoodnoteError(
            f"No test clip has the labels to be scored by ({', '.join(task.labels)}). Label the test "
            "clips as the training clips are, or leave out `test=`."
        )
    if both := {clip.path for clip in examples.label_set.clips} & {clip.path for clip in seen.clips}:
        _log.info(f"{len(both):,} test recordings, such as {min(both)}, are in LABELS too, which flatters.")
    return examples


def _read(label_set: LabelSet) -> ClipAudio:
    audio = ClipAudio.read(label_set)
    for line in summary_lines(audio.label_set):
        _log.info(line)
    return audio


def _known(audio: ClipAudio, task: Task) -> Examples:
    examples = audio.examples(task)
    if unknown := len(audio.spans) - len(examples):
        _log.info(f"Left out: {unknown:,} clips whose labels are too little known.")
    return examples
