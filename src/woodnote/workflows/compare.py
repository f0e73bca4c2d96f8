"""`woodnote compare`."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import polars as pl

from woodnote.annotations.write import write_labels
from woodnote.errors import WoodnoteError
from woodnote.options import takes
from woodnote.reporting.studies import write_study
from woodnote.workflows.train import FittingOptions

_log = logging.getLogger(__name__)

PAPER_NETWORKS = ("resnet18", "resnet34", "efficientnet-b3", "mobilenet-v2", "densenet-bc-34")
PAPER_SIZES = (50, 100, 200, 400, 600, 800)
PAPER_REPEATS = 3
MAX_RUNS = 2_000
# The paper's study would take a CPU weeks. Clips that cannot fill its smallest size are only a trial.
CPU_EPOCHS, CPU_TRIAL_EPOCHS = 20, 4


@dataclass(frozen=True)
class Comparison:
    """A study's page, and its scores with a row for each network and size. `metric` names them."""

    page: Path
    metric: str
    scores: pl.DataFrame


@dataclass(frozen=True, kw_only=True)
class CompareOptions(FittingOptions):
    recipe: str = "guangzhou"
    test: PathLike[str] | str | None = None
    networks: Sequence[str] = PAPER_NETWORKS
    sizes: Sequence[int] = PAPER_SIZES
    repeats: int | None = None
    models: bool = True


@takes(CompareOptions)
def compare(options: CompareOptions) -> Comparison:
    """Train each network on each number of clips per class, `repeats` times, into the folder `out`.

    Called again, it trains only what is missing. It needs the `train` extra. The defaults are the Guangzhou
    paper's, but without a GPU one run of fewer epochs.

    Parameters
    ----------
    labels, recipe, epochs, batch_size, learning_rate, hold_out, split, seed, device, workers
        As in `train`.
    complete, label_column, min_confidence
        How `labels` and `test` are read, as in `train`.
    out
        The folder for the runs, the tables and the page.
    test
        Labels from another period or place. They are scored, and nothing is chosen on them.
    networks
        Some of the networks in docs/training.md.
    sizes
        The numbers of training clips for each class.
    repeats
        The number of runs of each, with different seeds. By default 3, or 1 without a GPU.
    models
        Whether to keep a model file of each network.
    on_progress
        Called with the percent done, and 100.

    Examples
    --------
    >>> study = woodnote.compare("labels.csv", "study", networks=["resnet1d"], epochs=1, models=False)
    >>> study.scores["network"].to_list()
    ['resnet1d']
    """
    plan, division, hardware = options.settle()
    from woodnote.training.examples import NOTHING_HELD_OUT, examples_to_test, training_examples
    from woodnote.training.networks import check_network
    from woodnote.training.study import Study, possible_sizes

    networks, sizes, repeats = list(dict.fromkeys(options.networks)), options.sizes, options.repeats
    for network in networks:
        check_network(network)
    on_cpu = hardware.device.type == "cpu"
    if repeats is None:
        repeats = 1 if on_cpu else PAPER_REPEATS
    if not networks or not sizes or min(sizes) < 1 or repeats < 1 or not division.share:
        raise WoodnoteError(
            "A study needs a network, sizes and repeats of 1 or more, and a `hold_out=` above 0."
        )
    if len(networks) * len(sizes) * repeats > MAX_RUNS:
        raise WoodnoteError(f"A study has at most {MAX_RUNS:,} runs. Pass fewer `sizes=` or `repeats=`.")
    out = Path(options.out).expanduser()

    label_set = options.read(options.labels)
    test_set = None if options.test is None else options.read(options.test)
    training, validation = training_examples(label_set, plan.task.of, division)
    if not validation:
        raise WoodnoteError(f"A study needs clips to score on. {NOTHING_HELD_OUT}")
    task = training.task
    tested = None if test_set is None else examples_to_test(test_set, task, seen=label_set)
    sizes = possible_sizes(sizes, training)
    notes = []
    if on_cpu and options.epochs is None:
        short_epochs = CPU_EPOCHS if training.class_counts.max() >= min(PAPER_SIZES) else CPU_TRIAL_EPOCHS
        notes.append(
            f"Without a GPU this is a short study of {short_epochs} epochs, too few to rank the networks. "
            f"The whole one has {plan.epochs} epochs and {PAPER_REPEATS} repeats."
        )
        plan = replace(plan, epochs=short_epochs)
    notes.append(f"Recipe {plan.identity}; {len(validation):,} validation clips, split by {division.by}.")
    counts = zip(task.classes, training.class_counts, strict=True)
    if short := [f"{name} ({count:,})" for name, count in counts if count < max(sizes)]:
        notes.append(f"Classes with too few clips for a size give all they have: {', '.join(short)}.")
    seeds = range(options.seed, options.seed + repeats)
    study = Study(out, plan, networks, sizes, seeds, training, validation, tested, hardware, options.models)
    study.check_folder()
    write_labels(validation.label_set.clips, out / "held-out.csv")
    total = len(networks) * len(sizes) * repeats
    for note in notes:
        _log.info(note)
    _log.info(f"Clips per class: {', '.join(map(str, sizes))}. Epochs: {plan.epochs}. On {hardware.name}.")
    for runs in study.run(options.on_progress):
        scores = write_study(runs, out, metric=task.metric, notes=notes)
        _log.info(f"{len(runs)} of {total} runs are done.")
    return Comparison(out / "compare.html", task.metric, scores)
