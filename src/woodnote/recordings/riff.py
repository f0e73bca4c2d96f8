"""The layout of a WAV or RF64 file: where its samples and its metadata really are.

A recorder writes the lengths in the header last, so after a power cut they are zero, stale or too large.
Ordinary readers then return too little without an error. Here the header is checked against the file.
"""

import os
import re
import struct
from dataclasses import dataclass, field
from typing import BinaryIO

from woodnote.recordings.opening import read_at

MAX_CHUNKS = 1000
MAX_METADATA_BYTES = 1 << 20

_KEPT = frozenset({b"fmt ", b"ds64", b"guan", b"wamd", b"bext", b"list", b"id3 "})
_CHUNK_ID = re.compile(rb"[A-Za-z_][A-Za-z0-9_ ]{3}")
_TAG_AFTER_AUDIO = re.compile(rb"guan....GUANO|LIST....INFO|wamd....\x00\x00\x02\x00", re.DOTALL)
_LENGTH_UNKNOWN = 0xFFFFFFFF
_SLACK_BYTES = 256  # BAR-LT counts its header as audio, and some editors append a bare ID3 tag


@dataclass(slots=True)
class Riff:
    """`data_bytes` of audio lie at `data_start`; the header says `declared_bytes`.

    `bodies` has the start and size of every chunk but the audio, each of which follows a header of 8 bytes.
    """

    chunks: dict[bytes, bytes] = field(default_factory=dict)
    bodies: list[tuple[int, int]] = field(default_factory=list)
    data_start: int = 0
    data_bytes: int = 0
    declared_bytes: int = 0

    @property
    def cut_short(self) -> bool:
        return self.data_bytes < self.declared_bytes - _SLACK_BYTES

    @property
    def recovered(self) -> bool:
        return self.data_bytes > self.declared_bytes


def is_riff(head: bytes) -> bool:
    return head[:4] in (b"RIFF", b"RF64", b"BW64") and head[8:12] == b"WAVE"


def read_riff(file: BinaryIO) -> Riff:
    """Walk the chunks, in any order. Those kept are keyed on their id in lower case."""
    riff = Riff()
    file_size = file.seek(0, os.SEEK_END)
    position: int | None = 12
    room = MAX_METADATA_BYTES
    for _ in range(MAX_CHUNKS):
        if position is None or len(header := read_at(file, position, 8)) < 8:
            break
        name, size = struct.unpack("<4sI", header)
        name, start = name.lower(), position + 8
        if name == b"data" and not riff.data_start:
            position = _locate_audio(file, riff, start, size, file_size)
            continue
        riff.bodies.append((start, size))
        if name in _KEPT and size <= room:
            room -= size
            body = file.read(size)
            if name != b"list" or body.startswith(b"INFO"):
                riff.chunks.setdefault(name, body)
        position = _next_chunk(file, start + size, size, file_size)
    return riff


def _next_chunk(file: BinaryIO, end: int, size: int, file_size: int) -> int | None:
    """Where the chunk after the one that ends at `end` begins. Not every writer pads an odd size."""
    for position in (end + 1, end) if size % 2 else (end,):
        if position + 8 > file_size:
            continue
        name, length = struct.unpack("<4sI", read_at(file, position, 8).ljust(8))
        fits = position + 8 + length <= file_size
        if name == b"data" or name.lower() in _KEPT or (fits and _CHUNK_ID.fullmatch(name)):
            return position
    return None


def _locate_audio(file: BinaryIO, riff: Riff, start: int, size: int, file_size: int) -> int | None:
    """Fill in where the audio lies, and return where the next chunk begins."""
    present = file_size - start
    if size == _LENGTH_UNKNOWN:
        sizes = riff.chunks.get(b"ds64", b"")
        size = int.from_bytes(sizes[8:16], "little") if sizes else present
    riff.data_start, riff.declared_bytes, riff.data_bytes = start, size, min(size, present)
    following = _next_chunk(file, start + size, size, file_size)
    if following is not None or present - size <= _SLACK_BYTES:
        return following
    if read_at(file, start + size, 3) == b"ID3":
        return None
    # What follows the declared end is no chunk, so it is audio, up to any tag or unwritten space.
    tail_start = max(start + size, file_size - 4096)
    tag = _TAG_AFTER_AUDIO.search(read_at(file, tail_start, 4096))
    following = tail_start + tag.start() if tag else None
    riff.data_bytes = _end_of_written(file, start + size, following or file_size) - start
    return following


def _end_of_written(file: BinaryIO, start: int, end: int) -> int:
    """`end`, moved back over the zeros of space that was reserved and never written."""
    stop = end
    while stop > start:
        first = max(start, stop - (1 << 20))
        piece = read_at(file, first, stop - first)
        if piece != bytes(len(piece)):
            written = first + len(piece.rstrip(b"\0"))
            return end if end - written <= _SLACK_BYTES else written
        stop = first
    return start


def info_texts(body: bytes) -> dict[bytes, str]:
    """The fields of a `LIST/INFO` chunk, such as the comment `ICMT` and the artist `IART`."""
    texts = {}
    position = 4
    for _ in range(MAX_CHUNKS):
        if position + 8 > len(body):
            break
        name, size = struct.unpack_from("<4sI", body, position)
        end = position + 8 + size
        texts[name] = text_of(body[position + 8 : end])
        position = end + (size % 2 and body[end : end + 1] == b"\0")
    return texts


def text_of(value: bytes) -> str:
    """The text of a fixed-size field, which ends at its first NUL."""
    return value.partition(b"\0")[0].decode(errors="replace").strip()
