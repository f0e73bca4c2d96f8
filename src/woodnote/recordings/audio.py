"""Streaming a recording's samples: one channel, at any rate, placed in elapsed time."""

import math
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soxr
from numpy.typing import ArrayLike, NDArray

from woodnote.errors import RecordingError
from woodnote.recordings.channels import choose_channel
from woodnote.recordings.decoders.base import NOT_AUDIO, Decoder, DecodingError, Samples
from woodnote.recordings.decoders.choice import NO_AUDIO, choose_decoder
from woodnote.recordings.decoders.triggered import TriggeredDecoder, first_marker
from woodnote.recordings.opening import open_bytes
from woodnote.recordings.silences import Spans, in_frames, outside, silenced_spans

_CLIPPED = 0.99  # full scale is 127/128 in an 8-bit file
_NO_CEILING = 2.0  # lossy decoders overshoot a clipped peak by less; only float recorders get here
FOR_EVER_S = 2.0**40
_CLIP_MARGIN_S = 0.05  # longer than the resampler's filter


class Block(NamedTuple):
    """Mono samples from the elapsed sample index `start`. A jump between blocks is an unrecorded gap."""

    start: int
    samples: Samples


class Checksum:
    """Of every `STEP`th sample of one channel. It has no `value` while they are all zero."""

    STEP = 61

    def __init__(self) -> None:
        self._crc = 0
        self.value: int | None = None

    def add(self, sampled: Samples) -> None:
        if len(sampled):
            sampled = _repaired(sampled)[0]
            self._crc = zlib.crc32(sampled.tobytes(), self._crc)
            if self.value is not None or sampled.any():
                self.value = self._crc


class AudioStream:
    """An open recording. Its totals are filled in as `blocks` is read.

    `duration_s` is elapsed time and `recorded_s` leaves out gaps. `problem` is set when the file is damaged.
    What `redact` silenced is a gap too, of `silenced_s` in all.
    `checksum` is the same for the same samples in any lossless format, and None for digital silence.
    """

    def __init__(self, decoder: Decoder, channel: int | None, silenced: Spans | None = None) -> None:
        self._decoder, self._asked_channel = decoder, channel
        self._silenced = in_frames(silenced or [], decoder.sample_rate)
        self.sample_rate, self.channels = decoder.sample_rate, decoder.channels
        self.time_expansion = decoder.time_expansion
        self.triggered = isinstance(decoder, TriggeredDecoder)
        self.duration_s = self.recorded_s = self.silenced_s = self.clipped_share = 0.0
        self.problem: str | None = None
        self.checksum: int | None = None

    @cached_property
    def channel(self) -> int:
        """The channel that is read, counted from 1."""
        return choose_channel(self._decoder, self._asked_channel)

    def blocks(self, rate_hz: int | None = None) -> Iterator[Block]:
        """The whole recording at `rate_hz`, or at its own rate."""
        return resampled(self._own_blocks(), self.sample_rate, rate_hz or self.sample_rate)

    def clip(self, start_s: float, end_s: float, *, rate_hz: int) -> Samples:
        """The samples between two elapsed times, with zeros for gaps. It is shorter where the file ends."""
        own_hz = self.sample_rate
        first, last = max(round(start_s * rate_hz), 0), round(end_s * rate_hz)
        # Starting on an instant that both rates sample gives the samples that `blocks` gives.
        step = own_hz // math.gcd(own_hz, rate_hz)
        start = max(int((start_s - _CLIP_MARGIN_S) * own_hz) // step * step, 0)
        stop = math.ceil((end_s + _CLIP_MARGIN_S) * own_hz)
        pieces = (Block(at, _repaired(samples)[0]) for at, samples in self._mono(start, stop))
        blocks = list(resampled(pieces, own_hz, rate_hz))
        end = blocks[-1].start + len(blocks[-1].samples) if blocks else 0
        if self.triggered:
            end = round((self._decoder.claimed_frames or 0) * rate_hz / own_hz)
        clip = np.zeros(max(min(last, end) - first, 0), np.float32)
        for at, samples in blocks:
            source, target = samples[max(first - at, 0) :], clip[max(at - first, 0) :]
            target[: len(source)] = source[: len(target)]
        return clip

    def _mono(self, start: int, stop: int | None) -> Iterator[Block]:
        column = self.channel - 1
        try:
            for first, frames in self._decoder.read(start, stop):
                start = first + len(frames)
                yield Block(first, np.ascontiguousarray(frames[:, column]))
        except DecodingError as error:
            self.problem = f"Decoding failed at {start / self.sample_rate:.1f} s ({error})."

    def _until_a_marker(self, blocks: Iterator[Block]) -> Iterator[Block]:
        """A triggered file that has lost both its header and its name shows itself only by a gap's marker."""
        for first, samples in blocks:
            if self.triggered or self.channels > 1 or (at := first_marker(samples)) is None:
                yield Block(first, samples)
                continue
            self.problem = (
                f"An AudioMoth's trigger left a gap at {(first + at) / self.sample_rate:.1f} s, and what "
                "follows is left out. To have it all at its true times, put back the T after the time in its "
                "name, as in 20240903_202615T.WAV."
            )
            if at:
                yield Block(first, samples[:at])
            return

    def _own_blocks(self) -> Iterator[Block]:
        decoded = recorded = clipped = invalid = 0
        checksum = Checksum()
        for first, raw in self._until_a_marker(self._mono(0, None)):
            samples, peak, replaced = _repaired(raw)
            invalid += replaced
            if _CLIPPED <= peak < _NO_CEILING:
                clipped += int(np.count_nonzero(np.abs(samples) >= _CLIPPED))
            checksum.add(samples[-first % Checksum.STEP :: Checksum.STEP])
            decoded += len(samples)
            self.duration_s = (first + len(samples)) / self.sample_rate
            for start, stop in outside(self._silenced, first, first + len(samples)):
                recorded += stop - start
                self.recorded_s, self.clipped_share = recorded / self.sample_rate, clipped / recorded
                yield Block(start, samples[start - first : stop - first])
        self.checksum = checksum.value
        self.silenced_s = (decoded - recorded) / self.sample_rate
        problems = [self._decoder.problem, self.problem]
        if invalid:
            problems.append(f"{invalid:,} samples are not valid numbers and were read as zero.")
        self.problem = " ".join(filter(None, problems)) or None
        if self.triggered:
            self.duration_s = (self._decoder.claimed_frames or 0) / self.sample_rate
        elif not decoded:
            raise RecordingError(f"No audio could be read. {self.problem}" if self.problem else NO_AUDIO)


def _repaired(samples: Samples) -> tuple[Samples, float, int]:
    """The samples with zeros for those that are not audio, their peak, and how many were replaced."""
    peak = max(float(samples.max()), -float(samples.min()))
    if peak <= NOT_AUDIO:  # false for NaN too
        return samples, peak, 0
    valid = np.abs(samples) <= NOT_AUDIO
    samples = np.where(valid, samples, np.float32(0))
    return samples, float(np.abs(samples).max()), len(samples) - int(np.count_nonzero(valid))


def resampled(blocks: Iterable[Block], from_hz: int, to_hz: int) -> Iterator[Block]:
    """`blocks` at another rate. Each recorded stretch is resampled on its own, so none leaks over a gap."""
    if from_hz == to_hz:
        yield from blocks
        return
    resampler, expected, position = None, None, 0
    nothing = np.empty(0, np.float32)
    for start, samples in blocks:
        if resampler is None or start != expected:
            if resampler is not None and len(tail := resampler.resample_chunk(nothing, last=True)):
                yield Block(position, tail)
            # HQ is flat to 11 kHz at 24 kHz and, being SIMD throughout, no slower than the lower grades.
            resampler = soxr.ResampleStream(from_hz, to_hz, 1, quality="HQ")
            position = round(start * to_hz / from_hz)
        expected = start + len(samples)
        if len(converted := resampler.resample_chunk(samples)):
            yield Block(position, converted)
            position += len(converted)
    if resampler is not None and len(tail := resampler.resample_chunk(nothing, last=True)):
        yield Block(position, tail)


@contextmanager
def open_decoder(path: Path) -> Iterator[Decoder]:
    with ExitStack() as stack:
        try:
            file = stack.enter_context(open_bytes(path))
            yield stack.enter_context(closing(choose_decoder(path, file)))
        except OSError as error:
            raise RecordingError(
                f"The file cannot be read: {error.strerror or error}. Check that its drive is connected and "
                "that you may read it, then try again."
            ) from error


@contextmanager
def open_audio(path: Path, *, channel: int | None = None) -> Iterator[AudioStream]:
    """Open a recording. A RecordingError gives the cause and what to do; the caller knows the file's name."""
    with open_decoder(path) as decoder:
        yield AudioStream(decoder, channel, silenced_spans(path))


def read_clip(
    path: Path, start_s: float, end_s: float, *, rate_hz: int, channel: int | None = None
) -> Samples:
    """Seek to part of a recording. See `AudioStream.clip`."""
    with open_audio(path, channel=channel) as stream:
        return stream.clip(start_s, end_s, rate_hz=rate_hz)


def claimed_duration_s(path: Path) -> float | None:
    """The elapsed time by the file's own account, or None where it gives none or cannot be read."""
    try:
        with open_decoder(path) as decoder:
            return None if decoder.claimed_frames is None else decoder.claimed_frames / decoder.sample_rate
    except RecordingError:
        return None


def stored_times_s(path: Path, elapsed_s: ArrayLike) -> NDArray[np.float64]:
    """Where elapsed times lie in the file as Raven or Audacity shows it: without gaps, and still slowed."""
    stored, elapsed = _time_map_s(path)
    return np.interp(np.asarray(elapsed_s, np.float64), elapsed, stored)


def elapsed_times_s(path: Path, stored_s: ArrayLike) -> NDArray[np.float64]:
    """The inverse of `stored_times_s`."""
    stored, elapsed = _time_map_s(path)
    return np.interp(np.asarray(stored_s, np.float64), stored, elapsed)


def _time_map_s(path: Path) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Stored and elapsed times, between which the two run evenly."""
    with open_decoder(path) as decoder:
        if not isinstance(decoder, TriggeredDecoder):
            ends = np.array([0, FOR_EVER_S])
            return ends * decoder.time_expansion, ends
        stored, elapsed = decoder.timeline.edges() / decoder.sample_rate
        return stored, elapsed
