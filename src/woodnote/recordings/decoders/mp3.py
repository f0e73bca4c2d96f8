"""MP3, which has no time stamps: a frame's time is the number of frames before it.

FFmpeg decodes the frames. They are counted here, which is quicker and shows where some are lost.
"""

import os
import re
import struct
import sys
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import BinaryIO, NamedTuple, cast

import av
import numpy as np

from woodnote.recordings.decoders.base import Piece, damaged
from woodnote.recordings.decoders.ffmpeg import STRICT, FfmpegDecoder, TimedFrame
from woodnote.recordings.opening import read_at, version_of
from woodnote.recordings.tags import id3_size

_KBITS_MPEG_1 = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_KBITS_MPEG_2 = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
# By a header's second byte, without its lowest bit.
_RATES_HZ = {0xFA: (44100, 48000, 32000), 0xF2: (22050, 24000, 16000), 0xE2: (11025, 12000, 8000)}
_SYNC = re.compile(rb"\xff(?=[\xfa\xfb\xf2\xf3\xe2\xe3])")
_TAG = re.compile(rb"ID3|TAG|APETAGEX")
_XING_LENGTHS = re.compile(rb"(?:Xing|Info)\0\0\0[\x03\x07\x0b\x0f](.{8})", re.DOTALL)
_XING_OFFSET_BYTES = 38  # at most, from the start of its frame
_LARGEST_FRAME_BYTES = 1441
_CHUNK_BYTES = 1 << 16
_PADDING_BYTES = 16_384
_PROOF_FRAMES = 4  # random bytes do not make so many headers in a row
_SLACK_FRAMES = 4
_WARM_UP_FRAMES = 12  # a frame keeps part of its data in those before it
_NEAR_FRAMES = 20_000  # about ten minutes, which take no time to count
_PROBES, _PROBE_FRAMES = 8, 60

# Where each frame of an unbroken run begins in the file, and where the last one ends.
Edges = Sequence[int]


class _Count(NamedTuple):
    runs: list[tuple[int, Edges]]  # each with the number of its first frame
    problem: str | None = None
    as_stated: bool = False  # the frames are those that the header counts, so they end in padding


# Counting reads the whole file, which listening to one window after another should not repeat.
_last_count: dict[object, _Count] = {}


def _frame_samples(rate_hz: int) -> int:
    return 1152 if rate_hz >= 32000 else 576


@cache
def _frame_sizes(rate_hz: int) -> list[int]:
    """The bytes in a frame of this rate, by the second and third bytes of its header. Zero for no frame."""
    sizes = [0] * 65536
    version, rates = next(item for item in _RATES_HZ.items() if rate_hz in item[1])
    for index, kbits in enumerate(_KBITS_MPEG_1 if version == 0xFA else _KBITS_MPEG_2, start=1):
        size = _frame_samples(rate_hz) * kbits * 125 // rate_hz
        for second in (version, version | 1):
            key = second << 8 | index << 4 | rates.index(rate_hz) << 2
            sizes[key : key + 4] = size, size, size + 1, size + 1  # one bit pads it, and one is spare
    return sizes


class Mp3Decoder(FfmpegDecoder):
    """A file that proves to hold anything but ordinary Layer III frames is left to FFmpeg."""

    def __init__(self, file: BinaryIO, *, states_length: bool) -> None:
        super().__init__(file, states_length=states_length)
        self._per_frame = _frame_samples(self.sample_rate)
        self._delay = round(self._origin * self._frames_per_tick)  # the encoder's, before the first sample
        self._count = _Count([])
        self._start = self._first_frame_byte()

    def _first_frame_byte(self) -> int | None:
        codec = self._container.streams.audio[0].codec_context.name
        if self._container.format.name != "mp3" or not codec.startswith("mp3"):
            return None
        self._used = True
        with suppress(av.FFmpegError):  # reading will report it
            start = next((packet.pos for packet in self._container.demux(audio=0)), None)
            return start if start is not None and len(self._run_from(start, 1)) > 1 else None
        return None

    def read(self, start: int, stop: int | None) -> Iterator[Piece]:
        for first, frames in super().read(start, stop):
            end = self.claimed_frames if self._count.as_stated else None
            if len(kept := frames[: None if end is None else max(end - first, 0)]):
                yield first, kept

    def _timed_frames(self, start: int, stop: int | None) -> Iterator[TimedFrame]:
        if self._start is None:
            yield from super()._timed_frames(start, stop)
            return
        first = max((start + self._delay) // self._per_frame - _WARM_UP_FRAMES, 0)
        last = sys.maxsize if stop is None else (stop + self._delay) // self._per_frame + 1
        self._count = self._shortcut(self._start, first, last) or self._whole_count(self._start)
        self.problem = self._count.problem
        for number, edges in self._count.runs:
            skipped = max(first - number, 0)
            yield from self._decoded(number + skipped, edges[skipped : max(last - number + 1, 0)])

    def _decoded(self, first: int, edges: Edges) -> Iterator[TimedFrame]:
        codec = cast(av.AudioCodecContext, av.CodecContext.create("mp3float", "r"))
        codec.options = dict(STRICT)
        for number, (begin, end) in enumerate(pairwise(edges), first):
            position = number * self._per_frame - self._delay
            try:
                frames = codec.decode(av.Packet(read_at(self._file, begin, end - begin)))
            except av.FFmpegError:
                frames = []
            if first and number < first + _WARM_UP_FRAMES:
                continue
            if frames and self._is_like_the_rest(frames[0]):
                yield position, frames[0]
            else:
                self.problem = self.problem or damaged(position / self.sample_rate)

    def _shortcut(self, start: int, first: int, last: int) -> _Count | None:
        """Frames `first` to `last`, if they can be found without reading the whole file."""
        if last == sys.maxsize or version_of(self._file) in _last_count:
            return None
        if last <= _NEAR_FRAMES:
            edges = self._run_from(start, last)
            return _Count([(0, edges)]) if len(edges) > last and not self._lost_start(start) else None
        if not (step := self._constant_bytes([self._run_from(start, _PROBE_FRAMES)])):
            return None
        for number in (first * probe // _PROBES for probe in range(1, _PROBES + 1)):
            frames = max(last - first, _PROBE_FRAMES) if number == first else _PROBE_FRAMES
            near = start + round(number * step)
            edges = max((self._run_from(at, frames) for at in (near - 1, near, near + 1)), key=len)
            if len(edges) <= frames or self._constant_bytes([edges]) != step:
                return None
        return None if self._lost_start(start) else _Count([(first, edges)])

    def _whole_count(self, start: int) -> _Count:
        version = version_of(self._file)
        count = _last_count.get(version) or self._placed(start)
        _last_count.clear()
        _last_count[version] = count
        return count

    def _placed(self, start: int) -> _Count:
        """Number the runs of frames. One that follows damage is kept only where its time is certain."""
        lost = self._lost_start(start)
        runs = [*([lost] if lost else []), *self._runs_from(start)]
        found, end = sum(len(edges) - 1 for edges in runs), runs[-1][-1]
        stated_frames, stated_end = self._stated(start) or (None, end)
        none_lost = stated_frames is not None and abs(stated_frames - found) <= _SLACK_FRAMES
        # Damage that was written over the audio leaves the rest where it was.
        in_place = 0 <= stated_end - end <= _XING_OFFSET_BYTES
        step = self._constant_bytes(runs) if in_place else None
        placed: list[tuple[int, Edges]] = []
        number: int | None = 0
        damage, left_out = None, 0
        for edges, after in zip(runs, [*runs[1:], None], strict=True):
            frames = len(edges) - 1
            gap_bytes = after[0] - edges[-1] if after else self._size() - edges[-1] - _PADDING_BYTES
            broken = gap_bytes > 0 and not _TAG.match(read_at(self._file, edges[-1], 8))
            if number is None and in_place and stated_frames is not None and not after:
                number = stated_frames - frames
            if number is None and step:
                steps = (edges[0] - runs[0][0]) / step
                number = round(steps) if abs(steps - round(steps)) * step <= 1 else None
            if number is None:
                left_out += frames
                continue
            placed.append((number, edges[:-1] if broken else edges))  # the damage began in the last frame
            if broken and damage is None:
                damage = number + frames
            number = number + frames if none_lost or not broken else None
        seconds = self._per_frame / self.sample_rate
        problem = None if damage is None else damaged(damage * seconds, untimed=left_out > 0)
        return _Count(placed, problem, as_stated=in_place and stated_frames is not None)

    def _lost_start(self, start: int) -> Edges | None:
        """A run of no frames where the audio should have begun, if that is far before the first frame."""
        after_tag = id3_size(read_at(self._file, 0, 10))
        return [after_tag] if start - after_tag > _PADDING_BYTES else None

    def _stated(self, start: int) -> tuple[int, int] | None:
        """The number of frames and about where they end, by the Xing header before the first frame."""
        before = max(start - _LARGEST_FRAME_BYTES, 0)
        found = _XING_LENGTHS.search(read_at(self._file, before, start - before))
        if not found:
            return None
        frames, size = struct.unpack(">II", found[1])
        return frames, before + found.start() + size

    def _constant_bytes(self, runs: list[Edges]) -> float | None:
        """The mean size of a frame, if the bit rate is constant."""
        sizes = np.concatenate([np.diff(edges) for edges in runs])
        if not len(sizes) or np.ptp(sizes) > 1:
            return None
        per_kbit = self._per_frame * 125 / self.sample_rate
        return round(float(sizes.mean()) / per_kbit) * per_kbit if np.ptp(sizes) else float(sizes[0])

    def _runs_from(self, position: int | None) -> Iterator[Edges]:
        while position is not None:
            yield (edges := self._run_from(position, sys.maxsize))
            position = self._next_run(edges[-1])

    def _next_run(self, position: int) -> int | None:
        sizes = _frame_sizes(self.sample_rate)
        while len(chunk := read_at(self._file, position, _CHUNK_BYTES + 2)) > 2:
            for at in (sync.start() for sync in _SYNC.finditer(chunk, 0, len(chunk) - 1)):
                is_header = sizes[chunk[at + 1] << 8 | chunk[at + 2]]
                if is_header and len(self._run_from(position + at, _PROOF_FRAMES)) > _PROOF_FRAMES:
                    return position + at
            position += _CHUNK_BYTES
        return None

    def _run_from(self, position: int, most_frames: int) -> Edges:
        """The whole frames that follow each other from here."""
        sizes, edges = _frame_sizes(self.sample_rate), array("q", [position])
        while len(edges) <= most_frames:
            wanted = min((most_frames + 1 - len(edges)) * _LARGEST_FRAME_BYTES, _CHUNK_BYTES)
            chunk = read_at(self._file, position, wanted)
            at, length = 0, len(chunk)
            while at + 2 < length and chunk[at] == 0xFF:
                end = at + sizes[chunk[at + 1] << 8 | chunk[at + 2]]
                if not at < end <= length:
                    break
                edges.append(position + end)
                at = end
            if not at:
                break
            position += at
        return edges[: most_frames + 1] if len(edges) > most_frames else edges

    def _size(self) -> int:
        return os.fstat(self._file.fileno()).st_size
