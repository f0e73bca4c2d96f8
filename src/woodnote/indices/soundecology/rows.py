"""Spectrogram rows as R sees them."""

import math

import numpy as np

from woodnote.dsp.framing import Framer
from woodnote.dsp.spectrogram import Floats, amplitude_spectra
from woodnote.indices.formulas import Numbers


class Spectra:
    """seewave's amplitude spectrogram of a stream: half as many rows as the taper's length, from DC."""

    def __init__(self, taper: Numbers, hop: int | None = None) -> None:
        self._taper = taper.astype(np.float32)
        self._framer = Framer(len(taper), hop or len(taper))

    def push(self, samples: Floats) -> Floats:
        return amplitude_spectra(self._framer.push(samples), self._taper)[:, :-1]


def r_rows(first: float, last: float) -> slice:
    """The rows that R's `x[first:last]` selects."""
    start = int(first) - 1
    return slice(start, start + 1 + math.floor(last - first + 1e-10))
