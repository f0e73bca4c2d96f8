"""The indices table of one recording."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from woodnote.analysis.own_rate import measure_in_passing
from woodnote.analysis.rows import Columns
from woodnote.analysis.schedule import Schedule, Slot
from woodnote.analysis.settings import Settings
from woodnote.analysis.windows import MIN_WINDOW_S, Window
from woodnote.dsp.spectrogram import FFT_SIZE, HOP, RATE_HZ
from woodnote.dsp.subtraction import subtract_noise
from woodnote.indices.bands import BandMeasures
from woodnote.indices.comparable import ComparableIndices
from woodnote.indices.formulas import TOO_SHORT, Missing, Values, decibels
from woodnote.recordings.audio import Block


class _Open:
    """What has been heard of one slot so far."""

    def __init__(self, slot: Slot, rate_hz: int) -> None:
        self.slot = slot
        self.indices = ComparableIndices(rate_hz)
        self.bands = BandMeasures(rate_hz)
        self.samples = self.frames = 0
        self.power = 0.0
        self.unusable_s: dict[str, float] = defaultdict(float)


class _Closed(NamedTuple):
    slot: Slot
    values: Values
    other_columns: dict[str, Any]
    notes: list[str]


class IntervalTable:
    """Gathers windows into intervals, one interval at a time.

    The level and the false-colour bands always come from the shared spectrogram, as recorded.
    The soundecology preset takes the other indices from the blocks that pass through `listen`.
    """

    def __init__(self, settings: Settings, schedule: Schedule, rate_hz: int) -> None:
        self._settings = settings
        self._schedule = schedule
        self._rate_hz = rate_hz
        self._as_in_r = settings.indices == "soundecology"
        self._r_values: dict[Slot, Values] = {}
        self._open: _Open | None = None
        self._closed: list[_Closed] = []

    def listen(self, blocks: Iterable[Block]) -> Iterable[Block]:
        """Pass on the recording's blocks at its own rate, before they become windows."""
        if not self._as_in_r:
            return blocks
        return measure_in_passing(
            blocks,
            self._r_values,
            schedule=self._schedule,
            rate_hz=self._rate_hz,
            denoise=self._settings.denoise,
        )

    def add(self, window: Window) -> None:
        cleaned = None
        for slot, part in self._schedule.split(window.start, len(window.samples), RATE_HZ):
            if self._open is None or self._open.slot != slot:
                self._close()
                self._open = _Open(slot, self._rate_hz)
            interval = self._open
            interval.samples += part.stop - part.start
            # Only frames that lie wholly inside, so that a loud neighbour does not leak in.
            frames = slice(math.ceil(part.start / HOP), max(0, (part.stop - FFT_SIZE) // HOP + 1))
            power = window.power[frames]
            if not window.usable:
                interval.unusable_s[str(window.flag)] += (part.stop - part.start) / RATE_HZ
            elif len(power):
                interval.frames += len(power)
                interval.power += float(power.sum(axis=0).sum())
                interval.bands.add(power)
                if self._as_in_r:
                    continue
                if self._settings.denoise and cleaned is None:
                    cleaned = subtract_noise(window.power)
                interval.indices.add(power if cleaned is None else cleaned[frames])

    def finish(self, duration_s: float) -> Columns:
        self._close()
        rows = []
        for slot, shared, other_columns, notes in self._closed:
            measured = self._r_values.get(slot, {}) | shared
            values = {name: measured.get(name, TOO_SHORT) for name in self._settings.index_columns}
            rows.append(
                {"start_s": max(slot.start_s, 0.0), "end_s": min(slot.end_s, duration_s)}
                | {name: math.nan if isinstance(value, Missing) else value for name, value in values.items()}
                | {"problem": "; ".join(_reasons(values) + notes) or None}
                | other_columns
            )
        return {
            name: np.array([row[name] for row in rows], object if name == "problem" else None)
            for name in (rows[0] if rows else ())
        }

    def _close(self) -> None:
        interval = self._open
        if interval is None or interval.samples < MIN_WINDOW_S * RATE_HZ:
            return
        notes = []
        if interval.frames:
            values = {} if self._as_in_r else interval.indices.values()
            values["level_dbfs"] = decibels(interval.power / interval.frames)
            # R measures every sample of a file, and so does its preset.
            verb = "includes" if self._as_in_r else "leaves out"
            notes = [f"{verb} {round(s, 2):g} s of {flag}" for flag, s in interval.unusable_s.items()]
        else:
            reason = Missing(" and ".join(interval.unusable_s)) if interval.unusable_s else TOO_SHORT
            values = dict.fromkeys(self._settings.index_columns, reason)
        other_columns = {"recorded_s": interval.samples / RATE_HZ, **interval.bands.values()}
        self._closed.append(_Closed(interval.slot, values, other_columns, notes))


def _reasons(values: Values) -> list[str]:
    """Such as "ndsi_sum_11k: needs sound up to 11 kHz", or the reason alone if it holds for all."""
    names: dict[str, list[str]] = defaultdict(list)
    for name, value in values.items():
        if isinstance(value, Missing):
            names[value.reason].append(name)
    return [
        reason if len(lacking) == len(values) else f"{', '.join(lacking)}: {reason}"
        for reason, lacking in names.items()
    ]
