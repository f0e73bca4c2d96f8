"""The order in which one label's windows are checked by ear. docs/corrections.md gives the design.

A cell is one site's windows in one band of scores. Each cell is shuffled, and the cells take turns, each
at its own pace. So the order, cut at any point, is a stratified random sample with known chances.
"""

import hashlib
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from woodnote.annotations.store import Decision
from woodnote.results.selection import WindowTable
from woodnote.stats.proportions import Floats

BAND_EDGES = np.array([0, 0.03, 0.15, 0.4, 0.7, 0.92, 1], dtype=np.float32)
BAND_MIDDLES = (BAND_EDGES[:-1] + BAND_EDGES[1:]).astype(np.float64) / 2
BANDS = len(BAND_MIDDLES)
MAX_WINDOWS = 20_000

# Rare detections still need answers, for precision and a threshold.
_LEAST_PART_OF_A_BAND = 0.08
_KEY_BITS = np.uint64(44)
_ROWS_AT_ONCE = 1 << 18


class Sample:
    """The first windows of the order: at most about MAX_WINDOWS, as `rows` of the window table.

    The order belongs to the model that `scored_by` names, since one that was fitted to the answers would
    flatter itself on them. `tag` marks the decisions that this sample asked for.
    """

    def __init__(self, windows: WindowTable, label: str, scored_by: str) -> None:
        self.windows = windows
        self.label = label
        self.scored_by = scored_by
        self.tag = tag_of(scored_by)
        # The first release's sample hid the scores too. The other queues show them.
        self.blind_tags = (self.tag, scored_by)
        self._recordings, self._starts_s, self._ends_s, self._scores = (
            windows.frame[name].to_numpy() for name in ("recording", "start_s", "end_s", f"{label}_score")
        )
        # Each call passes over every window, and review asks again after each answer.
        self.seconds = lru_cache(4)(self._seconds)
        self.shuffled_detections = lru_cache(4)(self._shuffled_detections)
        self.rows, self._turns, self._turns_per_window = self._draw()
        self.places = {row: place for place, row in enumerate(self.rows.tolist())}
        self.recordings = self._recordings[self.rows]
        self.scores = self._scores[self.rows]
        self.lengths_s = self._ends_s[self.rows] - self._starts_s[self.rows]

    def chances(self, places: NDArray[np.intp]) -> Floats:
        """The chance that each of these windows had of being drawn, if the order ends with the last."""
        end = self._turns[places.max(initial=-1) + 1]
        return np.minimum(float(end) * self._turns_per_window[places], 1.0)

    def asked(self, decisions: Sequence[Decision], *tags: str) -> dict[int, Decision]:
        """By row, one decision about each window that a sample with one of these tags asked about."""
        return {
            row: decision
            for decision in decisions
            if decision.label == self.label
            and decision.sample in tags
            and (row := self.windows.row(decision.recording_id, decision.start_s)) is not None
        }

    def unanswered(self, decisions: Sequence[Decision], count: int) -> list[int]:
        """The rows of the windows to ask about next."""
        answered = self.asked(decisions, *self.blind_tags)
        return [row for row in self.rows[: count + len(answered)].tolist() if row not in answered][:count]

    def _seconds(self, threshold: float) -> Floats:
        """The time in each recording and stratum."""
        seconds = np.zeros(self.windows.files.height * 2 * BANDS)
        for rows in self._slices():
            cells = self._recordings[rows] * 2 * BANDS + strata_of(self._scores[rows], threshold)
            scored = ~np.isnan(self._scores[rows])
            np.add.at(seconds, cells, (self._ends_s[rows] - self._starts_s[rows]) * scored)
        return seconds.reshape(-1, 2 * BANDS)

    def _shuffled_detections(self, threshold: float) -> list[int]:
        """The rows of the first detections in the first release's order, where all had equal chances."""
        rows = np.flatnonzero(at_least(self._scores, threshold))
        return [int(row) for row in rows[np.argsort(self._keys(self._seeds(), rows))[:MAX_WINDOWS]]]

    def _draw(self) -> tuple[NDArray[np.intp], Floats, Floats]:
        """The rows in order, the turn of each and then of the order's end, and each one's chance per turn."""
        sites = self.windows.files["site"].rle_id().to_numpy().astype(np.uint64)
        seeds = self._seeds()
        # The last cell is never drawn. It has the windows that were not searched for a species.
        every_cell = np.arange((int(sites.max(initial=0)) + 1) * BANDS + 1, dtype=np.uint64)
        # The cell in the high bits and the shuffled key in the low, so that one sort does both.
        keys = np.empty(len(self._scores), np.uint64)
        for rows in self._slices():
            cells = sites[self._recordings[rows]] * BANDS + _bands_of(self._scores[rows])
            cells[np.isnan(self._scores[rows])] = len(every_cell) - 1
            keys[rows] = cells << _KEY_BITS | self._keys(seeds, rows) >> (64 - _KEY_BITS)
        ordered = np.sort(keys)
        firsts = np.searchsorted(ordered, every_cell << _KEY_BITS)
        sizes = np.diff(firsts)
        paces = _paces(sizes.reshape(-1, BANDS)).ravel()
        # The low bits of a cell's first key are a random delay, which gives slow cells their exact chance.
        delays = (ordered[np.minimum(firsts[:-1], len(ordered) - 1)] % 4096 + 0.5) / 4096
        taken = np.minimum(np.ceil(MAX_WINDOWS * paces - delays).astype(np.intp), sizes)
        ends = np.append(np.where(taken > 0, ordered[firsts[:-1] + taken - 1] + 1, 0), np.uint64(0))

        def drawn(rows: slice) -> NDArray[np.intp]:
            return np.flatnonzero(keys[rows] < ends[keys[rows] >> _KEY_BITS]) + int(rows.start)

        found = np.concatenate([drawn(rows) for rows in self._slices()])
        cells = keys[found] >> _KEY_BITS
        turns = (np.searchsorted(ordered, keys[found]) - firsts[cells] + delays[cells]) / paces[cells]
        order = np.argsort(turns, kind="stable")
        return found[order], np.append(turns[order], MAX_WINDOWS), (paces[cells] / sizes[cells])[order]

    def _seeds(self) -> NDArray[np.uint64]:
        seeds = np.array([_hash(identity) for identity in self.windows.files["recording_id"]], np.uint64)
        return seeds ^ np.uint64(_hash(f"{self.scored_by} {self.label}"))

    def _keys(self, seeds: NDArray[np.uint64], rows: slice | NDArray[np.intp]) -> NDArray[np.uint64]:
        """SplitMix64 of each window's recording and start: a hash, so that new recordings move no others."""
        starts_ms = np.round(self._starts_s[rows] * 1000).astype(np.uint64)
        keys: NDArray[np.uint64] = seeds[self._recordings[rows]] + starts_ms * np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
            keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
        return keys ^ (keys >> np.uint64(31))

    def _slices(self) -> Iterator[slice]:
        return (slice(at, at + _ROWS_AT_ONCE) for at in range(0, len(self._scores), _ROWS_AT_ONCE))


def tag_of(scored_by: str) -> str:
    """The first release's sample had the bare fingerprint as its tag."""
    return f"stratified-{scored_by}"


def at_least(scores: NDArray[np.float32], threshold: float) -> NDArray[np.bool_]:
    """Compared in the scores' stored precision, as the results' own decisions are."""
    return scores >= np.float32(threshold)


def strata_of(scores: NDArray[np.float32], threshold: float) -> NDArray[np.uint8]:
    """The band of each score, plus BANDS for a detection."""
    return _bands_of(scores) + at_least(scores, threshold) * np.uint8(BANDS)


def _bands_of(scores: NDArray[np.float32]) -> NDArray[np.uint8]:
    return sum((scores >= edge for edge in BAND_EDGES[1:-1]), np.zeros(len(scores), np.uint8))


def _paces(sizes: NDArray[np.intp]) -> Floats:
    """Each site and band's part of the draws.

    Bands get Neyman's allocation, as if scores were chances. Sites get the square root of their size, which
    is midway between what is best for the whole survey and for each site.
    """
    of_bands = sizes.sum(axis=0)
    neyman = of_bands * np.sqrt(BAND_MIDDLES * (1 - BAND_MIDDLES))
    parts = np.maximum(neyman / neyman.sum(), _LEAST_PART_OF_A_BAND)
    paces: Floats = sizes * parts / of_bands.clip(1) / np.sqrt(sizes.sum(axis=1, keepdims=True).clip(1))
    return paces / float(paces.sum())


def _hash(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode("utf-8"), digest_size=8).digest())
