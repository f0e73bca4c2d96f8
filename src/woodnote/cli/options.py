"""Arguments and options that several commands share. Each command gives the default."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from woodnote.errors import WoodnoteError

ResultsFolder = Annotated[Path, typer.Argument(metavar="DIR", help="A results folder made by analyze.")]
Labels = Annotated[
    Path,
    typer.Argument(
        metavar="LABELS", help="A CSV, a folder per class, or a folder of annotation files with their audio."
    ),
]
Complete = Annotated[
    bool, typer.Option("--complete", help="Every sound was annotated, so unannotated time counts as absent.")
]
LabelColumn = Annotated[
    str | None,
    typer.Option("--label-column", metavar="NAME", help="The column of a table that holds the labels."),
]
MinConfidence = Annotated[
    float,
    typer.Option("--min-confidence", metavar="P", help="BirdNET's results count as unknown below this."),
]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="Seed of the random choices.")]

Sites = Annotated[
    Path | None,
    typer.Option(
        "--sites", metavar="FILE", help="A table of sites: folder or recorder, position, zone, dates."
    ),
]
Timezone = Annotated[
    str | None,
    typer.Option("--timezone", metavar="ZONE", help="The sites' zone, such as Asia/Shanghai or UTC+8."),
]
ClockOffset = Annotated[
    str | None,
    typer.Option(
        "--clock-offset",
        metavar="OFFSET",
        help="The offset from UTC of recorders whose files state none, such as UTC or +08:00.",
    ),
]
Thresholds = Annotated[
    Path | None,
    typer.Option("--thresholds", metavar="FILE", help="A table with the columns label and threshold."),
]
LabelStore = Annotated[
    Path | None,
    typer.Option("--labels", metavar="FILE", help="The file of review's labels; by default it is found."),
]
Audio = Annotated[
    Path | None,
    typer.Option("--audio", metavar="FOLDER", help="Where the recordings are, if moved since the analysis."),
]

Groups = Annotated[
    list[str] | None,
    typer.Option(
        "--group",
        metavar="LABEL=GROUP",
        help="Count a label as biophony, geophony or anthrophony. Repeatable.",
    ),
]


@dataclass(kw_only=True)
class Reading:
    """How a results folder is read."""

    sites: Sites = None
    timezone: Timezone = None
    clock_offset: ClockOffset = None
    thresholds: Thresholds = None


def parse_groups(given: list[str] | None) -> dict[str, str]:
    if wrong := [text for text in given or () if "=" not in text]:
        raise WoodnoteError(
            f"--group takes a label and its group, such as axe=anthrophony, not {wrong[0]!r}."
        )
    return dict(text.rpartition("=")[::2] for text in given or ())
