"""`woodnote train`."""

from pathlib import Path
from typing import Annotated

import typer

from woodnote.cli import options, training_options
from woodnote.cli.console import progress, say, warn


def train(
    labels: options.Labels,
    recipe: training_options.Recipe,
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The model file to write.")],
    network: Annotated[
        str | None,
        typer.Option(
            "--network",
            metavar="NAME",
            help=f"One of {training_options.NETWORKS_HELP}. Default: the recipe's.",
        ),
    ] = None,
    epochs: training_options.Epochs = None,
    batch_size: training_options.BatchSize = None,
    learning_rate: training_options.LearningRate = None,
    hold_out: training_options.HoldOut = None,
    split: training_options.Split = "group",
    seed: options.Seed = 0,
    device: training_options.Device = None,
    workers: training_options.Workers = None,
    complete: options.Complete = False,
    label_column: options.LabelColumn = None,
    min_confidence: options.MinConfidence = 0.5,
) -> None:
    """Train a network from scratch on your labels. Needs the [train] extra.

    Run it again to resume. With few labels or no GPU, `woodnote adapt` is quicker and usually better.
    """
    try:
        from woodnote.workflows.train import train

        with progress("Training", "epochs", decimals=1) as update:
            done = train(
                labels,
                out,
                recipe=recipe,
                network=network,
                epochs=epochs,
                batch_size=batch_size,
                learning_rate=learning_rate,
                hold_out=hold_out,
                split=split,
                seed=seed,
                device=device,
                workers=workers,
                complete=complete,
                label_column=label_column,
                min_confidence=min_confidence,
                on_message=say,
                on_progress=update,
            )
    except KeyboardInterrupt:
        warn("Stopped. The same command resumes from the last checkpoint.")
        raise typer.Exit(130) from None
    say(f"Model: {done.model}, with the weights of epoch {done.kept.epoch}")
    say(f"Learning curves: {done.folder / 'curves.png'}")
    if done.kept.validation_score is not None:
        say(
            f"Held-out {done.metric}: {done.kept.validation_score:.3f}. For each label's scores and mistakes:"
        )
        say(f'  woodnote evaluate "{done.folder / "held-out.csv"}" --model "{done.model}" --out evaluation')
