"""Finding the recordings below the folders that the user names."""

import os
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from woodnote.errors import WoodnoteError

# Formats that need converting are found too, so that each gets a row that says how.
AUDIO_SUFFIXES = frozenset(
    {".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff"}
    | {".aifc", ".caf", ".m4a", ".aac", ".wma", ".wac", ".w4v"}
)
_SYSTEM_FOLDERS = frozenset({"__macosx", "$recycle.bin", "system volume information", "@eadir", "lost+found"})
_ESCAPED_BYTE = re.compile(rb"\\x([89a-f][0-9a-f])")


@dataclass(frozen=True, slots=True)
class FoundFile:
    """A recording: `file` is its path below the input folder `root`, with forward slashes."""

    root: Path
    file: str
    size_bytes: int
    modified_ns: int
    # When the system last changed it. Unlike the file time, no copying program sets this back.
    changed_ns: int = 0

    @property
    def input_folder(self) -> str:
        """`root` as text that any table can hold."""
        return storable(str(self.root))

    @property
    def path(self) -> Path:
        return locate(self.root, self.file)


def storable(name: str) -> str:
    r"""`name` as valid Unicode: a byte that the file system could not decode is written like `\xe9`."""
    try:
        name.encode()
    except UnicodeEncodeError:
        return os.fsencode(name).decode(errors="backslashreplace")
    return name


def locate(input_folder: str | Path, file: str) -> Path:
    """The path of a recording from its stored names, undoing `storable`."""
    path = Path(input_folder, file)
    if "\\x" not in f"{input_folder}/{file}" or os.path.lexists(path):
        return path
    raw = _ESCAPED_BYTE.sub(lambda byte: bytes([int(byte[1], 16)]), os.fsencode(f"{input_folder}/{file}"))
    try:
        return Path(os.fsdecode(raw))
    except UnicodeDecodeError:  # a Windows folder that merely begins with x
        return path


def find_recordings(
    inputs: Iterable[str | Path], *, suffixes: Collection[str] = AUDIO_SUFFIXES
) -> list[FoundFile]:
    """Every recording in `inputs`, which are folders or files, once each and sorted.

    Where inputs overlap, a file belongs to the outermost. A folder that cannot be listed is returned as if
    it were a recording, so that it is reported and not passed over. Other `suffixes`, in lower case, find
    other kinds of file by the same rules.
    """
    folders: set[Path] = set()
    files: set[Path] = set()
    for given in map(Path, inputs):
        if os.path.isdir(given):  # noqa: PTH112 (pathlib raises where access is denied)
            folders.add(given.resolve())
        elif os.path.isfile(given):  # noqa: PTH113
            files.add(given.parent.resolve() / given.name)
        else:
            raise WoodnoteError(
                f"There is no folder or file {storable(str(given))}. Check the spelling, and that its drive "
                "is connected."
            )
    found = list(_walk(sorted(folders), suffixes))
    if files:
        files -= {recording.path for recording in found}
        found += [_found(path.parent, path.name, path) for path in files]
    return sorted(found, key=lambda recording: (str(recording.root), recording.file))


def _walk(roots: list[Path], suffixes: Collection[str]) -> Iterator[FoundFile]:
    visited: set[Path] = set()
    # Linked folders wait at the back, so that a file is known by its real place where it has one.
    waiting = deque((root, "", root) for root in roots)
    while waiting:
        root, below, folder = waiting.popleft()
        if folder in visited:
            continue
        visited.add(folder)
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: entry.name)
        except OSError:
            yield FoundFile(root, storable(below.rstrip("/")) or ".", 0, 0)
            continue
        for entry in entries:
            if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_FOLDERS:
                continue
            if _is_folder(entry):
                target = Path(entry.path).resolve()
                inside = (root, f"{below}{entry.name}/", target)
                if not entry.is_symlink():
                    waiting.appendleft(inside)
                elif target not in root.parents:
                    waiting.append(inside)
            elif _is_wanted(entry, suffixes):
                yield _found(root, below + entry.name, entry)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link to itself
        return False


def _is_wanted(entry: os.DirEntry[str], suffixes: Collection[str]) -> bool:
    name = entry.name.lower()
    if name != "data" or ".wav" not in suffixes:
        return name[name.rfind(".") :] in suffixes
    # An interrupted BAR-LT leaves its recording under this name.
    try:
        if not entry.is_file():
            return False
        with Path(entry.path).open("rb") as file:
            return file.read(4) in (b"RIFF", b"fLaC")
    except OSError:
        return False


def _found(root: Path, file: str, entry: Path | os.DirEntry[str]) -> FoundFile:
    try:
        status = entry.stat()
    except OSError:  # a broken link, or a file that has just gone: reading it will say so
        return FoundFile(root, storable(file), 0, 0)
    return FoundFile(root, storable(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns)
