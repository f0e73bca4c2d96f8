"""`woodnote compare`."""

from pathlib import Path
from typing import Annotated

import typer

from woodnote.cli import options, training_options
from woodnote.cli.console import progress, say, show_table, warn
from woodnote.errors import WoodnoteError


def compare(
    labels: options.Labels,
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the runs and the page.")],
    test: Annotated[
        Path | None, typer.Option("--test", metavar="LABELS", help="Labels from another period or place.")
    ] = None,
    recipe: training_options.Recipe = "guangzhou",
    networks: Annotated[
        list[str] | None,
        typer.Option(
            "--networks",
            "--network",
            metavar="A,B",
            help=f"Some of {training_options.NETWORKS_HELP}. Default: the Guangzhou paper's five.",
        ),
    ] = None,
    sizes: Annotated[
        list[str] | None,
        typer.Option(
            "--sizes", metavar="N,N", help="Training clips per class. Default: 50,100,200,400,600,800."
        ),
    ] = None,
    epochs: training_options.Epochs = None,
    repeats: Annotated[
        int | None,
        typer.Option("--repeats", metavar="N", help="Runs of each. Default: 3, or 1 without a GPU."),
    ] = None,
    batch_size: training_options.BatchSize = None,
    learning_rate: training_options.LearningRate = None,
    hold_out: training_options.HoldOut = None,
    split: training_options.Split = "group",
    seed: options.Seed = 0,
    no_models: Annotated[
        bool, typer.Option("--no-models", help="Keep no model file of each network.")
    ] = False,
    device: training_options.Device = None,
    workers: training_options.Workers = None,
    complete: options.Complete = False,
    label_column: options.LabelColumn = None,
    min_confidence: options.MinConfidence = 0.5,
) -> None:
    """Compare networks, amounts of data and epochs. Needs the [train] extra.

    With a GPU the defaults are the Guangzhou paper's whole study. Without one they are a single run of 20
    epochs, or of 4 under 50 clips a class. Run it again to resume, or to add networks, sizes or repeats.
    """
    if wrong := [size for size in _items(sizes) if not size.isdecimal()]:
        raise WoodnoteError(f"--sizes takes whole numbers, such as 50,100,200, not {wrong[0]!r}.")
    try:
        from woodnote.workflows.compare import PAPER_NETWORKS, PAPER_SIZES, compare

        with progress("Training", "%") as update:
            done = compare(
                labels,
                out,
                test=test,
                recipe=recipe,
                networks=_items(networks) or PAPER_NETWORKS,
                sizes=[int(size) for size in _items(sizes)] or PAPER_SIZES,
                epochs=epochs,
                repeats=repeats,
                batch_size=batch_size,
                learning_rate=learning_rate,
                hold_out=hold_out,
                split=split,
                seed=seed,
                models=not no_models,
                device=device,
                workers=workers,
                complete=complete,
                label_column=label_column,
                min_confidence=min_confidence,
                on_message=say,
                on_progress=update,
            )
    except KeyboardInterrupt:
        warn("Stopped. Finished runs are saved, and the same command resumes.")
        raise typer.Exit(130) from None
    for column, title in (("score", "Best validation"), ("test_score", "Test")):
        if done.scores[column].count():
            table = done.scores.pivot("clips_per_class", index="network", values=column)
            say(f"\n{title} {done.metric} (%), by clips per class:")
            show_table(
                table.columns, ([name, *(f"{100 * x:.1f}" for x in row)] for name, *row in table.rows())
            )
    say(f"\nTables and curves: {done.page}")


def _items(lists: list[str] | None) -> list[str]:
    """PowerShell passes a,b as "a b"."""
    return " ".join(lists or []).replace(",", " ").split()
