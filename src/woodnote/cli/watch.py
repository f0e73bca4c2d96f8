"""`woodnote watch`."""

import time
from pathlib import Path
from typing import Annotated

import typer

from woodnote.cli import options
from woodnote.cli.console import say, warn
from woodnote.cli.summary import batch_lines


def watch(
    folder: Annotated[Path, typer.Argument(metavar="INPUT", help="The folder in which recordings arrive.")],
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
    settle_seconds: Annotated[
        float, typer.Option(metavar="S", help="How long a file must stay unchanged before it is taken.")
    ] = 3.0,
) -> None:
    """Analyse recordings as they arrive, and keep the report fresh.

    It first catches up with what is already there. Ctrl-C stops it.
    """
    from woodnote.workflows.watch import watch

    where = f"Results: {out}" if no_report else f"Report: {out / 'report.html'}"
    try:
        watch(
            folder,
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
            settle_s=settle_seconds,
            on_start=lambda: say(f"Watching {folder}. Ctrl-C stops it.\n{where}"),
            on_summary=lambda summary: say(
                time.strftime("%Y-%m-%d %H:%M:%S ") + "\n".join(batch_lines(summary))
            ),
            on_warning=warn,
        )
    except KeyboardInterrupt:
        say("Stopped. The same command catches up with what arrives meanwhile.")
