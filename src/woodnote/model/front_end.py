"""From samples to a network's input. Training and inference both call this."""

from dataclasses import dataclass

import numpy as np
import soxr

from woodnote.dsp.mel import mel_power
from woodnote.dsp.spectrogram import FFT_SIZE, HOP, RATE_HZ, WINDOW_S, Floats, power_spectrogram

MAX_INPUT_CELLS = 1_000_000


@dataclass(frozen=True)
class FrontEnd:
    """Settings of a mel spectrogram. `centred` pads half a frame at each end, as librosa does."""

    bands: int = 96
    low_hz: float = 40
    high_hz: float = 11_800
    rate_hz: int = RATE_HZ
    fft_size: int = FFT_SIZE
    hop: int = HOP
    centred: bool = False

    def __post_init__(self) -> None:
        counts = (self.bands, self.rate_hz, self.fft_size, self.hop)
        if not (
            all(type(count) is int for count in counts)
            and 8_000 <= self.rate_hz <= 96_000
            and 64 <= self.hop <= self.fft_size <= 8192
            and self.fft_size % 2 == 0
            and 1 <= self.bands <= 512
            and 0 <= self.low_hz < self.high_hz <= self.rate_hz / 2
            and self.frames * self.fft_size <= MAX_INPUT_CELLS
        ):
            raise ValueError(f"impossible front end {self}")

    @property
    def frames(self) -> int:
        """Frames in one window."""
        return 1 + (WINDOW_S * self.rate_hz - (0 if self.centred else self.fft_size)) // self.hop

    def mel(self, samples: Floats, power: Floats | None = None) -> Floats:
        """Mel power of 24 kHz audio, (..., samples) to (..., frames, bands).

        `power` is the shared spectrogram of the same samples, used if these settings allow.
        """
        if power is None or (self.rate_hz, self.fft_size, self.hop, self.centred) != _SHARED:
            power = self._power(samples)
        return mel_power(
            power, bands=self.bands, rate_hz=self.rate_hz, low_hz=self.low_hz, high_hz=self.high_hz
        )

    def window(self, samples: Floats, power: Floats | None = None) -> Floats:
        """`mel` at one window's length. Short audio repeats, as added silence would sound like an event."""
        mel = self.mel(samples, power)
        if mel.shape[-2] == self.frames:
            return mel
        return mel.take(np.arange(self.frames), axis=-2, mode="wrap")

    def _power(self, samples: Floats) -> Floats:
        if self.rate_hz != RATE_HZ:
            rows = [soxr.resample(row, RATE_HZ, self.rate_hz) for row in np.atleast_2d(samples)]
            samples = np.reshape(rows, (*samples.shape[:-1], -1))
        before = self.fft_size // 2 if self.centred else 0
        after = max(before, self.fft_size - samples.shape[-1])
        if after:
            samples = np.pad(samples, [(0, 0)] * (samples.ndim - 1) + [(before, after)], "reflect")
        return power_spectrogram(samples, fft_size=self.fft_size, hop=self.hop)


_SHARED = (RATE_HZ, FFT_SIZE, HOP, False)
