"""`woodnote demo`."""

from collections.abc import Callable
from pathlib import Path

from woodnote.analysis.settings import Settings
from woodnote.errors import WoodnoteError
from woodnote.model.file import load_model
from woodnote.reporting.report import write_report
from woodnote.results.folder import open_writer
from woodnote.results.layout import SIMULATED
from woodnote.results.reading import Results
from woodnote.simulation.deployment import SITES_TABLE, WEATHER_TABLE, write_deployment
from woodnote.weather.options import WeatherOptions
from woodnote.workflows.analyze import analyze


def demo(out: Path | str, *, on_progress: Callable[[float, float], None] | None = None) -> Results:
    """Simulate three days at six sites in two habitats, and analyse them as any recordings would be.

    `out` becomes a results folder with its report, and holds the audio in `simulated-recordings`.

    Parameters
    ----------
    out
        A new or empty folder.
    on_progress
        Called with the per cent done, and 100.

    Examples
    --------
    >>> woodnote.demo("demo").path.name  # doctest: +SKIP
    'demo'
    """
    out = Path(out).expanduser().resolve()
    recordings = out / SIMULATED
    # Real results are refused too, as simulated rows must never join them.
    if (
        out.is_dir()
        and not recordings.is_dir()
        and any(not path.name.startswith(".") for path in out.iterdir())
    ):
        raise WoodnoteError(f"{out} already holds other files. Give the demo a new or empty folder.")

    def half(start: float) -> Callable[[float, float], None]:
        return lambda done, total: on_progress(start + 50 * done / (total or 1), 100) if on_progress else None

    with open_writer(out, Settings.for_model(load_model())):
        write_deployment(recordings, half(0))
    results = analyze(recordings, out, sites=recordings / SITES_TABLE, report=False, on_progress=half(50))
    write_report(results, weather=WeatherOptions(weather=recordings / WEATHER_TABLE))
    return results
