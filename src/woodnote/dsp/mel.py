"""Mel bands."""

from functools import cache

import numpy as np

from woodnote.dsp.spectrogram import Floats

_TILE_BANDS = 16


def mel_edges_hz(bands: int, *, low_hz: float, high_hz: float) -> Floats:
    """The bands + 2 corners of the triangles, evenly spaced on the scale 1125 ln(1 + f / 700)."""
    corners = np.linspace(np.log1p(low_hz / 700), np.log1p(high_hz / 700), bands + 2)
    return (700 * np.expm1(corners)).astype(np.float32)


@cache
def mel_filters(bands: int, *, rate_hz: int, fft_size: int, low_hz: float, high_hz: float) -> Floats:
    """Triangles of unit height as a (bins, bands) matrix.

    A triangle's sides are at least one bin wide, so that no low band falls between two bins.
    """
    edges_hz = mel_edges_hz(bands, low_hz=low_hz, high_hz=high_hz)
    widths_hz = np.maximum(np.diff(edges_hz), rate_hz / fft_size)
    from_peak_hz = np.fft.rfftfreq(fft_size, 1 / rate_hz)[:, None] - edges_hz[1:-1]
    slopes = np.minimum(1 + from_peak_hz / widths_hz[:-1], 1 - from_peak_hz / widths_hz[1:])
    return np.maximum(slopes, 0).astype(np.float32)


@cache
def _filter_tiles(
    bands: int, rate_hz: int, fft_size: int, low_hz: float, high_hz: float
) -> list[tuple[slice, slice, Floats]]:
    """The filter matrix is nearly all zeros. These are the bins, bands and weights of the rest."""
    filters = mel_filters(bands, rate_hz=rate_hz, fft_size=fft_size, low_hz=low_hz, high_hz=high_hz)
    tiles = []
    for first in range(0, bands, _TILE_BANDS):
        columns = slice(first, first + _TILE_BANDS)
        used = np.flatnonzero(filters[:, columns].any(axis=1))
        rows = slice(used[0], used[-1] + 1)
        tiles.append((rows, columns, filters[rows, columns].copy()))
    return tiles


def mel_power(power: Floats, *, bands: int, rate_hz: int, low_hz: float, high_hz: float) -> Floats:
    """Power in mel bands, (..., frames, bins) to (..., frames, bands)."""
    fft_size = 2 * (power.shape[-1] - 1)
    mel = np.empty((*power.shape[:-1], bands), np.result_type(power, np.float32))
    for rows, columns, weights in _filter_tiles(bands, rate_hz, fft_size, low_hz, high_hz):
        np.matmul(power[..., rows], weights, out=mel[..., columns])
    return mel
