"""Recipes: everything about a training run but its data. Any recipe can train any network."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

from woodnote.errors import WoodnoteError
from woodnote.model.front_end import FrontEnd
from woodnote.training.augmentation import guangzhou_augmentation, shennongjia_augmentation
from woodnote.training.batches import AugmentedBatches, Batches
from woodnote.training.examples import Examples
from woodnote.training.mixed_batches import MixedBatches
from woodnote.training.networks import Scaling, fixed_decibels, unit_decibels
from woodnote.training.tasks import MultiLabel, Scenes, Task


@dataclass(frozen=True)
class Recipe:
    """`batches` takes the clips, the front end, the batch size and the seed.

    `keeps_best` keeps the epoch with the best held-out score, rather than the last. A learning rate that
    `decays` falls in a line to zero, and over the first `warm_up_steps` it rises from zero.
    The optimiser is AdamW, which without weight decay is Adam.
    """

    name: str
    network: str
    front_end: FrontEnd
    scaling: Scaling
    batches: Callable[[Examples, FrontEnd, int, int], Batches]
    task: type[Task]
    epochs: int
    held_out_share: float
    keeps_best: bool
    batch_size: int = 32
    learning_rate: float = 0.001
    decays: bool = False
    warm_up_steps: int = 1
    weight_decay: float = 0

    def __post_init__(self) -> None:
        if self.epochs < 1:
            raise WoodnoteError(f"`epochs=` must be 1 or more, not {self.epochs}.")
        if self.batch_size < 2:
            raise WoodnoteError(f"`batch_size=` must be 2 or more, not {self.batch_size}.")
        if not 0 < self.learning_rate < 1:
            raise WoodnoteError(
                f"`learning_rate=` must lie between 0 and 1, such as 0.001, not {self.learning_rate}."
            )

    def changed(self, *, epochs: int | None, batch_size: int | None, learning_rate: float | None) -> Self:
        """This recipe with the settings that a user gave."""
        return replace(
            self,
            epochs=self.epochs if epochs is None else epochs,
            batch_size=self.batch_size if batch_size is None else batch_size,
            learning_rate=self.learning_rate if learning_rate is None else learning_rate,
        )

    def rate_at(self, step: int, steps: int) -> float:
        return self.learning_rate * min((step + 1) / self.warm_up_steps, 1) * (1 - self.decays * step / steps)

    @property
    def identity(self) -> str:
        """What shapes each step. At a constant rate, a longer run continues a shorter one."""
        decay = f" falling over {self.epochs} epochs" if self.decays else ""
        return f"{self.name}, batches of {self.batch_size}, learning rate {self.learning_rate:g}{decay}"


SHENNONGJIA = Recipe(
    name="shennongjia",
    network="shennongjia-cnn",
    front_end=FrontEnd(bands=256, low_hz=0, high_hz=12_000, centred=True),
    scaling=unit_decibels,
    batches=partial(AugmentedBatches, shennongjia_augmentation),
    task=MultiLabel,
    epochs=50,
    held_out_share=0.1,
    # The paper's held-out tenth is a test set, so nothing is chosen on it.
    keeps_best=False,
)
GUANGZHOU = Recipe(
    name="guangzhou",
    network="densenet-bc-34",
    front_end=FrontEnd(bands=128, low_hz=0, high_hz=11_025, rate_hz=22_050, centred=True),
    scaling=fixed_decibels,
    batches=partial(AugmentedBatches, guangzhou_augmentation),
    task=Scenes,
    epochs=200,
    held_out_share=0.2,
    keeps_best=True,
)
WOODNOTE = Recipe(
    name="woodnote",
    network="woodnote",
    front_end=FrontEnd(),
    # Mixes have no level of their own, so the scale must not show gain.
    scaling=unit_decibels,
    batches=MixedBatches,
    task=MultiLabel,
    epochs=30,
    held_out_share=0.2,
    keeps_best=False,
    learning_rate=0.002,
    decays=True,
    weight_decay=0.05,
)
FINE_TUNING = replace(WOODNOTE, epochs=5, learning_rate=0.0002, warm_up_steps=20, weight_decay=0)
RECIPES = {recipe.name: recipe for recipe in (SHENNONGJIA, GUANGZHOU, WOODNOTE)}


def find_recipe(name: str, *, fine_tunes: bool = False) -> Recipe:
    if name not in RECIPES:
        raise WoodnoteError(f"There is no recipe called {name!r}. Choose one of {', '.join(RECIPES)}.")
    if fine_tunes and name != FINE_TUNING.name:
        raise WoodnoteError(f"The {name} recipe trains from scratch. To fine-tune, leave out `recipe=`.")
    return FINE_TUNING if fine_tunes else RECIPES[name]
