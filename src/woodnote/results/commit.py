"""Replacing several parts as one step, and keeping a second writer out.

New parts are written in full to a hidden folder, under names that no Parquet reader picks up, so a
full disk changes nothing. A marker then commits them and they are renamed into place. Whoever next
holds the lock completes a commit that has its marker, and discards one that has none.
"""

import errno
import io
import logging
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl
from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

from woodnote.errors import WoodnoteError
from woodnote.results.layout import part_path
from woodnote.storage import PARTIAL_SUFFIX, replace, replacing, writing

_log = logging.getLogger(__name__)

LOCK = ".lock"
# Where the file system has no locks, a run keeps renewing this file. It is free once it stands still so long.
LEASE = LOCK + PARTIAL_SUFFIX
LEASE_S = 15.0
_NO_LOCKS = {errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP, errno.ENOTSUP, errno.EINVAL, 524}  # 524: Cray's
_STAGING = ".staging"
_FILES = "files"
_MARKER = "committed"

Frames = dict[str, pl.DataFrame]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the folder's lock, which comes free by itself if this process dies."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = _acquire(folder)
        except Timeout as busy:
            raise WoodnoteError(
                f"Another Woodnote run is writing to {folder}, and holds the lock {busy.lock_file}. Wait for "
                "it to end, or stop it, and try again."
            ) from None
    try:
        _settle(folder)
        yield
    finally:
        lock.release()


def _acquire(folder: Path) -> BaseFileLock:
    lock: BaseFileLock = FileLock(folder / LOCK, blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except OSError as error:
        if error.errno not in _NO_LOCKS:
            raise
        if (folder / LEASE).exists():
            _log.info(f"Waiting up to {1.5 * LEASE_S:.0f} s to see whether another run is still writing.")
        lock = SoftFileLease(folder / LEASE, lease_duration=LEASE_S)
        lock.acquire(timeout=1.5 * LEASE_S)
    return lock


def commit(
    folder: Path, parts: Iterable[tuple[int, Frames]], files: Mapping[str, bytes] | None = None
) -> None:
    """Put these frames in place of the parts' tables, and `files` in the folder. It needs the lock."""
    staging = folder / _STAGING
    _settle(folder)
    try:
        for part, frames in parts:
            for table, frame in frames.items():
                # Encoded in memory, so that a full disk raises a plain OSError.
                encoded = io.BytesIO()
                frame.write_parquet(encoded, compression="zstd", compression_level=1)
                with replacing(staging / f"{part}.{table}") as partial:
                    partial.write_bytes(encoded.getbuffer())
        for name, content in (files or {}).items():
            with replacing(staging / _FILES / name) as partial:
                partial.write_bytes(content)
        with replacing(staging / _MARKER) as partial:
            partial.touch()
    finally:
        _settle(folder)


def complete_interrupted(folder: Path) -> None:
    """For readers: complete the commit of a run that was killed. A live run completes its own."""
    if (folder / _STAGING / _MARKER).exists():
        with suppress(WoodnoteError), locked(folder):
            pass


def _settle(folder: Path) -> None:
    staging = folder / _STAGING
    if (staging / _MARKER).exists():
        staged = [(int(path.stem), path.suffix[1:]) for path in staging.glob("[0-9]*.*")]
        # Rows leave old parts before they enter the newest, and a file is listed only once its rows are in.
        for part, table in sorted(staged, key=lambda entry: (entry[0], entry[1] == "files")):
            target = part_path(folder, table, part)
            with writing(target):
                target.parent.mkdir(exist_ok=True)
                replace(staging / f"{part}.{table}", target)
        for path in sorted((staging / _FILES).glob("[!.]*")):
            with writing(folder / path.name):
                replace(path, folder / path.name)
    if staging.exists():
        with writing(staging):
            shutil.rmtree(staging)
