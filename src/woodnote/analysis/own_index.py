"""A user's own index, as an analyzer."""

import ast
import inspect
import math
import re
import runpy
import textwrap
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from woodnote.analysis.interface import Rows, Source
from woodnote.analysis.intervals import Interval, IntervalRows, Row
from woodnote.analysis.settings import Settings
from woodnote.analysis.windows import Window
from woodnote.columns import ROW_KEYS, Column, Table
from woodnote.dsp.spectrogram import RATE_HZ, WINDOW_SAMPLES, Floats, Spectrogram, power_spectrogram
from woodnote.errors import WoodnoteError

# The function gets an interval's whole spectrogram, which is 350 MB for an hour.
MAX_INTERVAL_S = 3600

Function = Callable[[Spectrogram], float]


def index(*, unit: str = "", title: str | None = None) -> Callable[[Function], "OwnIndex"]:
    """Turn a function of a `Spectrogram` into an index that `analyze` and `acoustic_indices` measure.

    The function gets each interval's spectrogram, without windows of digital silence or a dead microphone,
    and returns a number. Its name is the column's, and its docstring the column's meaning.

    Parameters
    ----------
    unit
        Such as "Hz".
    title
        What the report calls it. By default, the function's name.

    Examples
    --------
    >>> @woodnote.index(unit="Hz", title="Peak frequency")
    ... def peak_hz(spectrogram):
    ...     "The frequency with the most power."
    ...     return spectrogram.frequencies_hz[spectrogram.power.sum(axis=0).argmax()]
    >>> tone = np.sin(2 * np.pi * 3000 * np.arange(48_000) / 24_000) / 2
    >>> woodnote.acoustic_indices(tone, 24_000, analyzers=[peak_hz])["peak_hz"].item()
    3000.0
    """

    def declare(function: Function) -> OwnIndex:
        name = function.__name__
        if not re.fullmatch(r"[A-Za-z]\w{0,59}", name, re.ASCII):
            raise WoodnoteError(
                f"An index cannot be called {name!r}. Define it with def, and with a name of up to 60 "
                "letters, digits and underscores."
            )
        shown = (title or name) + (f" ({unit})" if unit else "")
        return OwnIndex(
            function, Column(name, meaning=inspect.getdoc(function) or "", unit=unit, title=shown)
        )

    return declare


def load_indices(path: Path) -> list["OwnIndex"]:
    """Run a Python file, and take the indices that it defines."""
    try:
        defined = runpy.run_path(str(path)).values()
    except Exception as error:  # the user's own code
        raise WoodnoteError(f"Cannot run {path}: {type(error).__name__}: {error}") from error
    if indices := [value for value in defined if isinstance(value, OwnIndex)]:
        return indices
    raise WoodnoteError(f"{path} defines no index. Put @woodnote.index() above its function.")


@dataclass(frozen=True)
class OwnIndex:
    """Has a table of its own, so that it can join results that were made without it."""

    function: Function
    column: Column

    def __call__(self, spectrogram: Spectrogram) -> float:
        return float(self.function(spectrogram))

    def table(self, settings: Settings) -> Table:
        name = self.column.name
        if settings.index_seconds > MAX_INTERVAL_S:
            raise WoodnoteError(f"The index {name} needs `index_seconds=` of {MAX_INTERVAL_S} or less.")
        columns = (*ROW_KEYS, self.column, Column("problem", "string", "Why the value is missing"))
        definition = {"source": self._source(), "trial_values": self._trial_values()}
        return Table(f"indices-{name}", f"the function {name}", columns, "indices", definition)

    def start(self, source: Source) -> Rows:
        return _Values(source, self)

    def _source(self) -> str | None:
        """The function's statements, without its comments, docstring and layout."""
        with suppress(OSError, TypeError, SyntaxError):
            match ast.parse(textwrap.dedent(inspect.getsource(self.function))).body:
                case [ast.FunctionDef(body=body) as function]:
                    return "\n".join(map(ast.unparse, body[bool(ast.get_docstring(function)) :]))
        return None

    def _trial_values(self) -> list[float | None]:
        """On fixed sounds. They show a mistake at once, and later a change in what the function calls."""
        random = np.random.RandomState(0)  # unlike default_rng's, its stream never changes
        noise, time_s = random.normal(size=WINDOW_SAMPLES), np.arange(WINDOW_SAMPLES) / RATE_HZ
        calls = np.sin(2 * np.pi * 1100 * time_s**2) * (time_s % 1 < 0.4) * np.logspace(-3, -0.3, len(noise))
        values = []
        for sound in (noise / 10, noise / 1000 + calls):
            samples = sound.astype(np.float32)
            window = Window(0, samples, power_spectrogram(samples), None)
            try:
                values.append(self(Spectrogram((window.power,), window.times_s)))
            except Exception as error:  # the user's own code
                raise WoodnoteError(
                    f"The index {self.column.name} fails on 5 s of noise ({type(error).__name__}: {error}). "
                    "It must take a Spectrogram and return one number."
                ) from error
        return [value if math.isfinite(value) else None for value in values]


class _Values(IntervalRows):
    def __init__(self, source: Source, own: OwnIndex) -> None:
        super().__init__(source)
        self._own = own

    def begin(self) -> None:
        self._clumps: list[Floats] = []
        self._times_s: list[np.typing.NDArray[np.float64]] = []

    def gather(self, window: Window, frames: slice) -> None:
        # A copy, as other analyzers read the same frames.
        self._clumps.append(
            (window.denoised if self.source.settings.denoise else window.power)[frames].copy()
        )
        self._times_s.append(window.times_s[frames])

    def measure(self, interval: Interval) -> Row:
        name = self._own.column.name
        if not interval.frames:
            return {name: math.nan, "problem": None}  # the preset's row says why
        try:
            value = self._own(
                Spectrogram(tuple(self._clumps), np.concatenate(self._times_s), self.source.rate_hz)
            )
        except Exception as error:  # the user's own code must not cost the recording its other rows
            return {name: math.nan, "problem": f"{name}: {type(error).__name__}: {error}"}
        if math.isfinite(value):
            return {name: value, "problem": None}
        return {name: math.nan, "problem": f"{name}: its function gave {value}"}
