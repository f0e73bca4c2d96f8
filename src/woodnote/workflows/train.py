"""`woodnote train`."""

import logging
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from woodnote.annotations.clips import LabelSet
from woodnote.annotations.formats.columns import MIN_CONFIDENCE
from woodnote.annotations.read import read_labels
from woodnote.annotations.write import write_labels
from woodnote.errors import WoodnoteError
from woodnote.model.file import check_replaceable, save_model
from woodnote.options import takes
from woodnote.reporting.studies import write_learning_curves
from woodnote.training.history import Epoch

if TYPE_CHECKING:
    from woodnote.training.devices import Hardware
    from woodnote.training.examples import Split
    from woodnote.training.recipes import Recipe

_log = logging.getLogger(__name__)

# The base install leaves these out, so whatever needs them is imported only once they are found.
_TRAIN_EXTRA = ("torch", "torchvision", "audiomentations", "onnx", "onnxscript")


@dataclass(frozen=True)
class Training:
    """A model file, and the folder of its curves, checkpoint and held-out labels.

    `kept` is the epoch whose weights the model holds, and `metric` names the scores.
    """

    model: Path
    folder: Path
    metric: str
    history: tuple[Epoch, ...]
    kept: Epoch


@dataclass(frozen=True)
class FittingOptions:
    labels: Path | str
    out: Path | str
    _: KW_ONLY
    recipe: str
    epochs: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    hold_out: float | None = None
    split: str = "group"
    seed: int = 0
    device: str | None = None
    workers: int | None = None
    complete: bool = False
    label_column: str | None = None
    min_confidence: float = MIN_CONFIDENCE
    on_progress: Callable[[float, float], None] = lambda done, total: None

    def settle(self) -> tuple["Recipe", "Split", "Hardware"]:
        """What these options ask for, checked before any audio is read."""
        if missing := [name for name in _TRAIN_EXTRA if find_spec(name) is None]:
            raise WoodnoteError(
                f"Training a network needs {', '.join(missing)}. Install Woodnote again with its train "
                'extra: pip install ".[train]" in its checkout. '
                "`woodnote adapt` fits a model to your labels without it."
            )
        from woodnote.training.devices import Hardware
        from woodnote.training.examples import Split
        from woodnote.training.recipes import find_recipe

        plan = find_recipe(self.recipe).changed(
            epochs=self.epochs, batch_size=self.batch_size, learning_rate=self.learning_rate
        )
        share = plan.held_out_share if self.hold_out is None else self.hold_out
        return plan, Split(share, self.split, self.seed), Hardware.choose(self.device, self.workers)

    def read(self, labels: Path | str) -> LabelSet:
        return read_labels(
            labels, complete=self.complete, label_column=self.label_column, min_confidence=self.min_confidence
        )


@dataclass(frozen=True, kw_only=True)
class TrainOptions(FittingOptions):
    network: str | None = None


@takes(TrainOptions)
def train(options: TrainOptions) -> Training:
    """Train a network from scratch on `labels` and write the model file `out`.

    The options are those of the command, and None takes the recipe's own value. Called again, it resumes.
    `on_progress` gets the epochs done and to do.
    """
    plan, division, hardware = options.settle()
    from woodnote.training.batches import plain_batch
    from woodnote.training.examples import training_examples
    from woodnote.training.fitting import Checkpoint, fit
    from woodnote.training.learner import Learner
    from woodnote.training.networks import check_network

    network = plan.network if options.network is None else options.network
    check_network(network)
    out = Path(options.out).expanduser()
    check_replaceable(out)
    folder = out.with_name(f"{out.stem}-training")

    training, held_out = training_examples(options.read(options.labels), plan.task, division)
    task = training.task
    learner = Learner(network, plan, task, seed=options.seed, hardware=hardware)
    checkpoint = Checkpoint(folder / "checkpoint.pt", learner, training.fingerprint + held_out.fingerprint)
    checkpoint.resume()
    write_labels(held_out.label_set.clips, folder / "held-out.csv")
    first = len(learner.history)
    resuming = f", resuming after epoch {first}" if first else ""
    _log.info(f"Training {network} by the {plan.name} recipe on {hardware.name}{resuming}.")

    try:
        fit(
            [checkpoint],
            training,
            validation=plain_batch(held_out, plan.front_end) if held_out else None,
            on_step=lambda done: options.on_progress(done - first, plan.epochs - first),
            on_epoch=lambda: _log.info(_epoch_line(learner.history[-1], plan.epochs, task.metric)),
        )
    finally:
        # A run that was stopped or that diverged is the one whose curves are most wanted.
        if learner.history:
            write_learning_curves(learner.history, folder, title=learner.title, metric=task.metric)
    save_model(learner.model(training), out)
    return Training(out, folder, task.metric, tuple(learner.history), learner.history[learner.kept_epoch - 1])


def _epoch_line(epoch: Epoch, epochs: int, metric: str) -> str:
    line = f"Epoch {epoch.epoch} of {epochs}: training loss {epoch.training_loss:.3f}"
    if epoch.validation_score is None:
        return line
    return f"{line}; held out: loss {epoch.validation_loss:.3f}, {metric} {epoch.validation_score:.3f}"
