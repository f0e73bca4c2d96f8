"""FLAC, Ogg, AIFF and compressed WAV: libsndfile, which is quick to load, and FFmpeg where that fails."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile

from woodnote.recordings.decoders.base import (
    SHORTFALL_S,
    Decoder,
    DecodingError,
    Piece,
    damaged,
    ends_early,
    goes_on,
)
from woodnote.recordings.opening import open_bytes

_TAG_BYTES = 16384
SYSTEM_ERROR = 2
_LENGTH_UNKNOWN = 2**63 - 1
# libsndfile shortens a cut AIFF or Ogg file without an error, and says so only in its log.
_LOGGED_CUT = re.compile(r"(?:SSND|data) : \d+ \(should be|lacks an end-of-stream|Junk after the last page")
_LOGGED_HOLE = re.compile(r"Skipped \d+ bytes|\bhole\b")


def _open_with_ffmpeg(file: BinaryIO) -> Decoder:
    from woodnote.recordings.decoders.ffmpeg import FfmpegDecoder

    return FfmpegDecoder(file)


def open_compressed(path: Path, file: BinaryIO) -> Decoder:
    try:
        return _WithSecondTry(_Sndfile(path), file)
    except DecodingError as first:
        try:
            return _open_with_ffmpeg(file)
        except DecodingError as second:
            raise DecodingError(f"libsndfile: {first}; FFmpeg: {second}") from second


class _WithSecondTry(Decoder):
    def __init__(self, first: "_Sndfile", file: BinaryIO) -> None:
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


def _fault(error: soundfile.LibsndfileError) -> Exception:
    """A failing drive is not damage to the file: the next run should try it again."""
    if error.code == SYSTEM_ERROR:
        return OSError(errno.EIO, "the system failed to read it")
    return DecodingError(error.error_string.removeprefix("Error : ").rstrip("."))


class _Sequential(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        # soundfile seeks after every read of a seekable file. That restarts a lossy decoder, which costs
        # time and alters samples, and it fails at the end of a FLAC whose header has the wrong length.
        return False


class _Sndfile(Decoder):
    def __init__(self, path: Path) -> None:
        self._path = path
        self._open()
        self._position: int | None = 0
        self.sample_rate, self.channels = self._sound.samplerate, self._sound.channels
        self.claimed_frames = self._sound.frames if 0 < self._sound.frames < _LENGTH_UNKNOWN else None
        if _LOGGED_CUT.search(self._sound.extra_info):
            self.problem = "The file is cut short. Copy it from the card again if the card has more."

    def _open(self) -> None:
        self._file = open_bytes(self._path)
        try:
            # A duplicate shares its position with ours, and libsndfile may close it whatever happens.
            self._sound = _Sequential(os.dup(self._file.fileno()))
            if self._sound.subtype == "OPUS":
                # Until its first seek, libsndfile leaves part of the encoder's delay in some files.
                self._sound.seek(0)
            self._logged = len(self._sound.extra_info)
        except soundfile.LibsndfileError as error:
            self._file.close()
            raise _fault(error) from error

    def unread_bytes(self) -> int:
        return os.fstat(self._file.fileno()).st_size - self._file.tell()

    def read(self, start: int, stop: int | None) -> Iterator[Piece]:
        if self.claimed_frames is not None:
            stop = self.claimed_frames if stop is None else min(stop, self.claimed_frames)
            if start >= stop:
                return
        self._seek(start)
        while (frames := self._piece_frames(start, stop)) > 0:
            piece = np.empty((frames, self.channels), np.float32)
            piece[:, 0] = np.nan
            try:
                frames = self._sound.buffer_read_into(piece, "float32")
            except soundfile.LibsndfileError as error:
                # The error hides how many frames came before it; the NaNs that are left tell.
                self._position = None
                if frames := int(np.isnan(piece[:, 0]).argmax()):
                    yield start, piece[:frames]
                raise _fault(error) from error
            if not frames:
                return
            if self._passed_a_hole():
                self._position = None
                raise DecodingError("a part of the stream is missing")
            self._position = start + frames
            yield start, piece[:frames]
            start += frames

    def _passed_a_hole(self) -> bool:
        """libsndfile reads on after lost Ogg pages as if nothing were missing, and only logs it."""
        return self._sound.format == "OGG" and bool(_LOGGED_HOLE.search(self._sound.extra_info, self._logged))

    def _seek(self, frame: int) -> None:
        if frame == self._position:
            return
        if self._position is None or frame == 0:  # a failed decoder stays failed, and a rewound one differs
            self.close()
            self._open()
        self._position = None
        try:
            if frame:
                self._sound.seek(frame)
        except soundfile.LibsndfileError as error:
            raise _fault(error) from error
        self._position, self._logged = frame, len(self._sound.extra_info)

    def close(self) -> None:
        self._sound.close()
        self._file.close()
