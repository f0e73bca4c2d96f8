"""The indices of the mean spectrum: the bioacoustic index and spectral entropy."""

import math

import numpy as np

from woodnote.dsp.spectrogram import Floats
from woodnote.indices.formulas import NO_SIGNAL, Missing, Values, above_nyquist, entropy
from woodnote.indices.soundecology.rows import Spectra, r_rows

_SIZE = 512
_ROWS = _SIZE // 2


class MeanSpectrum:
    """soundecology's `bioacoustic_index`, and seewave's `sh(meanspec(wave))`."""

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._spectra = Spectra(np.hanning(_SIZE))
        self._amplitude = np.zeros(_ROWS)
        self._power = np.zeros(_ROWS)

    def add(self, samples: Floats) -> None:
        amplitude = self._spectra.push(samples)
        self._amplitude += amplitude.sum(axis=0)
        self._power += np.square(amplitude).sum(axis=0)

    def values(self) -> Values:
        hf = entropy(self._amplitude) / math.log(_ROWS) if self._amplitude.any() else NO_SIGNAL
        return {"bi": above_nyquist(8000, self._rate_hz) or self._bioacoustic(), "hf": hf}

    def _bioacoustic(self) -> float | Missing:
        rows_per_hz = _ROWS / (self._rate_hz / 2)
        power = self._power[r_rows(2000 * rows_per_hz, 8000 * rows_per_hz)]
        if not (len(power) and power.all()):
            return NO_SIGNAL
        return float(np.sum(10 * np.log10(power / power.min())) * rows_per_hz)
