"""A learner on disk. A checkpoint holds tensors and plain values, and loading one runs no code."""

import io
import warnings
from dataclasses import dataclass
from pathlib import Path

import torch

from woodnote.errors import WoodnoteError
from woodnote.storage import replacing
from woodnote.training.learner import Learner

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Checkpoint:
    """`clips` is the fingerprint of the data. A checkpoint of other data or settings is never continued."""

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
