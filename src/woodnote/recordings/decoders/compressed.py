"""Compressed audio: libsndfile first, as it is quick to load, and FFmpeg where that fails."""

from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

from woodnote.recordings.decoders.base import (
    SHORTFALL_S,
    Decoder,
    DecodingError,
    Piece,
    damaged,
    ends_early,
    goes_on,
)
from woodnote.recordings.decoders.sndfile import SndfileDecoder

_TAG_BYTES = 16384


def _open_with_ffmpeg(file: BinaryIO) -> Decoder:
    from woodnote.recordings.decoders.ffmpeg import FfmpegDecoder

    return FfmpegDecoder(file)


def open_compressed(path: Path, file: BinaryIO) -> Decoder:
    try:
        return _WithSecondTry(SndfileDecoder(path), file)
    except DecodingError as first:
        try:
            return _open_with_ffmpeg(file)
        except DecodingError as second:
            raise DecodingError(f"libsndfile: {first}; FFmpeg: {second}") from second


class _WithSecondTry(Decoder):
    def __init__(self, first: SndfileDecoder, file: BinaryIO) -> None:
        self._first, self._file = first, file
        self.sample_rate, self.channels = first.sample_rate, first.channels
        self.claimed_frames, self.problem = first.claimed_frames, first.problem

    def read(self, start: int, stop: int | None) -> Iterator[Piece]:
        end, fault = start, None
        try:
            for first, frames in self._first.read(start, stop):
                end = first + len(frames)
                yield first, frames
        except DecodingError as error:
            fault = str(error)
        claimed = self.claimed_frames or 0
        expected = (claimed if stop is None else min(stop, claimed)) - SHORTFALL_S * self.sample_rate
        # libsndfile stops at the claimed length, even if the file goes on.
        stopped_early = claimed <= end != stop and self._first.unread_bytes() > _TAG_BYTES
        if fault is None and end >= expected and not stopped_early:
            return
        stopped, gap = end, None
        for first, frames in self._second_try(end, stop):
            if first > end and gap is None:
                gap = end
            end = first + len(frames)
            yield first, frames
        if stop is not None:
            return
        rate, cause = self.sample_rate, f" (libsndfile: {fault})" if fault else ""
        if end < expected:
            self.problem = ends_early(end / rate, claimed / rate, cause)
        elif claimed and end > claimed + SHORTFALL_S * rate:
            self.problem = goes_on(end / rate, claimed / rate)
        elif gap is not None or fault or end > stopped + SHORTFALL_S * rate:
            self.problem = damaged((stopped if gap is None else gap) / rate, cause)

    def _second_try(self, start: int, stop: int | None) -> Iterator[Piece]:
        # The first decoder's fault is the one reported.
        with suppress(DecodingError), closing(_open_with_ffmpeg(self._file)) as second:
            if (second.sample_rate, second.channels) == (self.sample_rate, self.channels):
                yield from second.read(start, stop)

    def close(self) -> None:
        self._first.close()
