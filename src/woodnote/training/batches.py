"""Batches of mel power for the fitting loop."""

import math
from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch.utils.data import DataLoader, Dataset

from woodnote.model.front_end import FrontEnd
from woodnote.training.augmentation import Augmentation
from woodnote.training.devices import Hardware
from woodnote.training.examples import Examples


class Batch(NamedTuple):
    """Mel power (clips, frames, bands), targets (clips, classes) and their weights in the loss.

    `features` are those of a starting model, which a fine-tuned network is to stay near.
    """

    mel: torch.Tensor
    targets: torch.Tensor
    certainty: torch.Tensor = torch.ones(1)
    features: torch.Tensor = torch.empty(0)


class Batches(Protocol):
    """A batch depends only on the seed and its step, so neither workers nor a resumed run change it."""

    @property
    def steps_per_epoch(self) -> int: ...

    def stream(self, steps: range, hardware: Hardware) -> Generator[Batch, None, None]: ...


def plain_batch(examples: Examples, front_end: FrontEnd) -> Batch:
    """Every clip, exactly as `analyze` would see it."""
    mel = np.stack([front_end.window(samples) for samples in examples])
    return Batch(torch.from_numpy(mel), torch.from_numpy(examples.targets))


@dataclass(frozen=True, eq=False)
class AugmentedBatches(Dataset[Batch]):
    """Each clip once an epoch, augmented."""

    augment: Augmentation
    examples: Examples
    front_end: FrontEnd
    batch_size: int
    seed: int

    @property
    def steps_per_epoch(self) -> int:
        return math.ceil(len(self.examples) / self.batch_size)

    def __getitem__(self, step: int) -> Batch:
        epoch, place = divmod(step, self.steps_per_epoch)
        order = np.random.default_rng([self.seed, 0, epoch]).permutation(len(self.examples))
        # Batch norm is erratic on a few clips, so batches are equal, the last filled from the first.
        size = max(math.ceil(len(order) / self.steps_per_epoch), 2)
        rows = order.take(place * size + np.arange(size), mode="wrap")
        rng = np.random.default_rng([self.seed, 1, step])
        mel = np.stack([self.augment(self.examples.samples(row), self.front_end, rng) for row in rows])
        return Batch(torch.from_numpy(mel), torch.from_numpy(self.examples.targets[rows]))

    def stream(self, steps: range, hardware: Hardware) -> Generator[Batch, None, None]:
        """The batches of `steps`, made ahead by worker processes, or on demand by this one."""
        yield from DataLoader(
            self, batch_size=None, sampler=steps, num_workers=hardware.workers, worker_init_fn=_one_thread
        )


def _one_thread(worker: int) -> None:
    threadpool_limits(1)
