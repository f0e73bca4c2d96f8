"""Gathering a recording's windows into index intervals."""

import math
from abc import abstractmethod
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from woodnote.analysis.interface import Rows, Source
from woodnote.analysis.rows import Columns
from woodnote.analysis.schedule import Schedule, Slot
from woodnote.analysis.windows import MIN_WINDOW_S, Window
from woodnote.dsp.spectrogram import FFT_SIZE, HOP, RATE_HZ
from woodnote.indices.formulas import TOO_SHORT, Missing

Row = dict[str, Any]


@dataclass
class Interval:
    """What has been read of one slot. `unusable_s` is the time left out, by the flag that it has."""

    slot: Slot
    samples: int = 0
    frames: int = 0
    unusable_s: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    @property
    def why_empty(self) -> Missing:
        return Missing(" and ".join(self.unusable_s)) if self.unusable_s else TOO_SHORT


class IntervalRows(Rows):
    """One interval is open at a time. Every table of indices is made this way, so all have the same rows."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.schedule = Schedule(source.settings, source.start_clock)
        self._open: Interval | None = None
        self._rows: dict[Slot, Row] = {}

    @abstractmethod
    def begin(self) -> None:
        """Forget the last interval."""

    @abstractmethod
    def gather(self, window: Window, frames: slice) -> None:
        """Take the frames of a usable window that lie in the open interval."""

    @abstractmethod
    def measure(self, interval: Interval) -> Row: ...

    def completed(self, slot: Slot, row: Row) -> Row:
        """The row as it is stored, once the whole recording has been read."""
        return row

    def add(self, window: Window) -> None:
        for slot, part in self.schedule.split(window.start, len(window.samples), RATE_HZ):
            if self._open is None or self._open.slot != slot:
                self._close()
                self._open = Interval(slot)
                self.begin()
            self._open.samples += part.stop - part.start
            # Only frames that lie wholly inside, so that a loud neighbour does not leak in.
            frames = slice(math.ceil(part.start / HOP), max(0, (part.stop - FFT_SIZE) // HOP + 1))
            if not window.usable:
                self._open.unusable_s[str(window.flag)] += (part.stop - part.start) / RATE_HZ
            elif count := len(window.power[frames]):
                self._open.frames += count
                self.gather(window, frames)

    def finish(self, duration_s: float) -> Columns:
        self._close()
        rows = [
            {"start_s": max(slot.start_s, 0.0), "end_s": min(slot.end_s, duration_s)}
            | self.completed(slot, row)
            for slot, row in self._rows.items()
        ]
        return {
            name: np.array([row[name] for row in rows], object if name == "problem" else None)
            for name in (rows[0] if rows else ())
        }

    def _close(self) -> None:
        if self._open and self._open.samples >= MIN_WINDOW_S * RATE_HZ:
            self._rows[self._open.slot] = self.measure(self._open)
