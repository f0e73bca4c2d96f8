"""FFmpeg, through PyAV. It reads MP3 and AAC, and gets past damage at which libsndfile stops."""

import errno
from collections.abc import Iterator
from fractions import Fraction
from typing import BinaryIO

import av
import numpy as np

from woodnote.recordings.decoders.base import SHORTFALL_S, Decoder, DecodingError, Piece, damaged, ends_early

# No playlist formats, which would make FFmpeg open other files or addresses.
_FORMATS = "mp3,aac,mov,asf,ogg,flac,wav,w64,aiff,caf"
_WITHOUT_TIME_STAMPS = ("mp3", "aac")
_WARM_UP_S = 0.3  # lossy frames depend on those before them
_GAP_RANGE_S = (0.02, 3600)  # a smaller jump in the time stamps is rounding, a larger one is damage
_LOSS_S = 0.5
STRICT = {"err_detect": "crccheck+explode"}  # a gap is better than noise

# A decoded frame, after the index of its first sample.
TimedFrame = tuple[int, av.AudioFrame]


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

    def _open(self) -> av.container.InputContainer:
        self._file.seek(0)
        options = {"format_whitelist": _FORMATS}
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
        streams[0].codec_context.options = dict(STRICT)
        return container

    def read(self, start: int, stop: int | None) -> Iterator[Piece]:
        self.problem, end = None, start
        try:
            for first, frames in self._pieces(self._timed_frames(start, stop)):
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

    def _timed_frames(self, start: int, stop: int | None) -> Iterator[TimedFrame]:
        """The frames from a little before `start` to just past `stop`."""
        least, most = (gap_s * self.sample_rate for gap_s in _GAP_RANGE_S)
        sought, position = self._seek(start), 0
        for frame, refused in self._frames():
            ticks = frame.pts
            stamped = position if ticks is None else round((ticks - self._origin) * self._frames_per_tick)
            lost = not sought and _LOSS_S * self.sample_rate < stamped - position < most
            if refused or lost:
                untimed = self._container.format.name in _WITHOUT_TIME_STAMPS
                cause = f" (FFmpeg: {refused})" if refused else ""
                self.problem = self.problem or damaged(position / self.sample_rate, cause, untimed=untimed)
                if untimed and not sought:
                    return
            if sought or least < stamped - position < most:
                position, sought = stamped, False
            yield position, frame
            position += frame.samples
            if stop is not None and position >= stop:
                return

    def _seek(self, frame: int) -> bool:
        """Go to a little before `frame`, and say whether that is anywhere but the start."""
        target = frame - _WARM_UP_S * self.sample_rate
        if target > 0:
            ticks = self._origin + int(target / self._frames_per_tick)
            self._container.seek(ticks, stream=self._container.streams.audio[0])
        elif self._used:
            self._container.close()
            self._container = self._open()
        self._used = True
        return target > 0

    def _frames(self) -> Iterator[tuple[av.AudioFrame, str | None]]:
        """Each frame, and why the packet before it was refused. A last packet may be no more than a tag."""
        stream = self._container.streams.audio[0]
        refused = None
        for packet in self._container.demux(stream):
            try:
                frames = stream.decode(packet)
            except av.FFmpegError as error:
                refused = error.strerror
                continue
            for frame in filter(self._is_like_the_rest, frames):
                yield frame, refused
                refused = None

    def _is_like_the_rest(self, frame: av.AudioFrame) -> bool:
        alike = (frame.sample_rate, frame.layout.nb_channels) == (self.sample_rate, self.channels)
        if not alike:
            self.problem = "Parts of the audio with another rate or channel count were left out."
        return alike

    def _pieces(self, timed: Iterator[TimedFrame]) -> Iterator[Piece]:
        piece_frames = self._piece_frames(0, None)
        first = end = 0
        waiting: list[av.AudioFrame] = []
        for position, frame in timed:
            if position != end or end - first >= piece_frames:
                yield from _joined(first, waiting)
                first, waiting = position, []
            waiting.append(frame)
            end = position + frame.samples
        yield from _joined(first, waiting)

    def close(self) -> None:
        self._container.close()


def _joined(first: int, frames: list[av.AudioFrame]) -> Iterator[Piece]:
    to_float = av.AudioResampler(format="fltp")
    parts = [part.to_ndarray() for frame in frames for part in to_float.resample(frame)]
    if parts:
        yield first, np.concatenate(parts, axis=1, dtype=np.float32).T
