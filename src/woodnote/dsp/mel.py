"""Mel bands."""

from functools import cache

import numpy as np

from woodnote.dsp.spectrogram import Floats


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


def mel_power(power: Floats, *, bands: int, rate_hz: int, low_hz: float, high_hz: float) -> Floats:
    """Power in mel bands, (..., frames, bins) to (..., frames, bands)."""
    fft_size = 2 * (power.shape[-1] - 1)
    return power @ mel_filters(bands, rate_hz=rate_hz, fft_size=fft_size, low_hz=low_hz, high_hz=high_hz)
