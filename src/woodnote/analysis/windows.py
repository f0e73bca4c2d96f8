"""Cutting a recording's stream into windows, each with its spectrogram and its quality."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from woodnote.analysis.quality import UNUSABLE, window_flag
from woodnote.dsp.spectrogram import FFT_SIZE, HOP, RATE_HZ, WINDOW_S, Floats, power_spectrogram
from woodnote.dsp.subtraction import subtract_noise
from woodnote.recordings.audio import Block

MIN_WINDOW_S = 1


@dataclass(frozen=True, eq=False)
class Window:
    """Up to 5 s of unbroken 24 kHz audio. `start` counts samples from the file's start, gaps included."""

    start: int
    samples: Floats
    power: Floats
    flag: str | None

    @property
    def end(self) -> int:
        return self.start + len(self.samples)

    @property
    def times_s(self) -> NDArray[np.float64]:
        """The middle of each frame."""
        return (self.start + np.arange(len(self.power)) * HOP + FFT_SIZE / 2) / RATE_HZ

    @cached_property
    def denoised(self) -> Floats:
        return subtract_noise(self.power)

    @property
    def usable(self) -> bool:
        return self.flag not in UNUSABLE

    @property
    def is_fragment(self) -> bool:
        """Too short to classify. It still counts towards its interval's indices."""
        return len(self.samples) < MIN_WINDOW_S * RATE_HZ


def read_windows(blocks: Iterable[Block], recorded_rate_hz: int) -> Iterator[Window]:
    """The windows of 24 kHz blocks, which were recorded at `recorded_rate_hz`."""
    flag = None
    for block in cut_windows(blocks, RATE_HZ):
        power = power_spectrogram(block.samples)
        flag = window_flag(block.samples, power, recorded_rate_hz, flag)
        yield Window(block.start, block.samples, power, flag)


def cut_windows(blocks: Iterable[Block], rate_hz: int) -> Iterator[Block]:
    """The same audio in blocks of 5 s. A gap ends a block early, and the next starts where sound resumes."""
    size = WINDOW_S * rate_hz
    parts: list[Floats] = []
    start = end = 0
    for block in blocks:
        if block.start != end:
            if parts:
                yield _joined(start, parts)
            parts, start, end = [], block.start, block.start
        rest = block.samples
        while len(rest):
            room = start + size - end
            parts.append(rest[:room])
            end, rest = end + len(parts[-1]), rest[room:]
            if end == start + size:
                yield _joined(start, parts)
                parts, start = [], end
    if parts:
        yield _joined(start, parts)


def _joined(start: int, parts: list[Floats]) -> Block:
    return Block(start, parts[0] if len(parts) == 1 else np.concatenate(parts))
