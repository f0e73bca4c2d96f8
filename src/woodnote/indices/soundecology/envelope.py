"""Temporal entropy: how evenly the Hilbert envelope is spread over time."""

import math

import numpy as np

from woodnote.dsp.framing import Framer
from woodnote.dsp.spectrogram import Floats
from woodnote.indices.formulas import NO_SIGNAL, TINY, Missing

# Up to this length the signal is transformed whole, exactly as seewave does.
WHOLE_SAMPLES = 2**20
# A longer one is transformed in overlapping blocks, whose margins are dropped.
_BLOCK, _MARGIN = 16_384, 1024
_BLOCKS_AT_ONCE = 4


class TemporalEntropy:
    """seewave's `th(env(wave, envt = "hil"))`, as ln Σe − Σ(e ln e) / Σe over ln n."""

    def __init__(self) -> None:
        self._held: list[Floats] = []
        self._received = 0
        self._blocks = Framer(_BLOCK, _BLOCK - 2 * _MARGIN)
        self._sum = self._sum_of_logs = 0.0

    def add(self, samples: Floats) -> None:
        self._held.append(samples)
        self._received += len(samples)
        if self._received > WHOLE_SAMPLES:
            samples, self._held = np.concatenate(self._held), []
            if not len(self._blocks.rest):
                samples = np.pad(samples, (_MARGIN, 0), "reflect")
            blocks = self._blocks.push(samples)
            for at in range(0, len(blocks), _BLOCKS_AT_ONCE):
                self._count(_envelope(blocks[at : at + _BLOCKS_AT_ONCE], _BLOCK)[:, _MARGIN:-_MARGIN])

    def finish(self) -> float | Missing:
        if self._held:
            # seewave pads with zeros to a power of two, which shows when there is a DC offset.
            size = 2 ** (self._received - 1).bit_length()
            self._count(_envelope(np.concatenate(self._held), size))
        elif len(rest := self._blocks.rest):
            self._count(
                _envelope(np.pad(rest, (0, _BLOCK - len(rest)), "reflect"), _BLOCK)[_MARGIN : len(rest)]
            )
        if not self._sum or self._received < 2:
            return NO_SIGNAL
        return (math.log(self._sum) - self._sum_of_logs / self._sum) / math.log(self._received)

    def _count(self, envelope: Floats) -> None:
        self._sum += float(envelope.sum())
        self._sum_of_logs += float((envelope * np.log(envelope + TINY)).sum())


def _envelope(samples: Floats, size: int) -> Floats:
    # The inverse ignores the imaginary parts at DC and Nyquist, as the Hilbert transform must.
    spectrum = np.fft.rfft(samples, size, norm="ortho")
    spectrum *= -1j
    quadrature = np.fft.irfft(spectrum, size, norm="ortho")[..., : samples.shape[-1]]
    envelope: Floats = np.sqrt(np.square(samples) + np.square(quadrature))
    return envelope
