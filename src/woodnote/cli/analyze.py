"""`woodnote analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from woodnote.cli import options
from woodnote.cli.console import progress, say, warn
from woodnote.cli.summary import summary_lines, uncounted_lines


def analyze(
    inputs: Annotated[
        list[Path], typer.Argument(metavar="INPUT", help="Folders of recordings, or files.")
    ],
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

        with progress("Analysing", "hours", decimals=1) as update:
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
                on_progress=update,
                on_summary=lambda summary: say("\n".join(summary_lines(summary, out))),
                on_warning=warn,
            )
    except KeyboardInterrupt:
        warn("Stopped. Finished files are saved, and the same command resumes.")
        raise typer.Exit(130) from None
    for line in uncounted_lines(results):
        say(line)
    say(f"Results: {out}" if no_report else f"Report: {out / 'report.html'}")
