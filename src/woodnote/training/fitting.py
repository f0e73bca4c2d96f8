"""The one fitting loop, and the checkpoints that it resumes from."""

import io
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import torch

from woodnote.errors import WoodnoteError
from woodnote.storage import replacing
from woodnote.training.batches import Batch, Batches
from woodnote.training.learner import Learner

FORMAT_VERSION = 1
# Checkpoints of a large network can take longer than the epochs of a small set.
_WORK_PER_SAVE = 20


@dataclass(frozen=True)
class Checkpoint:
    """A learner on disk, as tensors and plain values, so that loading one runs no code.

    `clips` is the fingerprint of the data. A checkpoint of other data or settings is never continued.
    """

    path: Path
    learner: Learner
    clips: str

    def save(self) -> None:
        # Through memory, because torch reports a full disk as an error of its own.
        content = io.BytesIO()
        heading = {
            "format_version": FORMAT_VERSION,
            "identity": self._identity,
            "epochs": self.learner.recipe.epochs,
        }
        torch.save(heading | self.learner.state(), content)
        with replacing(self.path) as partial:
            partial.write_bytes(content.getbuffer())

    def resume(self) -> None:
        """Continue from the file. Another run's is passed over if that run finished, and refused if not."""
        if not self.path.exists():
            return
        try:
            with warnings.catch_warnings(action="ignore"):
                saved = torch.load(self.path, map_location="cpu", weights_only=True)
            if saved["format_version"] != FORMAT_VERSION:
                raise ValueError("another format version")
            done, planned = len(saved["history"]), int(saved["epochs"])
            differences = [name for name, value in self._identity.items() if saved["identity"][name] != value]
            differences += ["number of epochs"] * (done > self.learner.recipe.epochs)
            if not differences:
                self.learner.restore(saved)
        except Exception as error:  # a damaged archive fails in many ways
            raise WoodnoteError(
                f"Cannot resume from {self.path}: it is damaged, or not a checkpoint of this version of "
                "Woodnote. Delete it to start this run again."
            ) from error
        if differences and done < planned:
            raise WoodnoteError(
                f"{self.path} holds {done} of {planned} epochs of a run that differs in its "
                f"{' and '.join(differences)}. Repeat that run's options to finish, choose another `out=`, "
                "or delete the checkpoint to start again."
            )

    @property
    def _identity(self) -> dict[str, str | int]:
        learner = self.learner
        return {
            "clips": self.clips,
            "recipe": learner.recipe.identity,
            "network": learner.name,
            "seed": learner.seed,
        }


def fit(
    checkpoints: Sequence[Checkpoint],
    batches: Batches,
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
    recipe, hardware = learners[0].recipe, learners[0].hardware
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
