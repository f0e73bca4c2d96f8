"""`woodnote analyze`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from woodnote.cli import options
from woodnote.cli.console import progress, say, warn
from woodnote.cli.summary import summary_lines, uncounted_lines

if TYPE_CHECKING:
    from woodnote.analysis.run import RunSummary


def analyze(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT", help="Folders of recordings, or files.")],
    out: options.Out,
    model: options.Model = None,
    sites: options.Sites = None,
    timezone: options.Timezone = None,
    clock_offset: options.ClockOffset = None,
    workers: options.Workers = None,
    indices: options.Indices = "woodnote",
    index_seconds: options.IndexSeconds = None,
    index_every: options.IndexEvery = None,
    denoise: options.Denoise = False,
    channel: options.Channel = None,
    no_report: options.NoReport = False,
    scheduler: options.Scheduler = None,
) -> None:
    """Turn recordings into sound sources, indices and a report.

    Run it again to resume, or to add new files: what is done is not done twice.
    """
    try:
        from woodnote.workflows.analyze import analyze

        with ExitStack() as bar:

            def show_summary(summary: "RunSummary") -> None:
                bar.close()
                say("\n".join(summary_lines(summary, out)))

            results = analyze(
                inputs,
                out,
                model=model,
                sites=sites,
                timezone=timezone,
                clock_offset=clock_offset,
                workers=workers,
                indices=indices,
                index_seconds=index_seconds,
                index_every=index_every,
                denoise=denoise,
                channel=channel,
                report=not no_report,
                scheduler=scheduler,
                on_progress=bar.enter_context(progress("Analysing", "hours", decimals=1)),
                on_summary=show_summary,
                on_warning=warn,
            )
    except KeyboardInterrupt:
        warn("Stopped. Finished files are saved, and the same command resumes.")
        raise typer.Exit(130) from None
    for line in uncounted_lines(results):
        say(line)
    say(f"Results: {out}" if no_report else f"Report: {out / 'report.html'}")
