"""Where a recording's index intervals lie."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from woodnote.analysis.settings import Settings

# Times are whole microseconds, so that a 12-hour file's last interval starts as exactly as its first.
_MICROSECONDS = 1_000_000
_DAY = 86_400 * _MICROSECONDS


class Slot(NamedTuple):
    """An interval's place in seconds from the file's start. The file may cover only a part of it."""

    start_s: float
    end_s: float


class Schedule:
    """Intervals follow each other from the file's start.

    With `index_every` they start at its multiples from midnight on the recorder's clock, or from the
    file's start if it has no time.
    """

    def __init__(self, settings: Settings, start_clock: datetime | None) -> None:
        self._length = round(settings.index_seconds * _MICROSECONDS)
        self._step = round((settings.index_every or settings.index_seconds) * _MICROSECONDS)
        self._since_midnight: int | None = None
        if settings.index_every and start_clock:
            midnight = start_clock.replace(hour=0, minute=0, second=0, microsecond=0)
            self._since_midnight = (start_clock - midnight) // timedelta(microseconds=1)

    def split(self, start: int, length: int, rate_hz: int) -> Iterator[tuple[Slot, slice]]:
        """Each slot that a block of samples touches, and the block's samples that lie in it."""
        time = start * _MICROSECONDS // rate_hz
        while time * rate_hz < (start + length) * _MICROSECONDS:
            first, last, time = self._slot_at(time)
            begin, end = (
                min(max(round(edge * rate_hz / _MICROSECONDS) - start, 0), length) for edge in (first, last)
            )
            if begin < end:
                yield Slot(first / _MICROSECONDS, last / _MICROSECONDS), slice(begin, end)

    def _slot_at(self, time: int) -> tuple[int, int, int]:
        """The start and end of the last slot to have started by this time, and the start of the next."""
        if self._since_midnight is None:
            first = time - time % self._step
            following = first + self._step
        else:
            midnight = time - (time + self._since_midnight) % _DAY
            first = time - (time - midnight) % self._step
            following = min(first + self._step, midnight + _DAY)
        return first, min(first + self._length, following), following
