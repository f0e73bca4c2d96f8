"""The two forms of the normalised difference soundscape index."""

from itertools import pairwise

import numpy as np

from woodnote.dsp.framing import Framer
from woodnote.dsp.spectrogram import Floats, amplitude_spectra, frames_of
from woodnote.indices.formulas import Missing, Values, above_nyquist, ndsi
from woodnote.indices.soundecology.rows import Spectra, r_rows

_SIZE = 1024
_ROWS = _SIZE // 2
_HAMMING = np.hamming(_SIZE).astype(np.float32)
_FLAT = np.ones(_SIZE, np.float32)
# Orthonormal columns that span the straight lines.
_LINES = np.linalg.qr(np.vander(np.arange(_SIZE), 2))[0].astype(np.float32)


class SummedNdsi:
    """soundecology's `ndsi`, on the mean Welch spectrum of the whole seconds."""

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._seconds = Framer(rate_hz, rate_hz)
        self._power = np.zeros(_ROWS)

    def add(self, samples: Floats) -> None:
        for second in self._seconds.push(samples):
            frames = frames_of(second, _SIZE, _SIZE // 2 + 1) * _HAMMING
            frames -= (frames @ _LINES) @ _LINES.T
            self._power += np.square(amplitude_spectra(frames, _FLAT)[:, 1:]).sum(axis=0)

    def values(self) -> Values:
        return {"ndsi_sum": self._up_to(8000), "ndsi_sum_11k": self._up_to(11_000)}

    def _up_to(self, top_hz: int) -> float | Missing:
        if missing := above_nyquist(top_hz, self._rate_hz):
            return missing
        khz_rows = 1000 * _ROWS / (self._rate_hz / 2)
        # Added one by one as in R, whose rounding errors decide where a whole number is truncated.
        edges = np.cumsum([round(2 * khz_rows)] + [khz_rows] * (top_hz // 1000 - 2))
        biophony = sum(self._area(first, min(last, _ROWS)) for first, last in pairwise(edges))
        return ndsi(biophony, self._area(round(khz_rows), round(2 * khz_rows)))

    def _area(self, first: float, last: float) -> float:
        return float(np.trapezoid(self._power[r_rows(first, last)]))


class LargestBinNdsi:
    """seewave's `NDSI(soundscapespec(wave), biophony = 2:7, max = TRUE)`."""

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._spectra = Spectra(_HAMMING, _SIZE // 2)
        self._power = np.zeros(_ROWS)

    def add(self, samples: Floats) -> None:
        self._power += np.square(self._spectra.push(samples)).sum(axis=0)

    def values(self) -> Values:
        row_hz = self._rate_hz / _SIZE
        khz = np.linspace(row_hz, self._rate_hz / 2 - row_hz, _ROWS) // 1000
        bins = np.bincount(khz.astype(int), self._power, minlength=8)
        return {"ndsi_max": above_nyquist(8000, self._rate_hz) or ndsi(bins[2:8].max(), bins[1])}
