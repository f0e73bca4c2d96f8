"""`woodnote analyze` and `woodnote watch`."""

import time
from contextlib import ExitStack
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import woodnote
from woodnote.cli import options
from woodnote.cli.console import progress, say, warn
from woodnote.cli.summary import batch_lines, summary_lines, uncounted_lines
from woodnote.options import takes

if TYPE_CHECKING:
    from woodnote.runs.run import RunSummary


@dataclass(kw_only=True)
class _Run:
    out: Annotated[
        Path,
        typer.Option("--out", metavar="DIR", help="The results folder: new, empty, or from an earlier run."),
    ]
    model: Annotated[
        Path | None,
        typer.Option(
            "--model", metavar="FILE", help="From adapt or train. [default: the folder's, or the bundled]"
        ),
    ] = None
    sites: options.Sites = None
    timezone: options.Timezone = None
    clock_offset: options.ClockOffset = None
    labels: Annotated[
        Path | None,
        typer.Option("--labels", metavar="FILE", help="The labels file of an earlier analysis elsewhere."),
    ] = None
    workers: Annotated[
        int | None,
        typer.Option("--workers", metavar="N", help="The most processes to use. [default: every core]"),
    ] = None
    indices: Annotated[
        str,
        typer.Option(
            "--indices", metavar="woodnote|soundecology", help="The definitions: Woodnote's own, or R's."
        ),
    ] = "woodnote"
    index_seconds: Annotated[
        float | None,
        typer.Option(
            "--index-seconds",
            metavar="S",
            help="The length of an index interval. [default: 60, or the whole file for soundecology]",
        ),
    ] = None
    index_every: Annotated[
        float | None,
        typer.Option("--index-every", metavar="S", help="Start an interval every S seconds on the clock."),
    ] = None
    denoise: Annotated[
        bool, typer.Option("--denoise", help="Subtract steady noise before computing the indices.")
    ] = False
    channel: Annotated[
        int | None,
        typer.Option(
            "--channel", metavar="N", help="The channel to read, from 1. [default: the first that works]"
        ),
    ] = None
    analyzers: Annotated[
        list[Path] | None,
        typer.Option("--analyzers", metavar="FILE.py", help="Python with indices of your own, which is run."),
    ] = None
    no_report: Annotated[bool, typer.Option("--no-report", help="Write the tables only.")] = False
    scheduler: Annotated[
        str | None,
        typer.Option(
            "--scheduler", metavar="ADDRESS", help="Run on a Dask cluster, such as tcp://host:8786."
        ),
    ] = None

    def arguments(self) -> dict[str, Any]:
        """As the library's functions take them."""
        given = {field.name: getattr(self, field.name) for field in fields(_Run)}
        given["report"] = not given.pop("no_report")
        return given | {"analyzers": self.analyzers or ()}

    def where(self) -> str:
        return f"Results: {self.out}" if self.no_report else f"Report: {self.out / 'report.html'}"


@dataclass(kw_only=True)
class _Analyze(_Run):
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT", help="Folders of recordings, or files.")]
    drop_missing: Annotated[
        bool, typer.Option("--drop-missing", help="Remove the rows of files that are no longer in INPUT.")
    ] = False


@dataclass(kw_only=True)
class _Watch(_Run):
    folder: Annotated[Path, typer.Argument(metavar="INPUT", help="The folder in which recordings arrive.")]
    settle_seconds: Annotated[
        float, typer.Option(metavar="S", help="How long a file must stay unchanged before it is taken.")
    ] = 3.0


@takes(_Analyze)
def analyze(given: _Analyze) -> None:
    """Turn recordings into sound sources, indices and a report.

    Run it again to resume, or to add new files: what is done is not done twice.
    """
    try:
        with ExitStack() as bar:

            def show_summary(summary: "RunSummary") -> None:
                bar.close()
                say("\n".join(summary_lines(summary, given.out)))

            results = woodnote.analyze(
                given.inputs,
                **given.arguments(),
                drop_missing=given.drop_missing,
                on_progress=bar.enter_context(progress("Analysing", "hours", decimals=1)),
                on_summary=show_summary,
            )
    except KeyboardInterrupt:
        warn("Stopped. Finished files are saved, and the same command resumes.")
        raise typer.Exit(130) from None
    for line in uncounted_lines(results):
        say(line)
    say(given.where())


@takes(_Watch)
def watch(given: _Watch) -> None:
    """Analyse recordings as they arrive, and keep the report fresh.

    It first catches up with what is already there. Ctrl-C stops it.
    """
    try:
        woodnote.watch(
            given.folder,
            **given.arguments(),
            settle_s=given.settle_seconds,
            on_start=lambda: say(f"Watching {given.folder}. Ctrl-C stops it.\n{given.where()}"),
            on_summary=lambda summary: say(
                time.strftime("%Y-%m-%d %H:%M:%S ") + "\n".join(batch_lines(summary))
            ),
        )
    except KeyboardInterrupt:
        say("Stopped. The same command catches up with what arrives meanwhile.")
