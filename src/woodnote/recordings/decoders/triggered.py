"""AudioMoth's triggered files, from which the recorder has cut the quiet stretches.

Each cut is a block of 256 samples: 32 of +1 or -1, which count the blocks that it stands for, then zeros.
Blocks of zeros alone are padding. Neither was recorded, so both are gaps.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from woodnote.recordings.decoders.base import Decoder, DecodingError, Piece, Samples

BLOCK_FRAMES = 256
_COUNT_BITS = 32
_HEADER_FRAMES = 244
_ONE = np.float32(2.0**-15)
_MAX_ELAPSED_FRAMES = 2**32  # twice what the recorder puts in one file


@dataclass(frozen=True)
class Timeline:
    """Where the stored frames lie in elapsed time."""

    stretches: NDArray[np.int64]  # a row for each: its first frame as stored, as elapsed, and its length
    stored_frames: int
    elapsed_frames: int

    def edges(self) -> NDArray[np.float64]:
        """The stored and the elapsed frame of every start and end, shaped (2, edges)."""
        starts, lengths = self.stretches[:, :2], self.stretches[:, 2:]
        edges = np.hstack([starts, starts + lengths]).reshape(-1, 2)
        return np.vstack([[0, 0], edges, [self.stored_frames, self.elapsed_frames]], dtype=np.float64).T


def first_marker(samples: Samples) -> int | None:
    """Where the first marker begins, however the blocks are aligned."""
    if bytes(samples.itemsize * 3) not in samples[:: (BLOCK_FRAMES - _COUNT_BITS) // 3].tobytes():
        return None  # these would hit a marker's zeros three times in a row
    # Of every 32nd sample, one falls on a marker's count and the next seven on its zeros.
    sparse = samples[::_COUNT_BITS]
    sounding = np.append(np.flatnonzero(sparse), len(sparse))
    before_zeros = sounding[:-1][np.diff(sounding) >= BLOCK_FRAMES // _COUNT_BITS]
    for at in (before_zeros[np.abs(sparse[before_zeros]) == _ONE] * _COUNT_BITS).tolist():
        start = at + int(np.count_nonzero(samples[at : at + _COUNT_BITS])) - _COUNT_BITS
        block = samples[max(start, 0) : start + BLOCK_FRAMES]
        # A count has both signs, unlike an offset that fades to nothing.
        if len(block) == BLOCK_FRAMES and _are_markers(block[None])[0] and block.min() < 0 < block.max():
            return int(start)
    return None


def _are_markers(blocks: Samples) -> NDArray[np.bool_]:
    marker: NDArray[np.bool_] = np.abs(blocks[:, 0]) == _ONE
    maybe = blocks[marker]
    marker[marker] = (np.abs(maybe[:, :_COUNT_BITS]) == _ONE).all(1) & ~maybe[:, _COUNT_BITS:].any(1)
    return marker


def _lead_frames(stored: Decoder) -> int:
    """The part of the first block that the recorder's header took. A rewritten header does not tell."""
    tail = np.empty(0, np.float32)
    for first, frames in stored.read(0, None):
        samples = np.concatenate([tail, frames[:, 0]])
        if (at := first_marker(samples)) is not None:
            return -(first - len(tail) + at) % BLOCK_FRAMES
        tail = samples[-BLOCK_FRAMES:]
    return _HEADER_FRAMES


def read_timeline(stored: Decoder) -> Timeline:
    """Find the gaps."""
    lead = _lead_frames(stored)
    starts, ends = [], []
    position = elapsed = -lead
    recording = False
    for blocks in _blocks(stored, lead):
        has_sound = blocks.any(axis=1)
        marker = _are_markers(blocks)
        lengths = np.full(len(blocks), BLOCK_FRAMES)
        lengths[marker] *= (blocks[marker, :_COUNT_BITS] > 0) @ (1 << np.arange(_COUNT_BITS))
        offsets = np.cumsum(lengths) - lengths
        for block in np.flatnonzero(np.diff(has_sound & ~marker, prepend=recording)).tolist():
            recording = not recording
            if recording:
                starts.append((max(position + block * BLOCK_FRAMES, 0), max(elapsed + offsets[block], 0)))
            else:
                ends.append(position + block * BLOCK_FRAMES)
        position += blocks.size
        elapsed += int(lengths.sum())
        if elapsed > _MAX_ELAPSED_FRAMES:
            raise DecodingError("its gap markers add up to more than an AudioMoth file can span")
    size = min(position, stored.claimed_frames or position)
    firsts = np.array(starts, np.int64).reshape(-1, 2)
    frames = np.minimum(np.array(ends + [size] * recording, np.int64), size) - firsts[:, 0]
    return Timeline(np.column_stack([firsts, frames]), size, size + elapsed - position)


def _blocks(stored: Decoder, lead: int) -> Iterator[Samples]:
    rest = np.zeros(lead, np.float32)
    for _, frames in stored.read(0, None):
        samples = np.concatenate([rest, frames[:, 0]])
        whole = len(samples) - len(samples) % BLOCK_FRAMES
        rest = samples[whole:]
        yield samples[:whole].reshape(-1, BLOCK_FRAMES)
    if len(rest):
        yield np.pad(rest, (0, BLOCK_FRAMES - len(rest)))[None]


class TriggeredDecoder(Decoder):
    """Another decoder's frames, indexed by elapsed time."""

    def __init__(self, stored: Decoder, timeline: Timeline) -> None:
        self.stored, self.timeline = stored, timeline
        self.sample_rate, self.channels, self.problem = stored.sample_rate, stored.channels, stored.problem
        self.claimed_frames = timeline.elapsed_frames

    def read(self, start: int, stop: int | None) -> Iterator[Piece]:
        stop = self.timeline.elapsed_frames if stop is None else stop
        stretches = self.timeline.stretches
        wanted = (stretches[:, 1] < stop) & (stretches[:, 1] + stretches[:, 2] > start)
        for stored, elapsed, length in stretches[wanted].tolist():
            cut = elapsed - stored
            for first, frames in self.stored.read(max(start - cut, stored), min(stop - cut, stored + length)):
                yield first + cut, frames

    def close(self) -> None:
        self.stored.close()
