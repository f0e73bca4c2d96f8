"""The acoustic diversity and evenness indices."""

import math

import numpy as np

from woodnote.dsp.spectrogram import Floats
from woodnote.indices.formulas import NO_SIGNAL, Values, entropy, gini
from woodnote.indices.soundecology.rows import Spectra

_BAND_ROWS = 100
_MAX_BANDS = 10
_THRESHOLD_DB = 50
_LOWEST_DB, _HIGHEST_DB, _STEPS_PER_DB = -200, 100, 500
_STEPS = (_HIGHEST_DB - _LOWEST_DB) * _STEPS_PER_DB


class Diversity:
    """soundecology's `acoustic_diversity` and `acoustic_evenness`, on rows of 10 Hz.

    The threshold follows the loudest cell, known only at the end. So each band keeps a histogram of
    its levels in steps of 0.002 dB, which takes the same memory for any length.
    """

    def __init__(self, rate_hz: int) -> None:
        self._spectra = Spectra(np.hanning(2 * math.ceil(rate_hz / 20)))
        # A band includes the last row of the band below.
        self._bands = [
            slice(max(0, band * _BAND_ROWS - 1), (band + 1) * _BAND_ROWS)
            for band in range(min(_MAX_BANDS, rate_hz // 2000))
        ]
        self._counts = np.zeros((len(self._bands), _STEPS + 1), np.int32)
        self._loudest = 0.0

    def add(self, samples: Floats) -> None:
        amplitude = self._spectra.push(samples)
        self._loudest = max(self._loudest, float(amplitude.max(initial=0)))
        steps = _step(amplitude[:, : _MAX_BANDS * _BAND_ROWS]).astype(np.intp)
        for counts, rows in zip(self._counts, self._bands, strict=True):
            np.add.at(counts, steps[:, rows].ravel(), np.int32(1))

    def values(self) -> Values:
        loudest = float(_step(np.array([self._loudest], np.float32))[0])
        threshold = max(1, round(loudest - _THRESHOLD_DB * _STEPS_PER_DB))
        cells = self._counts[:, threshold : int(loudest) + 2].sum(axis=1)
        if not cells.any():
            return dict.fromkeys(("adi", "aei"), NO_SIGNAL)
        shares = cells / np.array([rows.stop - rows.start for rows in self._bands])
        return {"adi": entropy(shares), "aei": gini(shares)}


def _step(amplitude: Floats) -> Floats:
    level_db = 20 * np.log10(np.clip(amplitude, 10 ** (_LOWEST_DB / 20), 10 ** (_HIGHEST_DB / 20)))
    steps: Floats = (level_db - _LOWEST_DB) * _STEPS_PER_DB
    return steps
