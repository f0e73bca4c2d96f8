"""The Guangzhou paper's study: networks by clips per class by epochs, repeated over seeds."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from woodnote.errors import WoodnoteError
from woodnote.model.file import save_model
from woodnote.storage import replacing, writing
from woodnote.training.batches import Batch, plain_batch
from woodnote.training.devices import Hardware
from woodnote.training.examples import Examples
from woodnote.training.export import count_multiply_adds
from woodnote.training.fitting import Checkpoint, fit
from woodnote.training.history import Run
from woodnote.training.learner import Learner
from woodnote.training.recipes import Recipe

_MAX_BYTES = 20_000_000


class _RunFile(BaseModel):
    format_version: Literal[1]
    run: Run


def save_run(run: Run, path: Path) -> None:
    with replacing(path) as partial:
        partial.write_text(_RunFile(format_version=1, run=run).model_dump_json(), encoding="utf-8")


def load_run(path: Path) -> Run:
    try:
        with path.open("rb") as stream:
            return _RunFile.model_validate_json(stream.read(_MAX_BYTES), strict=True).run
    except (OSError, ValidationError) as error:
        raise WoodnoteError(
            f"Cannot read {path}: it is damaged, or not a run of this version of Woodnote. "
            "Delete it to train that run again."
        ) from error


def possible_sizes(sizes: Sequence[int], training: Examples) -> list[int]:
    """Ascending. Those that the commonest class cannot fill would all be the same clips, so become one."""
    return sorted({min(size, int(training.class_counts.max())) for size in sizes})


@dataclass(frozen=True, eq=False)
class Study:
    """Every run is scored on the same `validation` and `test` clips.

    With `saves_models`, each network's run at the largest size and first seed becomes a model file.
    """

    folder: Path
    recipe: Recipe
    networks: Sequence[str]
    sizes: Sequence[int]
    seeds: Sequence[int]
    training: Examples
    validation: Examples
    test: Examples | None
    hardware: Hardware
    saves_models: bool

    def check_folder(self) -> None:
        """Refuse a folder whose runs could not be compared with these."""
        other = (
            path for path in self.folder.glob("runs/*.json") if load_run(path).study != self._fingerprint
        )
        if path := next(other, None):
            raise WoodnoteError(
                f"{self.folder} holds a study of other clips, another split or another recipe ({path.name}). "
                "Repeat that study's command, or choose another `out=`."
            )

    def run(self, on_progress: Callable[[float, float], None]) -> Iterator[list[Run]]:
        """Train what is not yet done. After each size of each seed, yield all the runs that are finished.

        Progress is in percent of what was left to do.
        """
        plan = [
            (size, seed, [name for name in self.networks if not self._is_done(name, size, seed)])
            for seed, size in product(self.seeds, self.sizes)
        ]
        weights = [len(names) * size for size, _, names in plan]
        finished: list[Run] = []
        for place, (size, seed, names) in enumerate(plan):

            def on_step(epochs: float, place: int = place) -> None:
                done = sum(weights[:place]) + weights[place] * epochs / self.recipe.epochs
                on_progress(100 * done / sum(weights), 100)

            if names:
                self._fit(names, size, seed, on_step)
            finished += [load_run(self._path(name, size, seed, ".json")) for name in self.networks]
            if names or place == len(plan) - 1:
                yield finished

    def _fit(self, names: Sequence[str], size: int, seed: int, on_step: Callable[[float], None]) -> None:
        training = self.training.per_class(size, seed=seed)
        learners = [
            Learner(name, self.recipe, training.task, seed=seed, hardware=self.hardware) for name in names
        ]
        checkpoints = [
            Checkpoint(self._path(learner.name, size, seed, ".checkpoint"), learner, self._fingerprint)
            for learner in learners
        ]
        for checkpoint in checkpoints:
            checkpoint.resume()
        costs = [
            (
                sum(p.numel() for p in each.kept.parameters()),
                count_multiply_adds(each.kept, self.recipe.front_end),
            )
            for each in learners
        ]

        def record() -> None:
            for learner, cost in zip(learners, costs, strict=True):
                run = Run(
                    self._fingerprint,
                    learner.name,
                    size,
                    seed,
                    *cost,
                    self.hardware.name,
                    tuple(learner.history),
                )
                save_run(run, self._path(learner.name, size, seed, ".json"))

        validation, test = self._scored_batches
        batches = learners[0].batches(training)
        fit(checkpoints, batches, validation=validation, test=test, on_step=on_step, on_epoch=record)
        record()
        for checkpoint in checkpoints:
            if self.saves_models and (size, seed) == (max(self.sizes), self.seeds[0]):
                save_model(
                    checkpoint.learner.model(training),
                    self.folder / "models" / f"{checkpoint.path.stem}.woodnote",
                )
            with writing(checkpoint.path):
                checkpoint.path.unlink()

    def _is_done(self, name: str, size: int, seed: int) -> bool:
        """A run's checkpoint goes only after its record and its model are written."""
        record = self._path(name, size, seed, ".json")
        return (
            record.exists()
            and len(load_run(record).history) == self.recipe.epochs
            and not self._path(name, size, seed, ".checkpoint").exists()
        )

    def _path(self, name: str, size: int, seed: int, suffix: str) -> Path:
        return self.folder / "runs" / f"{name}_{size}-clips_{self.recipe.epochs}-epochs_seed-{seed}{suffix}"

    @cached_property
    def _scored_batches(self) -> tuple[Batch, Batch | None]:
        test = plain_batch(self.test, self.recipe.front_end) if self.test else None
        return plain_batch(self.validation, self.recipe.front_end), test

    @cached_property
    def _fingerprint(self) -> str:
        parts = [part.fingerprint for part in (self.training, self.validation, self.test) if part]
        return hashlib.sha256(repr((self.recipe.identity, parts)).encode()).hexdigest()[:16]
