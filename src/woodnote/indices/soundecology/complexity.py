"""The acoustic complexity index."""

import math

import numpy as np

from woodnote.dsp.spectrogram import Floats
from woodnote.indices.formulas import Missing, Values
from woodnote.indices.soundecology.rows import Spectra

_SIZE = 512
_CLUMP_S = 5


class Complexity:
    """soundecology's `acoustic_complexity`: steps over amplitudes, summed over rows and 5 s clumps.

    R takes a clump's frame count from the file's length, which a stream knows only at its end.
    It is one of two numbers, so both are followed.
    """

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        self._spectra = Spectra(np.hamming(_SIZE))
        self._samples = 0
        most = _CLUMP_S * rate_hz // _SIZE
        self._clumps = {frames: _Clumps(frames) for frames in (most - 1, most)}

    def add(self, samples: Floats) -> None:
        self._samples += len(samples)
        amplitude = self._spectra.push(samples)
        for clumps in self._clumps.values():
            clumps.add(amplitude)

    def values(self) -> Values:
        count = self._samples // (_CLUMP_S * self._rate_hz)
        if not count:
            return {"aci": Missing(f"needs {_CLUMP_S} s of sound")}
        frames = _CLUMP_S * self._rate_hz * (self._samples // _SIZE) // self._samples
        aci = sum(self._clumps[frames].totals[:count])
        return {"aci": aci if math.isfinite(aci) else Missing("a 5 s clump has no signal")}


class _Clumps:
    def __init__(self, frames: int) -> None:
        self._frames = frames
        self._rest: Floats = np.empty((0, _SIZE // 2), np.float32)
        self.totals: list[float] = []

    def add(self, amplitude: Floats) -> None:
        rest = np.concatenate([self._rest, amplitude])
        while len(rest) >= self._frames:
            clump, rest = rest[: self._frames], rest[self._frames :]
            sums = clump.sum(axis=0)
            steps = np.abs(np.diff(clump, axis=0)).sum(axis=0)
            self.totals.append(float(np.sum(steps / sums)) if sums.all() else math.nan)
        self._rest = rest
