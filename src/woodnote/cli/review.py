"""`woodnote review`."""

from typing import Annotated

import typer

from woodnote.cli.console import say
from woodnote.cli.options import Audio, ClockOffset, LabelStore, ResultsFolder, Sites, Thresholds, Timezone


def review(
    folder: ResultsFolder,
    port: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=65535, help="The port; by default a free one.")
    ] = None,
    sites: Sites = None,
    timezone: Timezone = None,
    clock_offset: ClockOffset = None,
    thresholds: Thresholds = None,
    labels: LabelStore = None,
    reviewer: Annotated[
        str | None, typer.Option(metavar="NAME", help="Who is labelling; by default your login name.")
    ] = None,
    audio: Audio = None,
    browser: Annotated[bool, typer.Option(help="Open the page in your browser.")] = True,
) -> None:
    """Listen to windows in your browser, label them, and check the model by ear."""
    from woodnote.workflows.review import Review
    from woodnote.workflows.review import review as serve

    def announce(app: Review) -> None:
        say(f"Review is at {app.url} (on this computer only). Press Ctrl-C here to stop.")
        say(f"Each label is saved at once in {app.labels}")
        say("To fit a model to your labels, and analyse again with it:")
        for command in app.commands:
            say(f"  {command}")

    serve(
        folder,
        port=port,
        sites=sites,
        timezone=timezone,
        clock_offset=clock_offset,
        thresholds=thresholds,
        labels=labels,
        reviewer=reviewer,
        audio=audio,
        open_browser=browser,
        on_ready=announce,
    )
