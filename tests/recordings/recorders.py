"""Files as recorders write them, generated."""

import struct

import av
import numpy as np

from woodnote.recordings.audio import open_audio
from woodnote.recordings.discovery import find_recordings
from woodnote.recordings.metadata import read_metadata

RATE_HZ = 16000


def noise(seconds, seed=0, rate_hz=RATE_HZ):
    return np.random.default_rng(seed).integers(-8000, 8000, round(seconds * rate_hz)).astype("<i2")


def tone(hz, seconds, rate_hz):
    return (0.5 * np.sin(2 * np.pi * hz * np.arange(round(seconds * rate_hz)) / rate_hz)).astype(np.float32)


def level_db(samples):
    return 10 * np.log10(np.mean(np.square(samples, dtype=np.float64)) + 1e-30)


def chunk(name, body, *, pad=True):
    return name + struct.pack("<I", len(body)) + body + b"\0" * (pad and len(body) % 2)


def wav(samples, *, rate_hz=RATE_HZ, before=b"", after=b"", declared=None):
    """A 16-bit mono WAV, with chunks `before` and `after` its audio, whose length may be `declared`."""
    audio = samples.tobytes()
    size = len(audio) if declared is None else declared
    head = b"WAVE" + chunk(b"fmt ", struct.pack("<HHIIHH", 1, 1, rate_hz, 2 * rate_hz, 2, 16)) + before
    total = min(len(head) + 8 + size + len(after), 2**32 - 1)
    return b"RIFF" + struct.pack("<I", total) + head + b"data" + struct.pack("<I", size) + audio + after


def audiomoth_info(comment, artist="AudioMoth 24E144055E080032"):
    """The chunk that makes an AudioMoth's header 488 bytes long."""
    fields = chunk(b"ICMT", comment.encode().ljust(384, b"\0")) + chunk(
        b"IART", artist.encode().ljust(32, b"\0")
    )
    return chunk(b"LIST", b"INFO" + fields)


def guano(*lines):
    return chunk(b"guan", "\n".join(["GUANO|Version:1.0", *lines]).encode(), pad=False)


def wamd(fields):
    return chunk(
        b"wamd", b"".join(struct.pack("<HI", key, len(value)) + value for key, value in fields.items())
    )


def gap_marker(blocks):
    marker = np.zeros(256, "<i2")
    marker[:32] = [1 if blocks >> bit & 1 else -1 for bit in range(32)]
    return marker


def write_with_ffmpeg(path, samples, rate_hz, codec, **container_options):
    with av.open(str(path), "w", container_options=container_options) as container:
        stream = container.add_stream(codec, rate=rate_hz, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = rate_hz, 0
        container.mux([*stream.encode(frame), *stream.encode(None)])


def read_all(path, rate_hz=None, **options):
    """A file's recorded samples, joined, and its stream."""
    with open_audio(path, **options) as stream:
        blocks = [block.samples for block in stream.blocks(rate_hz)]
    return np.concatenate([np.empty(0, np.float32), *blocks]), stream


def metadata_of(path, content=None):
    if content is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    (found,) = find_recordings([path])
    return read_metadata(found)
