"""The text that recorders embed, gathered from WAV chunks and FLAC comments without judging it."""

import math
import os
import struct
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

_WAMD_NAMES = {
    2: "serial",
    5: "start",
    6: "position",
    15: "expansion",
    19: "sensitivity",
    20: "last position",
    21: "temperature",
}
_FLAC_COMMENTS = 4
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
    file.seek(start + 4)
    for _ in range(MAX_CHUNKS):
        if len(header := file.read(4)) < 4:
            break
        size = int.from_bytes(header[1:], "big")
        if header[0] & 0x7F == _FLAC_COMMENTS and size <= MAX_METADATA_BYTES:
            comments = _vorbis_comments(file.read(size))
            return Tags(comment="\n".join(comments), fields=_fields(comments, "="))
        if header[0] & 0x80:  # the last block before the audio
            break
        file.seek(size, os.SEEK_CUR)
    return Tags()


def _fields(lines: list[str], separator: str) -> dict[str, str]:
    pairs = (line.partition(separator) for line in lines)
    return {key.strip().lower(): value.strip() for key, _, value in pairs}


def _vorbis_comments(body: bytes) -> list[str]:
    comments: list[str] = []
    position = 8 + int.from_bytes(body[:4], "little")  # past the encoder's name and the count
    while position + 4 <= len(body) and len(comments) < MAX_CHUNKS:
        end = position + 4 + int.from_bytes(body[position : position + 4], "little")
        comments.append(text_of(body[position + 4 : end]))
        position = end
    return comments


def _wamd(body: bytes) -> dict[str, str]:
    fields = {}
    position = 0
    for _ in range(MAX_CHUNKS):
        if position + 6 > len(body):
            break
        number, size = struct.unpack_from("<HI", body, position)
        value = body[position + 6 : position + 6 + size]
        if name := _WAMD_NAMES.get(number):
            binary = name == "expansion" and size == 2 and not value.isdigit()
            fields[name] = str(int.from_bytes(value, "little")) if binary else text_of(value)
        position += 6 + size
    return fields
