"""Finding the recording that an annotation is about."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path, PureWindowsPath

from woodnote.annotations.marks import Sheet
from woodnote.annotations.names import tidy
from woodnote.recordings.discovery import AUDIO_SUFFIXES, FoundFile, find_recordings, storable

# What Raven, BirdNET, Woodnote and people add to a recording's name to name its table.
_TABLE_SUFFIX = re.compile(
    r"(?:\.table\.\d+(?:\.selections)?|\.(?:birdnet|woodnote)\..*|\.selection\.table"
    r"|[._ -](?:selections|labels?|markers?|annotations?|audacity|raven))$"
)
# A clip that was cut from a recording keeps its name, between BirdNET's score and rank and its own times.
_CUT_FROM = re.compile(r"(?:0\.\d+_\d+_)?(.*\d{8}[_T]\d{6})\D+\d.*|0\.\d+_\d+_(.+)_[\d.]+s_[\d.]+s")


class AudioIndex:
    """The recordings below a folder, which is listed only if a path does not lead straight to its file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def recordings(self) -> list[FoundFile]:
        return find_recordings([self.folder])

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        by_stem = defaultdict(list)
        for path in (found.path for found in self.recordings):
            by_stem[_key(path.stem)].append(path)
        return dict(by_stem)

    def named_like(self, table: Path) -> list[Path]:
        """The recordings that a table's own name fits best. More than one is an ambiguity."""
        stem = _key(table.stem)
        while not (found := self._called(stem)) and _TABLE_SUFFIX.search(stem):
            stem = _TABLE_SUFFIX.sub("", stem, count=1)
        return _best(found, table, table.parts[:-1])

    def typed_in(self, sheet: Sheet, files: Iterable[str]) -> dict[str, list[Path]]:
        """The recordings that each typed path fits best.

        A path from another computer is matched from its end. Two paths that end alike are still two
        recordings, so a file goes only to those that fit it best.
        """
        direct: dict[str, list[Path]] = {}
        guessed: dict[str, list[tuple[Path, int]]] = {}
        for file in files:
            parts = PureWindowsPath(file).parts
            tries = (sheet.path.parent / file, sheet.path.parent / file.replace("\\", "/"))
            if path := next(filter(os.path.isfile, tries), None):
                direct[file] = [Path(os.path.normpath(path.parent.resolve() / path.name))]
                continue
            found = _best(self._called(_key(parts[-1])) if parts else [], sheet.path, parts[:-1])
            fits = [(path, _shared_ending(path.parts[:-1], parts[:-1])) for path in found]
            guessed[file] = [(path, fit) for path, fit in fits if not sheet.literal or fit == len(parts) - 1]
        best_fit: defaultdict[Path, float] = defaultdict(float, {found[0]: 1e9 for found in direct.values()})
        for fits in guessed.values():
            for path, fit in fits:
                best_fit[path] = max(best_fit[path], fit)
        return direct | {
            file: [path for path, fit in fits if fit == best_fit[path]] for file, fits in guessed.items()
        }

    def _called(self, name: str) -> list[Path]:
        """By name with or without the extension, which changes when a card is compressed to FLAC."""
        stem = name.rpartition(".")[0]
        with_extension = self._by_stem.get(stem, []) if name[len(stem) :] in AUDIO_SUFFIXES else []
        exact = [path for path in with_extension if _key(path.name) == name]
        return exact or self._by_stem.get(name, with_extension)


def _best(found: Sequence[Path], table: Path, folders: Sequence[str]) -> list[Path]:
    """Those whose folders are named most like `folders`, and of those the nearest to the table."""
    if len(found) < 2:
        return list(found)
    names = set(map(_key, folders))

    def fit(path: Path) -> tuple[int, int, int]:
        its_names = set(map(_key, path.parts[:-1]))
        nearness = len(os.path.commonprefix([path.parts[:-1], table.parts[:-1]]))
        return _shared_ending(path.parts[:-1], folders), len(names & its_names), nearness

    fits = {path: fit(path) for path in found}
    best = max(fits.values())
    # A WAV and a FLAC side by side are one recording.
    return list({path.parent: path for path in found if fits[path] == best}.values())


def _shared_ending(first: Sequence[str], second: Sequence[str]) -> int:
    return len(os.path.commonprefix([[_key(part) for part in parts[::-1]] for parts in (first, second)]))


def _key(name: str) -> str:
    return tidy(name).casefold()


def recording_group(path: Path) -> str:
    """The recording that a file is, or by its name was cut from."""
    cut = _CUT_FROM.fullmatch(path.stem)
    return (cut[1] or cut[2]) if cut and not re.search(r"[+-]\d{4}", path.stem) else storable(str(path))
