"""The second decoder: FFmpeg, through PyAV. It reads AAC, and passes over damage at which libsndfile stops."""

from collections.abc import Iterator
from fractions import Fraction
from typing import BinaryIO

import av
import numpy as np

from woodnote.recordings.decoders.base import Decoder, DecodingError, Piece

# No playlist formats, which would make FFmpeg open other files or addresses.
_OPTIONS = {"format_whitelist": "mp3,aac,mov,asf,ogg,flac,wav,w64,aiff,caf"}
_WARM_UP_S = 0.5  # lossy frames depend on those before them
_GAP_RANGE_S = (0.02, 3600)  # a smaller jump in the time stamps is rounding, a larger one is damage


class FfmpegDecoder(Decoder):
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        with self._open() as container:
            stream = container.streams.audio[0]
            self.sample_rate, self.channels = stream.rate, stream.channels
            self.claimed_frames = int((container.duration or 0) / av.time_base * self.sample_rate) or None

    def _open(self) -> av.container.InputContainer:
        self._file.seek(0)
        try:
            container = av.open(self._file, "r", container_options=_OPTIONS, metadata_errors="replace")
        except av.FFmpegError as error:
            raise DecodingError(error.strerror) from error
        streams = container.streams.audio
        if not (streams and streams[0].codec_context and streams[0].rate and 0 < streams[0].channels < 8):
            container.close()
            raise DecodingError("no audio stream that can be decoded")
        return container

    def read(self, start: int, stop: int | None) -> Iterator[Piece]:
        with self._open() as container:
            try:
                for first, frames in self._pieces(container, start, stop):
                    skip = max(start - first, 0)
                    wanted = frames[skip : None if stop is None else max(stop - first, 0)]
                    if len(wanted):
                        yield first + skip, wanted
            except av.FFmpegError as error:
                raise DecodingError(error.strerror) from error

    def _pieces(
        self, container: av.container.InputContainer, start: int, stop: int | None
    ) -> Iterator[Piece]:
        stream, rate = container.streams.audio[0], self.sample_rate
        origin, tick_s = stream.start_time or 0, stream.time_base or Fraction(1, rate)
        frames_per_tick = float(tick_s * rate)
        if sought := start > _WARM_UP_S * rate:
            container.seek(origin + int((start - _WARM_UP_S * rate) / frames_per_tick), stream=stream)
        first = position = 0
        waiting: list[av.AudioFrame] = []
        for frame in self._frames(container):
            stamped = position if frame.pts is None else round((frame.pts - origin) * frames_per_tick)
            jumped = sought or _GAP_RANGE_S[0] * rate < stamped - position < _GAP_RANGE_S[1] * rate
            if jumped or position - first >= self._piece_frames(0, None):
                yield from self._joined(first, waiting)
                first = position = stamped if jumped else position
                waiting, sought = [], False
            waiting.append(frame)
            position += frame.samples
            if stop is not None and position >= stop:
                break
        yield from self._joined(first, waiting)

    def _frames(self, container: av.container.InputContainer) -> Iterator[av.AudioFrame]:
        for packet in container.demux(container.streams.audio[0]):
            try:
                frames = packet.decode()
            except av.FFmpegError as error:
                self.problem = f"Damaged parts of the audio were left out (FFmpeg: {error.strerror})."
                continue
            for frame in frames:
                if (frame.sample_rate, frame.layout.nb_channels) == (self.sample_rate, self.channels):
                    yield frame
                else:
                    self.problem = "Parts of the audio with another rate or channel count were left out."

    def _joined(self, first: int, frames: list[av.AudioFrame]) -> Iterator[Piece]:
        to_float = av.AudioResampler(format="fltp")
        parts = [part.to_ndarray() for frame in frames for part in to_float.resample(frame)]
        if parts:
            yield first, np.concatenate(parts, axis=1, dtype=np.float32).T
