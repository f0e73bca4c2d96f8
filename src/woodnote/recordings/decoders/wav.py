"""Uncompressed WAV samples, read from where `riff` found them and not from where the header says."""

import struct
from collections.abc import Iterator
from typing import BinaryIO, Self

import numpy as np

from woodnote.recordings.decoders.base import Decoder, Piece, Samples, ends_early, goes_on
from woodnote.recordings.opening import read_at
from woodnote.recordings.riff import Riff

_INTEGER, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_WIDTHS = {_INTEGER: (1, 2, 3, 4), _FLOAT: (4, 8)}


class WavDecoder(Decoder):
    claimed_frames: int

    def __init__(self, file: BinaryIO, riff: Riff, *, kind: int, channels: int, rate_hz: int, width: int):
        self._file, self._start, self._kind, self.width = file, riff.data_start, kind, width
        self.sample_rate, self.channels = rate_hz, channels
        self.frame_bytes = width * channels
        self.claimed_frames = riff.data_bytes // self.frame_bytes
        found_s = self.claimed_frames / rate_hz
        declared_s = riff.declared_bytes / self.frame_bytes / rate_hz
        if riff.cut_short:
            self.problem = ends_early(found_s, declared_s)
        elif riff.recovered:
            self.problem = goes_on(found_s, declared_s)

    @classmethod
    def open(cls, file: BinaryIO, riff: Riff) -> Self | None:
        """A decoder if the samples are plain integers or floats, otherwise None."""
        layout = riff.chunks.get(b"fmt ", b"")
        if len(layout) < 16 or not riff.data_start:
            return None
        kind, channels, rate_hz, _, frame_bytes, bits = struct.unpack_from("<HHIIHH", layout)
        if kind == _EXTENSIBLE:
            kind = int.from_bytes(layout[24:26], "little")
        width = (bits + 7) // 8
        if not (channels and rate_hz) or width not in _WIDTHS.get(kind, ()) or frame_bytes > width * channels:
            return None
        return cls(file, riff, kind=kind, channels=channels, rate_hz=rate_hz, width=width)

    def read(self, start: int, stop: int | None) -> Iterator[Piece]:
        stop = self.claimed_frames if stop is None else min(stop, self.claimed_frames)
        while start < stop:
            wanted = self._piece_frames(start, stop) * self.frame_bytes
            raw = read_at(self._file, self._start + start * self.frame_bytes, wanted)
            frames = len(raw) // self.frame_bytes
            if not frames:
                return
            yield start, self.to_float(raw, frames * self.channels).reshape(frames, self.channels)
            start += frames

    def to_float(self, raw: bytes, count: int) -> Samples:
        width = self.width
        if self._kind == _FLOAT:
            with np.errstate(over="ignore", invalid="ignore"):
                return np.frombuffer(raw, f"<f{width}", count).astype(np.float32)
        if width == 1:
            integers = np.frombuffer(raw, np.uint8, count).astype(np.int16) - 128
        elif width == 3:
            # Read each sample with the byte before it as one 32-bit word, then shift that byte away.
            integers = np.ndarray((count,), "<i4", b"\0" + raw, strides=(3,)) >> 8
        else:
            integers = np.frombuffer(raw, f"<i{width}", count)
        samples: Samples = integers.astype(np.float32)
        samples *= np.float32(2.0 ** (1 - 8 * width))
        return samples
