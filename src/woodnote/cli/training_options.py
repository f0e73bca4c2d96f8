"""Options that `train` and `compare` share."""

from typing import Annotated

import typer

NETWORKS_HELP = (
    "woodnote, shennongjia-cnn, resnet1d, resnet18, resnet34, densenet-bc-34, mobilenet-v2, efficientnet-b3"
)

Recipe = Annotated[
    str,
    typer.Option(
        "--recipe",
        metavar="NAME",
        help="How to train: woodnote, or a paper's: shennongjia or guangzhou.",
    ),
]
Epochs = Annotated[
    int | None, typer.Option("--epochs", metavar="N", help="Passes over the clips. Default: the recipe's.")
]
BatchSize = Annotated[
    int | None, typer.Option("--batch-size", metavar="N", help="Clips a step. Default: the recipe's.")
]
LearningRate = Annotated[
    float | None,
    typer.Option("--learning-rate", metavar="RATE", help="The optimiser's step. Default: the recipe's."),
]
HoldOut = Annotated[
    float | None,
    typer.Option(
        "--hold-out",
        metavar="SHARE",
        help="The share of clips to score on, such as 0.2. Default: the recipe's.",
    ),
]
Split = Annotated[
    str,
    typer.Option(
        "--split",
        metavar="group|clip",
        help="group keeps a recording on one side. clip is the papers' random split, which flatters.",
    ),
]
Device = Annotated[
    str | None,
    typer.Option(
        "--device", metavar="NAME", help="cuda, cuda:1, mps or cpu. Default: a GPU if there is one."
    ),
]
Workers = Annotated[
    int | None,
    typer.Option(
        "--workers",
        metavar="N",
        help="Processes that augment clips. Default: none on a CPU, up to 8 with a GPU.",
    ),
]
