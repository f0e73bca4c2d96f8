"""What was measured while a network was fitted. Reading and drawing it needs no torch."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Epoch:
    """Scores are the task's metric, and None where there were no such clips.

    `test_score` is that of the weights kept so far. Nothing is ever chosen by it.
    """

    epoch: int
    training_loss: float
    validation_loss: float | None
    validation_score: float | None
    test_score: float | None

    @property
    def rank(self) -> tuple[float, float]:
        """Higher is better. Few held-out clips give many equal scores, and the loss then decides."""
        return self.validation_score or 0, -(self.validation_loss or 0)


@dataclass(frozen=True)
class Run:
    """One network of a study, fitted to one amount of data with one seed.

    `study` is the fingerprint of the clips, the split and the recipe, which the runs of a study share.
    """

    study: str
    network: str
    clips_per_class: int
    seed: int
    parameters: int
    multiply_adds: int
    hardware: str
    history: tuple[Epoch, ...]
