"""Fine-tuning: a model goes on learning, and keeps what it knew by also learning its own earlier answers."""

from collections.abc import Collection, Generator, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import nn

from woodnote.adaptation.regression import Rows, current_line, fit_line
from woodnote.annotations.clips import LabelSet
from woodnote.annotations.summary import label_counts, nothing_to_fit
from woodnote.dsp.spectrogram import Floats
from woodnote.model.head import Head
from woodnote.model.model import Model
from woodnote.training.batches import Batch, Batches
from woodnote.training.devices import Hardware
from woodnote.training.examples import Examples
from woodnote.training.export import count_multiply_adds
from woodnote.training.learner import Learner
from woodnote.training.mixed_batches import MixedBatches
from woodnote.training.recipes import Recipe
from woodnote.training.soundscapes.network import FEATURES, SoundscapeNetwork
from woodnote.training.soundscapes.recovery import recover_network, with_weights
from woodnote.training.tasks import MultiLabel

# These blocks find edges and tones, which suit any label, and they are most of the work.
FROZEN_BLOCKS = 4
_MAX_MIXES_PER_EPOCH = 2048


def fine_tuning_task(start: Model, label_set: LabelSet) -> MultiLabel:
    """The network's labels, then the others that are taught. False alarms alone can correct a label."""
    taught = [
        count.label
        for count in label_counts(label_set)
        if count.absent and (count.present or count.label in start.labels)
    ]
    if not taught:
        raise nothing_to_fit(label_set)
    labels = tuple(dict.fromkeys([*start.network.labels, *taught]))
    return MultiLabel(labels, labels)


def starting_network(
    start: Model, labels: Sequence[str], scores: Floats, features: Floats, targets: Floats
) -> SoundscapeNetwork:
    """The model's network with an output for each of `labels`, and its first blocks frozen.

    A new label begins as `adapt` would fit it to these examples, given by their `targets` and by the
    network's `scores` and `features`. Any other begins as the model scores it.
    """
    inputs, rows = start.head_inputs(scores, features), np.arange(len(scores))
    lines = [
        current_line(start, label)
        if label in start.labels
        else fit_line(start, label, Rows(inputs, column == 1, rows, rows)[~np.isnan(column)])
        for label, column in zip(labels, targets.T, strict=True)
    ]
    mean = torch.tensor(start.space.mean)
    weights = torch.from_numpy(np.stack([line.weights for line in lines]))
    by_logits, by_direction = weights.split([scores.shape[1], FEATURES], dim=1)
    # A head divides the features by their length. A layer cannot, so it takes the usual length.
    by_features = by_direction / (torch.from_numpy(features) - mean).norm(dim=1).median()
    network, output = recover_network(start), nn.Linear(FEATURES, len(labels))
    bias = torch.tensor([float(line.bias) for line in lines]) - by_features @ mean
    with torch.no_grad():
        output.weight.copy_(by_logits @ network.output.weight + by_features)
        output.bias.copy_(by_logits @ network.output.bias + bias)
    network.output = output
    network.trunk[:FROZEN_BLOCKS].requires_grad_(False)
    return network


def tuned_model(
    start: Model, network: SoundscapeNetwork, labels: Sequence[str], taught: Collection[str]
) -> Model:
    """Labels that were not `taught` keep their thresholds, and what `adapt` fitted for them."""
    kept = [label for label in start.labels if label not in taught]
    return replace(
        start,
        network=with_weights(start.network, network, labels),
        head=_head(start, kept, outputs=len(labels)),
        thresholds=start.thresholds | {label: 0.5 for label in labels if label in taught},
        parameters=sum(parameter.numel() for parameter in network.parameters()),
        multiply_adds=count_multiply_adds(network, start.front_end),
    )


def _head(model: Model, labels: Collection[str], *, outputs: int) -> Head | None:
    """The model's head for just these labels, on a network that has grown to that many outputs."""
    head, own = model.head, len(model.network.labels)
    if not head or not (columns := [place for place, label in enumerate(head.labels) if label in labels]):
        return None
    weights = np.insert(head.weights[:, columns], [own] * (outputs - own), 0, axis=0)
    return Head(
        tuple(head.labels[place] for place in columns), weights, head.bias[columns], head.reads_stored
    )


class FineTuner(Learner):
    """A learner that begins as the model `start`."""

    kept: SoundscapeNetwork

    def __init__(
        self, start: Model, training: Examples, recipe: Recipe, *, seed: int, hardware: Hardware
    ) -> None:
        task, self._start = training.task, start
        unnamed = np.array(task.labels)[np.isnan(training.targets).all(axis=0)]
        self._taught = set(task.labels) - set(start.network.labels).intersection(unnamed)
        self._teacher = replace(start, head=_head(start, self._taught, outputs=len(start.network.labels)))
        heard = replace(start, head=None).predict_clips(list(training))
        network = starting_network(self._teacher, task.labels, heard.scores, heard.features, training.targets)
        name = f"{start.name} [{start.fingerprint}]"
        super().__init__(name, recipe, task, seed=seed, hardware=hardware, network=network)

    def batches(self, training: Examples) -> Batches:
        return TaughtBatches(self._teacher, training, self.recipe.batch_size, self.seed)

    def model(self, training: Examples) -> Model:
        return tuned_model(self._start, self.kept, self.task.labels, self._taught)


class TaughtBatches:
    """Mixes of the clips. Where they leave a label of `teacher` unknown, its score is the target."""

    def __init__(self, teacher: Model, examples: Examples, batch_size: int, seed: int) -> None:
        self._teacher, self._labels = teacher, examples.task.labels
        self._mixes = MixedBatches(examples, teacher.front_end, batch_size, seed, unknown=teacher.labels)
        self.steps_per_epoch = min(self._mixes.steps_per_epoch, max(_MAX_MIXES_PER_EPOCH // batch_size, 1))

    def stream(self, steps: range, hardware: Hardware) -> Generator[Batch, None, None]:
        own = [self._labels.index(label) for label in self._teacher.labels]
        for batch in self._mixes.stream(steps, hardware):
            heard = self._teacher.predict_mel(batch.mel.cpu().numpy())
            targets, certainty = batch.targets.cpu(), batch.certainty.cpu()
            targets[:, own] = torch.from_numpy(heard.scores).lerp(targets[:, own], certainty[:, own])
            certainty[:, own] = 1
            yield Batch(batch.mel, targets, certainty, torch.from_numpy(heard.features))
