"""The text that recorders embed, gathered from WAV chunks and FLAC comments without judging it."""

import math
import struct
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import BinaryIO

from woodnote.recordings.opening import read_at
from woodnote.recordings.riff import (
    MAX_CHUNKS,
    MAX_METADATA_BYTES,
    Riff,
    info_texts,
    is_riff,
    read_riff,
    text_of,
)

FLAC_COMMENTS = 4
FLAC_LAST_BLOCK = 0x80

_WAMD_NAMES = {
    2: "serial",
    5: "start",
    6: "position",
    15: "expansion",
    19: "sensitivity",
    20: "last position",
    21: "temperature",
}
_MAX_EXPANSION = 100


@dataclass(slots=True)
class Tags:
    comment: str = ""  # free text, where an AudioMoth describes its recording
    fields: dict[str, str] = field(default_factory=dict)  # GUANO or FLAC comments, keys in lower case
    wamd: dict[str, str] = field(default_factory=dict)
    bext_start: str = ""

    def time_expansion(self, header_rate_hz: int) -> float:
        """How many times slower than life the header's rate plays. Bat recorders may slow their audio."""
        factor = _number(self.fields.get("te") or self.wamd.get("expansion", ""))
        restored = _number(self.fields.get("samplerate", "")) == header_rate_hz
        return factor if 1 / _MAX_EXPANSION <= factor <= _MAX_EXPANSION and not restored else 1


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def read_tags(file: BinaryIO) -> Tags:
    head = read_at(file, 0, 12)
    if is_riff(head):
        return riff_tags(read_riff(file))
    start = id3_size(head)
    if read_at(file, start, 4) == b"fLaC":
        return flac_tags(file, start)
    # A copy in Ogg, MP3 or AIFF may keep an AudioMoth's comment, as plain text near its start.
    return Tags(comment=read_at(file, 0, 4096).decode("latin-1"))


def id3_size(head: bytes) -> int:
    """The length of the ID3 tag that some files begin with."""
    if not head.startswith(b"ID3"):
        return 0
    return 10 + sum((byte & 0x7F) << 7 * place for place, byte in enumerate(reversed(head[6:10])))


def riff_tags(riff: Riff) -> Tags:
    chunks = riff.chunks
    info = info_texts(chunks.get(b"list", b""))
    id3 = chunks.get(b"id3 ", b"").replace(b"\0", b"").decode("latin-1")
    bext = chunks.get(b"bext", b"")
    return Tags(
        comment="\n".join([info.get(b"ICMT", ""), info.get(b"IART", ""), id3]),
        fields=_fields(text_of(chunks.get(b"guan", b"")).splitlines(), ":"),
        wamd=_wamd(chunks.get(b"wamd", b"")),
        bext_start=f"{text_of(bext[320:330])} {text_of(bext[330:338])}",
    )


def flac_tags(file: BinaryIO, start: int) -> Tags:
    for kind, position, size in flac_blocks(file, start):
        if kind == FLAC_COMMENTS and size <= MAX_METADATA_BYTES:
            body = read_at(file, position, size)
            comments = [text_of(body[place]) for place in vorbis_comments(body)]
            return Tags(comment="\n".join(comments), fields=_fields(comments, "="))
    return Tags()


def flac_blocks(file: BinaryIO, start: int) -> Iterator[tuple[int, int, int]]:
    """The kind, position and size of each block of metadata in the FLAC stream that begins at `start`."""
    position = start + 4
    for _ in range(MAX_CHUNKS):
        if len(header := read_at(file, position, 4)) < 4:
            return
        size = int.from_bytes(header[1:], "big")
        yield header[0] & 0x7F, position + 4, size
        if header[0] & FLAC_LAST_BLOCK:
            return
        position += 4 + size


def _fields(lines: list[str], separator: str) -> dict[str, str]:
    pairs = (line.partition(separator) for line in lines)
    return {key.strip().lower(): value.strip() for key, _, value in pairs}


def vorbis_comments(body: bytes) -> Iterator[slice]:
    position = 8 + int.from_bytes(body[:4], "little")  # past the encoder's name and the count
    for _ in range(MAX_CHUNKS):
        if position + 4 > len(body):
            return
        end = position + 4 + int.from_bytes(body[position : position + 4], "little")
        yield slice(position + 4, end)
        position = end


def wamd_fields(body: bytes) -> Iterator[tuple[int, slice]]:
    """Each field's number and the place of its value, which follows a header of 6 bytes."""
    position = 0
    for _ in range(MAX_CHUNKS):
        if position + 6 > len(body):
            return
        number, size = struct.unpack_from("<HI", body, position)
        yield number, slice(position + 6, position + 6 + size)
        position += 6 + size


def _wamd(body: bytes) -> dict[str, str]:
    fields = {}
    for number, place in wamd_fields(body):
        if name := _WAMD_NAMES.get(number):
            value = body[place]
            binary = name == "expansion" and len(value) == 2 and not value.isdigit()
            fields[name] = str(int.from_bytes(value, "little")) if binary else text_of(value)
    return fields
