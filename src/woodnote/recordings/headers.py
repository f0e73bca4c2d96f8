"""What a shared copy keeps of the bytes around its samples: the metadata, but no other audio.

Text is blanked where it stands, so that no length or offset changes.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from woodnote.recordings.notation import without_positions
from woodnote.recordings.opening import read_at
from woodnote.recordings.riff import MAX_METADATA_BYTES, Riff
from woodnote.recordings.tags import FLAC_COMMENTS, flac_blocks, id3_size, vorbis_comments, wamd_fields

# Data of an unknown kind may be audio, so no more is kept than this much of the file's own would fill.
UNKNOWN_S = 0.25

_FORMAT_CHUNKS = {b"fmt ", b"ds64", b"fact", b"peak", b"cue "}
_TEXT_CHUNKS = {b"guan", b"list", b"bext"}
_OTHER_METADATA = {b"id3 ", b"ixml", b"axml", b"_pmx"}
_WAMD_VOICE_NOTE, _WAMD_PADDING = 13, b"\xff\xff"
_WAMD_POSITIONS = {6, 7, 16, 17, 20}  # 16 and 17 are the recorder's program and state
_FLAC_STREAM_INFO, _FLAC_PADDING, _FLAC_SEEK_TABLE, _FLAC_CUES, _FLAC_PICTURE = 0, 1, 3, 5, 6
_GUANO_LOCATION = re.compile(r"(?im)^ *Loc [^\n]*")
_NAMED_POSITION = re.compile(
    r"""(?ix) ( (?: location | position | latitude | longitude | gps\w{0,12} | \b(?:lat|lon|long|lng) )
    ["']? \ ? [:=] \ {0,3} ["']? ) ( [\[(]? [-+NSEW]? \d (?: [-+\d.,°\ ]{0,60} \d )? [\])]? )"""
)


@dataclass
class Keeper:
    """Decides for one file. `room` is the bytes of unknown data that may still be kept."""

    file: BinaryIO
    room: int
    keep_position: bool

    def around_wav(self, riff: Riff) -> Iterator[tuple[int, bytes]]:
        """The bytes to keep and their positions. What is left out is to be zero."""
        yield 0, read_at(self.file, 0, 12)
        yield riff.data_start - 8, read_at(self.file, riff.data_start - 8, 8)
        for start, size in riff.bodies:
            header = read_at(self.file, start - 8, 8)
            body = self._chunk(header[:4].lower(), start, size)
            yield start - 8, b"JUNK" + header[4:] if body is None else header + body
        end = max(start + size for start, size in [*riff.bodies, (riff.data_start, riff.data_bytes)])
        tag = self.leading_tag(end)
        rest = self.file.seek(0, os.SEEK_END) - end - len(tag)
        yield end, tag + (self._unknown(end + len(tag), max(rest, 0)) or b"")

    def leading_tag(self, position: int) -> bytes:
        """The ID3 tag that begins here, if there is one."""
        return self._metadata(position, id3_size(read_at(self.file, position, 10))) or b""

    def flac_blocks(self, start: int) -> Iterator[tuple[int, bytes]]:
        """The kind and body of each block that is still true once the samples are encoded again."""
        for kind, position, size in flac_blocks(self.file, start):
            if kind == FLAC_COMMENTS:
                body: bytes | None = self._comments(read_at(self.file, position, size))
            elif kind in (_FLAC_CUES, _FLAC_PICTURE):
                body = self._metadata(position, size)
            elif kind in (_FLAC_STREAM_INFO, _FLAC_PADDING, _FLAC_SEEK_TABLE):
                body = None
            else:
                body = self._unknown(position, size)
            if body is not None:
                yield kind, body

    def text(self, text: str) -> str:
        if self.keep_position:
            return text
        text = without_positions(_GUANO_LOCATION.sub(_blank, text), _blank)
        return _NAMED_POSITION.sub(lambda found: found[1] + "0".ljust(len(found[2])), text)

    def _chunk(self, name: bytes, start: int, size: int) -> bytes | None:
        if size > MAX_METADATA_BYTES:
            return None
        if name in _FORMAT_CHUNKS:
            return read_at(self.file, start, size)
        if name in _TEXT_CHUNKS:
            return self._text_bytes(read_at(self.file, start, size))
        if name == b"wamd":
            return self._wamd(read_at(self.file, start, size))
        return (self._metadata if name in _OTHER_METADATA else self._unknown)(start, size)

    def _metadata(self, start: int, size: int) -> bytes | None:
        """Of a kind in which a position could not be found."""
        return read_at(self.file, start, size) if self.keep_position else None

    def _unknown(self, start: int, size: int) -> bytes | None:
        if size > self.room:
            return None
        self.room -= size
        return self._metadata(start, size)

    def _text_bytes(self, text: bytes) -> bytes:
        return self.text(text.decode("latin-1")).encode("latin-1")

    def _comments(self, body: bytes) -> bytes:
        kept = bytearray(body)
        for place in vorbis_comments(body):
            kept[place] = self._text_bytes(body[place])
        return bytes(kept)

    def _wamd(self, body: bytes) -> bytes:
        kept = bytearray(body)
        for number, place in wamd_fields(body):
            if number == _WAMD_VOICE_NOTE or (number in _WAMD_POSITIONS and not self.keep_position):
                kept[place.start - 6 : place.start - 4] = _WAMD_PADDING
                kept[place] = bytes(len(body[place]))
            else:
                kept[place] = self._text_bytes(body[place])
        return bytes(kept)


def _blank(found: re.Match[str]) -> str:
    return " " * len(found[0])
