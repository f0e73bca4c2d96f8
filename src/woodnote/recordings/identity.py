"""An id for a recording that survives moving its folder."""

import hashlib
import io
import os
from datetime import datetime
from pathlib import Path

from woodnote.recordings.opening import open_bytes, read_at

_SAMPLES = 16
_SAMPLE_BYTES = 1024
_READ_WHOLE_BYTES = 2**21


def recording_id(path: Path, start_clock: datetime | None) -> str:
    """A hash of the file's size, of bytes from along its length, and of its start on the recorder's clock.

    Copies share an id; equal bytes stamped with different times do not. A file that cannot be read gets an
    id from its path.
    """
    digest = hashlib.sha256(str(start_clock).encode())
    try:
        with open_bytes(path) as file:
            size = file.seek(0, os.SEEK_END)
            digest.update(str(size).encode())
            # One read of a small file is quicker than many seeks, and leaves it cached for the decoder.
            source = io.BytesIO(read_at(file, 0, size)) if size <= _READ_WHOLE_BYTES else file
            last = max(size - _SAMPLE_BYTES, 0)
            for sample in range(_SAMPLES):
                digest.update(read_at(source, last * sample // (_SAMPLES - 1), _SAMPLE_BYTES))
    except OSError:
        digest.update(os.fsencode(path))
    return digest.hexdigest()[:24]
