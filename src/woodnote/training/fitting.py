"""The one fitting loop."""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import islice

import torch

from woodnote.errors import WoodnoteError
from woodnote.training.batches import Batch
from woodnote.training.checkpoints import Checkpoint
from woodnote.training.examples import Examples

# Checkpoints of a large network can take longer than the epochs of a small set.
_WORK_PER_SAVE = 20


def fit(
    checkpoints: Sequence[Checkpoint],
    training: Examples,
    *,
    validation: Batch | None,
    test: Batch | None = None,
    on_step: Callable[[float], None],
    on_epoch: Callable[[], None],
) -> None:
    """Bring the checkpoints' learners, which share a recipe, seed and hardware, to the recipe's last epoch.

    They learn from the same batches, so augmentation is paid for once. Each ends as it would have alone.
    `on_step` is given the epochs done, with their fraction.
    """
    learners = [checkpoint.learner for checkpoint in checkpoints]
    recipe, seed, hardware = learners[0].recipe, learners[0].seed, learners[0].hardware
    batches = recipe.batches(training, recipe.front_end, recipe.batch_size, seed)
    per_epoch = batches.steps_per_epoch
    first = min(len(learner.history) for learner in learners)
    steps = range(first * per_epoch, recipe.epochs * per_epoch)
    save_at = time.monotonic()
    with closing(batches.stream(steps, hardware)) as stream:
        for epoch in range(first, recipe.epochs):
            due = [learner for learner in learners if len(learner.history) == epoch]
            try:
                for step, batch in enumerate(islice(stream, per_epoch), epoch * per_epoch):
                    on_device = Batch(*(tensor.to(hardware.device) for tensor in batch))
                    for learner in due:
                        learner.learn(on_device, step, steps.stop)
                    on_step((step + 1) / per_epoch)
            except torch.OutOfMemoryError as error:
                raise WoodnoteError(
                    f"{hardware.name} ran out of memory. Pass a smaller `batch_size=`."
                ) from error
            for learner in due:
                learner.end_epoch(validation, test)
            if (started := time.monotonic()) >= save_at or epoch + 1 == recipe.epochs:
                for checkpoint in checkpoints:
                    checkpoint.save()
                save_at = started + (1 + _WORK_PER_SAVE) * (time.monotonic() - started)
            on_epoch()
