"""`woodnote train` and `woodnote compare`."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Any

import typer

import woodnote
from woodnote.cli import options
from woodnote.cli.console import progress, say, show_table, warn
from woodnote.errors import WoodnoteError
from woodnote.options import takes

NETWORKS_HELP = (
    "woodnote, shennongjia-cnn, resnet1d, resnet18, resnet34, densenet-bc-34, mobilenet-v2, efficientnet-b3"
)

Recipe = Annotated[
    str, typer.Option(metavar="NAME", help="How to train: woodnote, or a paper's: shennongjia or guangzhou.")
]


@dataclass(kw_only=True)
class _Fitting:
    labels: options.Labels
    recipe: Recipe = "woodnote"
    out: Path
    epochs: Annotated[
        int | None, typer.Option(metavar="N", help="Passes over the clips. Default: the recipe's.")
    ] = None
    batch_size: Annotated[
        int | None, typer.Option(metavar="N", help="Clips a step. Default: the recipe's.")
    ] = None
    learning_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="The optimiser's step. Default: the recipe's.")
    ] = None
    hold_out: Annotated[
        float | None,
        typer.Option(
            metavar="SHARE", help="The share of clips to score on, such as 0.2. Default: the recipe's."
        ),
    ] = None
    split: Annotated[
        str,
        typer.Option(
            metavar="group|clip",
            help="group keeps a recording on one side. clip is the papers' random split, which flatters.",
        ),
    ] = "group"
    seed: options.Seed = 0
    device: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="cuda, cuda:1, mps or cpu. Default: a GPU if there is one."),
    ] = None
    workers: Annotated[
        int | None,
        typer.Option(
            metavar="N", help="Processes that augment clips. Default: none on a CPU, up to 8 with a GPU."
        ),
    ] = None
    complete: options.Complete = False
    label_column: options.LabelColumn = None
    min_confidence: options.MinConfidence = 0.5

    def arguments(self) -> dict[str, Any]:
        """As the library's functions take them."""
        return {field.name: getattr(self, field.name) for field in fields(_Fitting)}


@dataclass(kw_only=True)
class _Train(_Fitting):
    out: Annotated[Path, typer.Option(metavar="FILE", help="The model file to write.")]
    from_model: Annotated[
        str | None,
        typer.Option(
            "--from", metavar="bundled|FILE", help="Fine-tune this model, and keep its other labels."
        ),
    ] = None
    group: options.Groups = None
    network: Annotated[
        str | None, typer.Option(metavar="NAME", help=f"One of {NETWORKS_HELP}. Default: the recipe's.")
    ] = None


@dataclass(kw_only=True)
class _Compare(_Fitting):
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the runs and the page.")]
    recipe: Recipe = "guangzhou"
    test: Annotated[
        Path | None, typer.Option(metavar="LABELS", help="Labels from another period or place.")
    ] = None
    networks: Annotated[
        list[str] | None,
        typer.Option(
            "--networks",
            "--network",
            metavar="A,B",
            help=f"Some of {NETWORKS_HELP}. Default: the Guangzhou paper's five.",
        ),
    ] = None
    sizes: Annotated[
        list[str] | None,
        typer.Option(metavar="N,N", help="Training clips per class. Default: 50,100,200,400,600,800."),
    ] = None
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Runs of each. Default: 3, or 1 without a GPU.")
    ] = None
    no_models: Annotated[bool, typer.Option("--no-models", help="Keep no model file of each network.")] = (
        False
    )


@takes(_Train)
def train(given: _Train) -> None:
    """Fine-tune a model on your labels, or train one from scratch. Needs the [train] extra.

    Run it again to resume. With few labels, `woodnote adapt` is quicker. From scratch, you need a GPU.
    """
    try:
        with progress("Training", "epochs", decimals=1) as update:
            done = woodnote.train(
                **given.arguments(),
                from_model=given.from_model,
                network=given.network,
                groups=options.parse_groups(given.group),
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


@takes(_Compare)
def compare(given: _Compare) -> None:
    """Compare networks, amounts of data and epochs. Needs the [train] extra.

    With a GPU the defaults are the Guangzhou paper's whole study. Without one they are a single run of 20
    epochs, or of 4 under 50 clips a class. Run it again to resume, or to add networks, sizes or repeats.
    """
    if wrong := [size for size in _items(given.sizes) if not size.isdecimal()]:
        raise WoodnoteError(f"--sizes takes whole numbers, such as 50,100,200, not {wrong[0]!r}.")
    try:
        from woodnote.workflows.compare import PAPER_NETWORKS, PAPER_SIZES

        with progress("Training", "%") as update:
            done = woodnote.compare(
                **given.arguments(),
                test=given.test,
                networks=_items(given.networks) or PAPER_NETWORKS,
                sizes=[int(size) for size in _items(given.sizes)] or PAPER_SIZES,
                repeats=given.repeats,
                models=not given.no_models,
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
