"""`woodnote adapt`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from woodnote.cli import options
from woodnote.cli.console import progress, say, show_table
from woodnote.wording import decimal

if TYPE_CHECKING:
    from woodnote.adaptation.cross_validation import Scores


def adapt(
    labels: options.Labels,
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="The model file to write.")],
    model: Annotated[
        Path | None,
        typer.Option("--model", metavar="FILE", help="The model to start from, or results that hold it."),
    ] = None,
    thresholds: options.Thresholds = None,
    group: options.Groups = None,
    unlabelled: Annotated[
        Path | None,
        typer.Option("--unlabelled", metavar="DIR", help="Recordings without labels, to learn from as well."),
    ] = None,
    complete: options.Complete = False,
    label_column: options.LabelColumn = None,
    min_confidence: options.MinConfidence = 0.5,
    seed: options.Seed = 0,
) -> None:
    """Fit the model to your labels, existing or new, in seconds."""
    from woodnote.workflows.adapt import adapt

    with progress("Adapting") as update:
        done = adapt(
            labels,
            out,
            model=model,
            thresholds=thresholds,
            groups=options.parse_groups(group),
            unlabelled=unlabelled,
            complete=complete,
            label_column=label_column,
            min_confidence=min_confidence,
            seed=seed,
            on_progress=update,
        )
    rows = []
    for trial in done.trials:
        rows.append([trial.label, "before" if trial.before else "before (new)", *_cells(trial.before)])
        rows.append(["", "after", *_cells(trial.after)])
        if trial.with_unlabelled:
            rows.append(["", "with unlabelled", *_cells(trial.with_unlabelled)])
    say("\nCross-validated by recording or group, so each clip is scored by a fit that never saw it:")
    show_table(["label", "", "F1", "AP", "AUC", "missed", "false alarms"], rows)
    for trial in done.trials:
        for note in trial.notes:
            say(f'"{trial.label}" {note}')
    say(f"\nModel: {done.model}. To use it:")
    say(f'  woodnote analyze RECORDINGS --model "{done.model}" --out NEW_RESULTS')


def _cells(scores: "Scores | None") -> list[str]:
    if scores is None:
        return ["-"] * 5
    rates = (scores.f1, scores.average_precision, scores.auc)
    return [
        *map(decimal, rates),
        str(scores.missed),
        str(scores.false_alarms),
    ]
