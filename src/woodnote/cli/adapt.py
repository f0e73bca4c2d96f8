"""`woodnote adapt` and `woodnote apply`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import woodnote
from woodnote.cli import options
from woodnote.cli.console import progress, say, show_table
from woodnote.wording import decimal, percent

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
        typer.Option(
            "--unlabelled", metavar="DIR", help="The survey's results or recordings, as background."
        ),
    ] = None,
    complete: options.Complete = False,
    label_column: options.LabelColumn = None,
    min_confidence: options.MinConfidence = 0.5,
    seed: options.Seed = 0,
) -> None:
    """Fit the model to your labels, existing or new, in seconds."""
    with progress("Adapting") as update:
        done = woodnote.adapt(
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
        if trial.found_in_mixes is not None:
            found = percent(trial.found_in_mixes)
            say(f'"{trial.label}" is found in {found} of its examples when they are laid over the survey.')
        if trial.survey_share is not None:
            say(f'"{trial.label}" fires in {percent(trial.survey_share)} of the survey\'s windows.')
    say("\nThese clips are not a fair sample of your forest, where a label may be wrong far more often.")
    if all(trial.survey_share is None for trial in done.trials):
        say("To see how often each fires there, and to spare false alarms, add --unlabelled RESULTS.")
    say("For its real precision, apply the model, and answer the random sample in review.")
    say(f"\nModel: {done.model}. To use it:")
    say(f'  woodnote apply "{done.model}" --to RESULTS')


def apply(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model file from adapt.")],
    to: Annotated[Path, typer.Option("--to", metavar="DIR", help="The results folder to score.")],
    no_report: Annotated[bool, typer.Option("--no-report", help="Write the tables only.")] = False,
) -> None:
    """Score stored results with an adapted model, without the audio."""
    woodnote.apply(model, to, report=not no_report)
    say(f"Results: {to}" if no_report else f"Report: {to / 'report.html'}")


def _cells(scores: "Scores | None") -> list[str]:
    if scores is None:
        return ["-"] * 5
    rates = (scores.f1, scores.average_precision, scores.auc)
    return [
        *map(decimal, rates),
        str(scores.missed),
        str(scores.false_alarms),
    ]
