"""Compressed audio: libsndfile first, as it is quick to load, and FFmpeg where that fails."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from woodnote.recordings.decoders.base import Decoder, DecodingError, Piece
from woodnote.recordings.decoders.sndfile import SndfileDecoder

_SHORTFALL_S = 0.1  # lossy formats know their length only to a frame or two


def second_decoder(file: BinaryIO) -> Decoder:
    from woodnote.recordings.decoders.ffmpeg import FfmpegDecoder

    return FfmpegDecoder(file)


def open_compressed(path: Path, file: BinaryIO) -> Decoder:
    try:
        return _WithSecondTry(SndfileDecoder(path), file)
    except DecodingError as first:
        try:
            return second_decoder(file)
        except DecodingError as second:
            raise DecodingError(f"libsndfile: {first}; FFmpeg: {second}") from second


class _WithSecondTry(Decoder):
    def __init__(self, first: Decoder, file: BinaryIO) -> None:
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
        expected = (claimed if stop is None else min(stop, claimed)) - _SHORTFALL_S * self.sample_rate
        if fault is None and end >= expected:
            return
        stopped, missing = end, 0
        for first, frames in self._second_try(end, stop):
            missing += first - end
            end = first + len(frames)
            yield first, frames
        if stop is not None:
            return
        rate, cause = self.sample_rate, f" (libsndfile: {fault})" if fault else ""
        if end < expected:
            self.problem = (
                f"The audio ends at {end / rate:.1f} s of the {claimed / rate:.1f} s in its header{cause}: the "
                "file is cut short, or the recorder wrote a wrong length."
            )
        elif missing or fault:
            self.problem = (
                f"The audio is damaged at {stopped / rate:.1f} s{cause}; all that can be decoded was kept."
            )

    def _second_try(self, start: int, stop: int | None) -> Iterator[Piece]:
        with suppress(DecodingError):  # the first decoder's fault is the one reported
            second = second_decoder(self._file)
            if (second.sample_rate, second.channels) == (self.sample_rate, self.channels):
                yield from second.read(start, stop)

    def close(self) -> None:
        self._first.close()
