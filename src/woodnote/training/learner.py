"""One network being fitted: its weights, its optimiser and its history."""

import copy
import math
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from woodnote.errors import WoodnoteError
from woodnote.model.model import Model
from woodnote.training.batches import Batch, Batches, plain_batch
from woodnote.training.devices import Hardware
from woodnote.training.examples import Examples
from woodnote.training.export import export_model
from woodnote.training.history import Epoch
from woodnote.training.networks import build_network
from woodnote.training.recipes import Recipe
from woodnote.training.tasks import Task

# Enough training clips to place novelty's landmarks.
_NOVELTY_CLIPS = 2048
# The span of batch norm's running statistics, at PyTorch's momentum of 0.1.
_BATCH_NORM_STEPS = 10
# Features that stay near a starting model's keep what its embedding, novelty and `adapt` rest on.
_FEATURE_WEIGHT = 1.0


class Scorer(nn.Module):
    """What a model file holds: mel power to scores from 0 to 1, and features."""

    def __init__(self, network: nn.Module, task: Task) -> None:
        super().__init__()
        self.network, self.task = network, task

    def forward(self, mel: Tensor) -> tuple[Tensor, Tensor]:
        logits, features = self.network(mel)
        return self.task.scores(logits), features


class Learner:
    """`kept` holds the weights of epoch `kept_epoch`: the best or the last, as the recipe says.

    It begins as `network`, or else as a new network called `name`.
    """

    def __init__(
        self,
        name: str,
        recipe: Recipe,
        task: Task,
        *,
        seed: int,
        hardware: Hardware,
        network: nn.Module | None = None,
    ) -> None:
        self.name, self.recipe, self.task, self.seed, self.hardware = name, recipe, task, seed, hardware
        torch.manual_seed(seed)
        if network is None:
            network = build_network(
                name, bands=recipe.front_end.bands, outputs=len(task.classes), scaling=recipe.scaling
            )
        self.kept = network.eval()
        self.kept_epoch = 0
        self.history: list[Epoch] = []
        self._network = self._on_device(self.kept)
        self._optimiser = torch.optim.AdamW(self._network.parameters(), weight_decay=recipe.weight_decay)
        self._losses: list[Tensor] = []

    @property
    def title(self) -> str:
        return f"{self.name} ({self.recipe.name} recipe)"

    def batches(self, training: Examples) -> Batches:
        return self.recipe.batches(training, self.recipe.front_end, self.recipe.batch_size, self.seed)

    def learn(self, batch: Batch, step: int, steps: int) -> None:
        for group in self._optimiser.param_groups:
            group["lr"] = self.recipe.rate_at(step, steps)
        # Dropout then draws the same after a resume, and whichever networks are fitted alongside.
        torch.manual_seed(int(np.random.default_rng([self.seed, 2, step]).integers(2**63)))
        if step < _BATCH_NORM_STEPS:
            # Until then a plain mean, or a short run is scored with statistics that are mostly made up.
            for layer in self._network.modules():
                if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                    layer.momentum = 1 / (step + 1)
        with self.hardware.mixed_precision():
            logits, features = self._network(batch.mel)
        loss = self.task.loss(logits.float(), batch.targets, batch.certainty)
        if len(batch.features):
            loss = loss + _FEATURE_WEIGHT * nn.functional.mse_loss(features.float(), batch.features)
        loss.backward()
        self._optimiser.step()
        self._optimiser.zero_grad()
        self._losses.append(loss.detach())

    def end_epoch(self, validation: Batch | None, test: Batch | None) -> None:
        epoch, training_loss = len(self.history) + 1, float(torch.stack(self._losses).mean())
        self._losses.clear()
        if not math.isfinite(training_loss):
            raise WoodnoteError(
                f"Training {self.name} diverged in epoch {epoch}. Pass a lower `learning_rate=`."
            )
        latest = Epoch(epoch, training_loss, *self._try_on(validation), test_score=None)
        if self.recipe.keeps_best and self.history and latest.rank < self.history[self.kept_epoch - 1].rank:
            test_score = self.history[-1].test_score
        else:
            self.kept.load_state_dict(self._network.state_dict())
            self.kept_epoch = epoch
            _, test_score = self._try_on(test)
        self.history.append(replace(latest, test_score=test_score))

    def model(self, training: Examples) -> Model:
        """The kept weights as a model that runs without torch."""
        sample = training.take(np.random.default_rng(self.seed).permutation(len(training))[:_NOVELTY_CLIPS])
        _, features = self._outputs(
            self._on_device(self.kept), plain_batch(sample, self.recipe.front_end).mel
        )
        return export_model(
            Scorer(self.kept, self.task),
            name=self.title,
            labels=self.task.labels,
            front_end=self.recipe.front_end,
            features=features.numpy(),
        )

    def state(self) -> dict[str, Any]:
        """Tensors and plain values only."""
        return {
            "network": self._network.state_dict(),
            "optimiser": self._optimiser.state_dict(),
            "kept": self.kept.state_dict(),
            "kept_epoch": self.kept_epoch,
            "history": [asdict(epoch) for epoch in self.history],
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._network.load_state_dict(state["network"])
        self._optimiser.load_state_dict(state["optimiser"])
        self.kept.load_state_dict(state["kept"])
        self.kept_epoch = state["kept_epoch"]
        self.history = [Epoch(**epoch) for epoch in state["history"]]

    def _on_device(self, network: nn.Module) -> nn.Module:
        moved: nn.Module = copy.deepcopy(network).to(
            self.hardware.device, memory_format=self.hardware.memory_format
        )  # type: ignore[call-overload]
        return moved.train()

    def _try_on(self, batch: Batch | None) -> tuple[float | None, float | None]:
        if batch is None:
            return None, None
        logits, _ = self._outputs(self._network, batch.mel)
        return float(self.task.loss(logits, batch.targets)), self.task.measure(logits, batch.targets)

    @torch.no_grad()
    def _outputs(self, network: nn.Module, mel: Tensor) -> tuple[Tensor, Tensor]:
        """In float32, as the model file will run."""
        network.eval()
        parts = [network(part.to(self.hardware.device)) for part in mel.split(self.recipe.batch_size)]
        network.train()
        logits, features = (torch.cat(output).cpu() for output in zip(*parts, strict=True))
        return logits, features
