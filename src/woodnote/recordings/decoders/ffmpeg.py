"""FFmpeg, through PyAV. It reads MP3 and AAC, and gets past damage at which libsndfile stops."""

import errno
from collections.abc import Iterator
from contextlib import closing
from fractions import Fraction
from functools import cached_property
from itertools import islice
from typing import BinaryIO

import av
import numpy as np

from woodnote.recordings.decoders.base import SHORTFALL_S, Decoder, DecodingError, Piece, ends_early

# No playlist formats, which would make FFmpeg open other files or addresses.
_FORMATS = "mp3,aac,mov,asf,ogg,flac,wav,w64,aiff,caf"
_WITHOUT_TIME_STAMPS = ("mp3", "aac")
_WARM_UP_S = 0.3  # lossy frames depend on those before them
_GAP_RANGE_S = (0.02, 3600)  # a smaller jump in the time stamps is rounding, a larger one is damage
_FAR_S = 600


class _Source:
    """A file for FFmpeg, which follows damaged headers to impossible places. PyAV would print the error."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self.read, self.tell, self.name = file, file.read, file.tell, file.name

    def seek(self, offset: int, whence: int) -> int:
        try:
            return self._file.seek(offset, whence)
        except OSError:
            return -errno.EINVAL


class FfmpegDecoder(Decoder):
    """`states_length` is false where FFmpeg can only estimate the length from the bit rate."""

    def __init__(self, file: BinaryIO, *, states_length: bool = False) -> None:
        self._file, self._states_length = file, states_length
        self._container = self._open()
        self._used = False
        stream = self._container.streams.audio[0]
        self.sample_rate, self.channels = stream.rate, stream.channels
        self._origin = stream.start_time or 0
        self._frames_per_tick = float((stream.time_base or Fraction(1, stream.rate)) * stream.rate)
        self.claimed_frames = round((stream.duration or 0) * self._frames_per_tick) or None

    def _open(self, **options: str) -> av.container.InputContainer:
        self._file.seek(0)
        options["format_whitelist"] = _FORMATS
        try:
            container = av.open(
                _Source(self._file), "r", container_options=options, metadata_errors="replace"
            )
        except av.FFmpegError as error:
            raise DecodingError(error.strerror) from error
        streams = container.streams.audio
        if not (streams and streams[0].codec_context and streams[0].rate and 0 < streams[0].channels < 8):
            container.close()
            raise DecodingError("no audio stream that can be decoded")
        streams[0].codec_context.options = {"err_detect": "crccheck+explode"}  # a gap is better than noise
        return container

    def read(self, start: int, stop: int | None) -> Iterator[Piece]:
        self.problem, end = None, start
        try:
            for first, frames in self._pieces(self._seek(start), stop):
                skip = max(start - first, 0)
                wanted = frames[skip : None if stop is None else max(stop - first, 0)]
                if len(wanted):
                    end = first + skip + len(wanted)
                    yield first + skip, wanted
        except av.FFmpegError as error:
            raise DecodingError(error.strerror) from error
        claimed = (self.claimed_frames or 0) if self._states_length and stop is None else 0
        if end < claimed - SHORTFALL_S * self.sample_rate:
            self.problem = self.problem or ends_early(end / self.sample_rate, claimed / self.sample_rate)

    def _seek(self, frame: int) -> bool:
        """Go to a little before `frame`, and say whether that is anywhere but the start."""
        target = frame - _WARM_UP_S * self.sample_rate
        if target > _FAR_S * self.sample_rate and self._has_constant_rate:
            # Right to within a frame, where counting an MP3's frames from its start would take seconds.
            self._reopen(fflags="fastseek")
        elif target <= 0 and self._used:
            self._reopen()
        self._used = True
        if target > 0:
            self._seek_frame(self._container, target)
        return target > 0

    def _seek_frame(self, container: av.container.InputContainer, frame: float) -> None:
        container.seek(self._origin + int(frame / self._frames_per_tick), stream=container.streams.audio[0])

    def _reopen(self, **options: str) -> None:
        self._container.close()
        self._container = self._open(**options)

    @cached_property
    def _has_constant_rate(self) -> bool:
        """Whether this is an MP3 whose frames are all of one size, so that a time's place can be computed."""
        if self._container.format.name != "mp3" or not self.claimed_frames:
            return False
        position, sizes = self._file.tell(), []
        with closing(self._open(fflags="fastseek")) as container:
            for part in range(8):
                self._seek_frame(container, self.claimed_frames * part / 8)
                sizes += [packet.size for packet in islice(container.demux(audio=0), 2, 40)]
        self._file.seek(position)
        return bool(sizes) and max(sizes) - min(sizes) <= 1

    def _pieces(self, sought: bool, stop: int | None) -> Iterator[Piece]:
        least, most = (gap_s * self.sample_rate for gap_s in _GAP_RANGE_S)
        piece_frames = self._piece_frames(0, None)
        first = position = 0
        waiting: list[av.AudioFrame] = []
        for frame in self._frames():
            ticks = frame.pts
            stamped = position if ticks is None else round((ticks - self._origin) * self._frames_per_tick)
            jumped = sought or least < stamped - position < most
            if jumped or position - first >= piece_frames:
                yield from _joined(first, waiting)
                first = position = stamped if jumped else position
                waiting, sought = [], False
            waiting.append(frame)
            position += frame.samples
            if stop is not None and position >= stop:
                break
        yield from _joined(first, waiting)

    def _frames(self) -> Iterator[av.AudioFrame]:
        stream = self._container.streams.audio[0]
        refused = None
        for packet in self._container.demux(stream):
            try:
                frames = stream.decode(packet)
            except av.FFmpegError as error:
                refused = error.strerror
                continue
            for frame in frames:
                if (frame.sample_rate, frame.layout.nb_channels) != (self.sample_rate, self.channels):
                    self.problem = "Parts of the audio with another rate or channel count were left out."
                    continue
                if refused:  # not for the last packet, which may be no more than a tag
                    self.problem, refused = self._damaged(refused, frame), None
                yield frame

    def _damaged(self, cause: str, next_frame: av.AudioFrame) -> str:
        at_s = ((next_frame.pts or 0) - self._origin) * self._frames_per_tick / self.sample_rate
        problem = (
            f"The audio is damaged near {at_s:.1f} s (FFmpeg: {cause}); all that can be decoded was kept."
        )
        if self._container.format.name in _WITHOUT_TIME_STAMPS:
            return f"{problem} What follows is early by the length that was lost."
        return problem

    def close(self) -> None:
        self._container.close()


def _joined(first: int, frames: list[av.AudioFrame]) -> Iterator[Piece]:
    to_float = av.AudioResampler(format="fltp")
    parts = [part.to_ndarray() for frame in frames for part in to_float.resample(frame)]
    if parts:
        yield first, np.concatenate(parts, axis=1, dtype=np.float32).T
