"""The default preset, read from the classifier's spectrogram.

Every index stops at 8 kHz, which all common recorders reach. All but the NDSIs are measured on
clumps of up to 5 s and then averaged, so they do not grow or shrink with an interval's length.
"""

import math
from functools import cache

import numpy as np

from woodnote.dsp.spectrogram import FFT_SIZE, HOP, RATE_HZ, WINDOW_SAMPLES, Floats
from woodnote.indices.formulas import NO_SIGNAL, TINY, TOO_SHORT, Values, above_nyquist, entropy, gini, ndsi

TOP_HZ = 8000
# Fewer frames (a third of a second) are too few to tell a change from chance.
MIN_CLUMP_FRAMES = 16

_CLUMP_INDICES = ("aci", "adi", "aei", "bi", "ht", "hf")
_CLUMP_FRAMES = 1 + (WINDOW_SAMPLES - FFT_SIZE) // HOP
_BIN_HZ = RATE_HZ / FFT_SIZE
_BINS = slice(1, math.ceil(TOP_HZ / _BIN_HZ))
_PASSBAND = 0.92
_DIVERSITY_THRESHOLD = 10 ** (-50 / 20)
# BI's floor is sought below 7 kHz: above that, a 16 kHz recorder's own filter would be the minimum.
_BI_LOW_HZ, _BI_FLOOR_TOP_HZ, _BI_STEP_HZ = 2000, 7000, 250


@cache
def _band_means(low_hz: int, step_hz: int, top_hz: float = TOP_HZ) -> Floats:
    """A (bins, bands) matrix that averages a spectrum in bands. An edge splits the bin that it crosses."""
    edges = np.minimum(np.arange(low_hz, TOP_HZ + 1, step_hz), top_hz) / _BIN_HZ
    below = np.clip(edges - np.arange(_BINS.start, _BINS.stop)[:, None] + 0.5, 0, 1)
    overlap = np.diff(below, axis=1)
    means: Floats = (overlap / overlap.sum(axis=0)).astype(np.float32)
    return means


_KHZ_BANDS = _band_means(0, 1000)
_BI_BANDS = _band_means(_BI_LOW_HZ, _BI_STEP_HZ)


class ComparableIndices:
    """Gathers one interval's clumps. `rate_hz` is the recording's rate before it was resampled."""

    def __init__(self, rate_hz: int) -> None:
        self._rate_hz = rate_hz
        # The top band's occupancy is taken from the part of it that a 16 kHz recorder's filter lets through.
        self._diversity_bands = _band_means(0, 1000, _PASSBAND * max(rate_hz / 2, TOP_HZ))
        self._khz_power = np.zeros(_KHZ_BANDS.shape[1])
        self._sums = np.zeros(len(_CLUMP_INDICES))
        self._frames = 0

    def add(self, power: Floats) -> None:
        """Add a clump: up to one window's frames of the shared spectrogram."""
        power = power[:, _BINS]
        spectrum = power.sum(axis=0)
        self._khz_power += spectrum @ _KHZ_BANDS
        if len(power) >= MIN_CLUMP_FRAMES and spectrum.any():
            self._sums += len(power) * np.array(_clump_indices(power, spectrum, self._diversity_bands))
            self._frames += len(power)

    def values(self) -> Values:
        anthrophony, biophony = self._khz_power[1], self._khz_power[2:]
        values: Values = {
            "ndsi_max": ndsi(biophony.max(), anthrophony),
            "ndsi_sum": ndsi(biophony.sum(), anthrophony),
        }
        if self._frames:
            means = dict(zip(_CLUMP_INDICES, (self._sums / self._frames).tolist(), strict=True))
            values |= means | {"h": means["ht"] * means["hf"]}
        else:
            reason = TOO_SHORT if self._khz_power.any() else NO_SIGNAL
            values |= dict.fromkeys((*_CLUMP_INDICES, "h"), reason)
        narrow = above_nyquist(TOP_HZ, self._rate_hz)
        return dict.fromkeys(values, narrow) if narrow else values


def _clump_indices(power: Floats, spectrum: Floats, diversity_bands: Floats) -> tuple[float, ...]:
    frames, bins = power.shape
    amplitude = np.sqrt(power)
    amplitude_sums = amplitude.sum(axis=0)

    steps = amplitude[1:] - amplitude[:-1]
    aci = np.sum(np.abs(steps, out=steps).sum(axis=0) / (amplitude_sums + TINY)) * frames / (frames - 1)

    loud = amplitude > amplitude.max() * _DIVERSITY_THRESHOLD
    # A window has fewer than 256 frames, so bytes can count them.
    occupancy = loud.view(np.uint8).sum(axis=0, dtype=np.uint8) @ diversity_bands

    band_db = 10 * np.log10(spectrum @ _BI_BANDS + TINY)
    floor_db = band_db[: (_BI_FLOOR_TOP_HZ - _BI_LOW_HZ) // _BI_STEP_HZ].min()
    bi = np.maximum(band_db - floor_db, 0).sum() * _BI_STEP_HZ / 1000

    # The entropy that a whole clump of the same unevenness would have, so that short ones compare.
    unevenness = math.log(frames) - entropy(np.sqrt(power @ np.ones(bins, np.float32)))
    ht = min(1.0, 1 - unevenness / math.log(_CLUMP_FRAMES))
    hf = entropy(amplitude_sums) / math.log(bins)
    return float(aci), entropy(occupancy), gini(occupancy), float(bi), ht, hf
