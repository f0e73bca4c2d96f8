"""Writing files so that a crash leaves the old content or the new, never a part."""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from woodnote.errors import WoodnoteError

PARTIAL_SUFFIX = ".partial"
# Windows refuses to replace a file while a reader or a virus scanner holds it, mostly for a moment.
_REPLACE_WAITS_S = (0.05, 0.2, 0.5, 1.0)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failure to write `path` into advice."""
    try:
        yield
    except OSError as error:
        raise WoodnoteError(
            f"Cannot write {path}: {error.strerror or error}. Check that the drive has room, that you may "
            "write there and that no other program has the file open, then try again."
        ) from error


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its place once written and on disk."""
    partial = path.parent / f".{uuid.uuid4().hex}{PARTIAL_SUFFIX}"
    try:
        with writing(path):
            path.parent.mkdir(parents=True, exist_ok=True)
            yield partial
            with partial.open("r+b") as written:
                os.fsync(written.fileno())
            replace(partial, path)
    finally:
        with suppress(OSError):
            partial.unlink()


def replace(partial: Path, path: Path) -> None:
    for wait_s in _REPLACE_WAITS_S:
        with suppress(PermissionError):
            partial.replace(path)
            return
        time.sleep(wait_s)
    partial.replace(path)


def relative_path(path: Path, folder: Path) -> str:
    """The way from `folder` to `path`, which stays true when both move together."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()
    except ValueError:  # they are on different Windows drives
        return path.as_posix()
