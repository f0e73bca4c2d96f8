"""Every exported file is written here, so that none takes the place of somebody's own work.

The results folder keeps a checksum of each file that was exported from it. A file is Woodnote's for as long
as it has such a checksum. One that was never recorded is judged by its form.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from woodnote.errors import WoodnoteError
from woodnote.results.layout import write_json
from woodnote.storage import replacing, writing

RECORD = "exports.json"

# Whether a file has the exact form of an export, with nothing added.
Recognise = Callable[[Path], bool]


class Guard:
    """Use it in a `with` block, at whose end the checksums are saved."""

    def __init__(self, results_folder: Path) -> None:
        self._folder = results_folder
        self._recorded = _read_record(results_folder / RECORD)
        self._written: dict[str, str] = {}
        # Two analyses side by side may take turns at one file.
        neighbours = map(_read_record, results_folder.parent.glob(f"*/{RECORD}"))
        self._checksums = {each for record in (self._recorded, *neighbours) for each in record.values()}

    def __enter__(self) -> "Guard":
        return self

    def __exit__(self, *_: object) -> None:
        if self._written:
            # Results on a read-only drive can still be exported.
            with suppress(WoodnoteError):
                write_json(self._folder / RECORD, _read_record(self._folder / RECORD) | self._written)

    def is_recorded(self, path: Path) -> bool:
        return self._key(path) in self._recorded

    def check(self, path: Path, recognise: Recognise | None = None) -> None:
        """Raise unless `path` is free, empty, or an export that nobody has changed."""
        with writing(path):
            if not path.exists() or (path.is_file() and self._is_ours(path, recognise)):
                return
        why = (
            "was changed after it was exported"
            if self.is_recorded(path)
            else "holds something that Woodnote did not write"
        )
        raise WoodnoteError(
            f"{path} {why}, so Woodnote will not replace it. Give `to=` another place, or move it away first."
        )

    @contextmanager
    def replacing(self, path: Path, recognise: Recognise | None = None) -> Iterator[Path]:
        """Yield a temporary path, which takes the place of `path` if `check` allows it."""
        with replacing(path) as partial:
            yield partial
            checksum = _checksum(partial)
            self._checksums.add(checksum)  # replacing a file by the same bytes loses nothing
            self.check(path, recognise)
        self._written[self._key(path)] = checksum

    def _is_ours(self, path: Path, recognise: Recognise | None) -> bool:
        if not path.stat().st_size or _checksum(path) in self._checksums:
            return True
        return recognise is not None and not self.is_recorded(path) and recognise(path)

    def _key(self, path: Path) -> str:
        """Relative, so that the record stays true when a project's folder moves."""
        try:
            return Path(os.path.relpath(path.resolve(), self._folder)).as_posix()
        except ValueError:  # on another Windows drive
            return path.resolve().as_posix()


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _read_record(path: Path) -> dict[str, str]:
    try:
        return {name: str(checksum) for name, checksum in json.loads(path.read_bytes()).items()}
    except (OSError, ValueError, AttributeError):
        return {}
