"""`woodnote demo`."""

from collections.abc import Callable
from pathlib import Path

from woodnote.errors import WoodnoteError
from woodnote.model.file import load_model
from woodnote.results.reading import Results
from woodnote.results.settings import Settings
from woodnote.results.writing import open_writer
from woodnote.simulation.deployment import write_deployment
from woodnote.workflows.analyze import analyze

RECORDINGS = "simulated-recordings"


def demo(out: Path | str, *, on_progress: Callable[[float, float], None] | None = None) -> Results:
    """Simulate four days at two sites, and analyse them as any recordings would be.

    `out` becomes a results folder with its report, and holds the audio in `simulated-recordings`.
    `on_progress` gets the recordings made and the number in all.
    """
    out = Path(out).expanduser().resolve()
    recordings = out / RECORDINGS
    # Real results are refused too, as simulated rows must never join them.
    if (
        out.is_dir()
        and not recordings.is_dir()
        and any(not path.name.startswith(".") for path in out.iterdir())
    ):
        raise WoodnoteError(f"{out} already holds other files. Give the demo a new or empty folder.")
    with open_writer(out, Settings.for_model(load_model(None))):
        sites = write_deployment(recordings, on_progress)
    return analyze(recordings, out, sites=sites)
