"""Choosing a file's decoder by its content, and naming the cause where there is none."""

import os
import re
import struct
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import numpy as np

from woodnote.errors import RecordingError
from woodnote.recordings.decoders.base import Decoder, DecodingError
from woodnote.recordings.decoders.compressed import open_compressed
from woodnote.recordings.decoders.triggered import Timeline, TriggeredDecoder, read_timeline
from woodnote.recordings.decoders.wav import WavDecoder
from woodnote.recordings.opening import read_at, version_of
from woodnote.recordings.riff import is_riff, read_riff
from woodnote.recordings.tags import Tags, flac_tags, id3_size, riff_tags

RATE_RANGE_HZ = (1000, 2_000_000)
MAX_CHANNELS = 64
NO_AUDIO = "The file holds a header but no audio, as when a recorder stops just after opening it."

_EMPTY = "The file is empty (0 bytes), as when a recorder's battery or card fails. Nothing was recorded."
_SIGNATURES = (b"fLaC", b"OggS", b"FORM", b"RIFX", b"riff", b"caff", b".snd")
_MP3_AAC_OR_WMA = re.compile(rb"\xff[\xfa\xfb\xf2\xf3\xe2\xe3]|....ftyp|\x30\x26\xb2\x75", re.DOTALL)
_FFMPEG_SUFFIXES = (".m4a", ".aac", ".wma", ".mp3")
_CONVERT = "convert it to WAV with Audacity or with `ffmpeg -i FILE new.wav`"
_TRIGGERED_NAME = re.compile(r"\d{8}_\d{6}T(?![A-Za-z0-9])")
_STUB_BYTES = 512
_PLACEHOLDER_BYTES = 44  # the length that a BAR-LT writes before it records

# Finding the gaps reads the whole file, which listening to one window after another should not repeat.
_last_timeline: dict[object, Timeline] = {}


class UndecodedError(RecordingError):
    """A file without audio to analyse, whose length is known all the same."""

    def __init__(
        self, cause: str, duration_s: float = 0.0, sample_rate: int | None = None, channels: int | None = None
    ) -> None:
        super().__init__(cause)
        self.duration_s, self.sample_rate, self.channels = duration_s, sample_rate, channels


def choose_decoder(path: Path, file: BinaryIO) -> Decoder:
    """The decoder for the open `file`. Raises RecordingError with the cause and what to do."""
    head = read_at(file, 0, 4096)
    if not head:
        raise UndecodedError(_EMPTY)
    if head.startswith(b"WAac") or path.suffix.lower() == ".w4v":
        raise _needs_kaleidoscope(head)
    try:
        decoder, tags = _wav(path, file) if is_riff(head) else _other(path, file, head)
        with ExitStack() as on_failure:
            on_failure.callback(decoder.close)
            decoder = _in_real_time(decoder, path, file, tags)
            on_failure.pop_all()
        return decoder
    except DecodingError as error:
        if file.seek(0, os.SEEK_END) < _STUB_BYTES and path.suffix.lower() not in _FFMPEG_SUFFIXES:
            raise RecordingError(NO_AUDIO) from error
        raise RecordingError(
            f"The audio cannot be decoded ({error}). If it plays elsewhere, {_CONVERT}."
        ) from error


def _needs_kaleidoscope(head: bytes) -> RecordingError:
    cause = (
        "This is Wildlife Acoustics' own compression (WAC or W4V). Convert it to WAV with their free "
        "Kaleidoscope Lite, which keeps the name and time."
    )
    signature, channels, rate_hz, frames = struct.unpack_from("<4sxB6xII", head.ljust(20, b"\0"))
    if signature == b"WAac" and rate_hz:
        return UndecodedError(cause, frames / rate_hz, rate_hz, channels)
    return RecordingError(cause)


def _wav(path: Path, file: BinaryIO) -> tuple[Decoder, Tags]:
    riff = read_riff(file)
    if riff.data_start and riff.data_bytes <= _PLACEHOLDER_BYTES:
        raise RecordingError(NO_AUDIO)
    decoder = WavDecoder.open(file, riff) or open_compressed(path, file)
    return decoder, riff_tags(riff)


def _other(path: Path, file: BinaryIO, head: bytes) -> tuple[Decoder, Tags]:
    if start := id3_size(head):
        head = read_at(file, start, 4096) or head
    if head.startswith(_SIGNATURES):
        tags = flac_tags(file, start) if head.startswith(b"fLaC") else Tags()
        return open_compressed(path, file), tags
    # libsndfile would guess the length of some MP3s and stop there, and it prints notes on the terminal.
    if _MP3_AAC_OR_WMA.match(head) or path.suffix.lower() in _FFMPEG_SUFFIXES:
        from woodnote.recordings.decoders.mp3 import Mp3Decoder  # FFmpeg is slow to load

        return Mp3Decoder(file, states_length=bool(re.search(rb"Xing|Info|ftyp", head[:48]))), Tags()
    raise RecordingError(_why_no_header(file))


def _in_real_time(decoder: Decoder, path: Path, file: BinaryIO, tags: Tags) -> Decoder:
    """Undo what some recorders do to time: slowing it down, and cutting out quiet stretches."""
    if isinstance(decoder, WavDecoder):
        decoder.time_expansion = tags.time_expansion(decoder.sample_rate)
        decoder.sample_rate = round(decoder.sample_rate * decoder.time_expansion)
    lowest, highest = RATE_RANGE_HZ
    if not lowest <= decoder.sample_rate <= highest or decoder.channels > MAX_CHANNELS:
        raise RecordingError(
            f"The header gives {decoder.sample_rate} Hz and {decoder.channels} channels; Woodnote reads "
            f"{lowest} to {highest} Hz and up to {MAX_CHANNELS} channels. If it plays elsewhere, {_CONVERT}."
        )
    said_triggered = "AudioMoth" in tags.comment and re.search("threshold|trigger", tags.comment)
    named_triggered = _TRIGGERED_NAME.search(f"{path.name} {tags.fields.get('original filename', '')}")
    if decoder.channels > 1 or not (said_triggered or named_triggered):
        return decoder
    version = version_of(file)
    timeline = _last_timeline.get(version) or read_timeline(decoder)
    _last_timeline.clear()
    _last_timeline[version] = timeline
    return TriggeredDecoder(decoder, timeline)


def _why_no_header(file: BinaryIO) -> str:
    size = file.seek(0, os.SEEK_END)
    if size < _STUB_BYTES:
        return f"The file is a stub of {size} bytes with no audio."
    sample = b"".join(read_at(file, size * part // 8, 2048) for part in range(8))
    counts = np.bincount(np.frombuffer(sample, np.uint8), minlength=256)
    if counts[0] == len(sample):
        return "The file holds only zero bytes: the recorder reserved it and never wrote to it."
    if counts.max() < 4 * counts.mean():
        return "The file has no audio header and holds random bytes, as from a failing card. Test the card."
    return (
        "The file has no audio header, as when a recorder loses power before closing it, so its sample rate "
        "is unknown. If it should hold audio, try Audacity's File > Import > Raw Data."
    )
