"""Finding the recording that an annotation is about."""

import math
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache
from itertools import product, takewhile
from pathlib import Path, PureWindowsPath
from typing import TypeVar

from woodnote.annotations.marks import Sheet
from woodnote.annotations.names import tidy
from woodnote.recordings.discovery import AUDIO_SUFFIXES, FoundFile, find_recordings, storable

Claimant = TypeVar("Claimant")

# What Raven, BirdNET, Woodnote and people add to a recording's name to name its table.
_TABLE_SUFFIX = re.compile(
    r"(?:\.table\.\d+(?:\.selections)?|\.(?:birdnet|woodnote)\..*|\.selection\.table"
    r"|[._ -](?:selections|labels?|markers?|annotations?|audacity|raven))$"
)
# A clip that was cut from a recording keeps its name.
_CUT_FROM = (
    re.compile(r"[01]\.\d+_\d+_(.+)_[\d.]+s_[\d.]+s"),  # by BirdNET: score, rank, name, start, end
    re.compile(r"[01]\.\d+_.+_[\d.]+s_(\w{6})"),  # by `woodnote export`, ending in the file's id
    re.compile(r"(.*\d{8}[_T]\d{6})[_-](?:[a-z]+[_-]?)?[\d.]+s?(?:[_-][\d.]+s?)?"),
)


class AudioIndex:
    """The recordings below a folder, which is listed only if a path does not lead straight to its file."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @cached_property
    def recordings(self) -> list[FoundFile]:
        return find_recordings([self.folder])

    @cached_property
    def _by_name(self) -> dict[tuple[str, str | None], list[Path]]:
        """By name and by stem, each with its folder's name and with None for any folder."""
        by_name = defaultdict(list)
        for path in (found.path for found in self.recordings):
            for key in product({_key(path.name), _key(path.stem)}, (_key(path.parent.name), None)):
                by_name[key].append(path)
        return dict(by_name)

    @cached_property
    def _folders_with_audio(self) -> set[Path]:
        return {found.path.parent for found in self.recordings}

    def named_like(self, table: Path) -> list[Path]:
        """The recordings that a table's own name fits best. More than one is an ambiguity."""
        stem = _key(table.stem)
        while not (found := self._called(stem, table.parts[:-1])) and _TABLE_SUFFIX.search(stem):
            stem = _TABLE_SUFFIX.sub("", stem, count=1)
        # A table among recordings is about one of them, and not about another site's namesake.
        if table.parent in self._folders_with_audio:
            found = [path for path in found if path.is_relative_to(table.parent)]
        return _best(found, table, table.parts[:-1])

    def named_like_each(self, tables: Iterable[Path]) -> dict[Path, list[Path]]:
        return _uncontested({table: _fits(self.named_like(table), table.parts[:-1]) for table in tables})

    def typed_in(self, sheet: Sheet, files: Iterable[str]) -> dict[str, list[Path]]:
        """The recordings that each typed path fits best. Another computer's is matched from its end."""
        claims: dict[str, dict[Path, float]] = {}
        for file in files:
            tries = (sheet.path.parent / file, sheet.path.parent / file.replace("\\", "/"))
            if path := next(filter(os.path.isfile, tries), None):
                claims[file] = {path.parent.resolve() / path.name: math.inf}
                continue
            *folders, name = PureWindowsPath(file).parts or [""]
            fits = _fits(_best(self._called(_key(name), folders), sheet.path, folders), folders)
            claims[file] = {
                path: fit for path, fit in fits.items() if not sheet.literal or fit == len(folders)
            }
        return _uncontested(claims)

    def _called(self, name: str, folders: Sequence[str]) -> list[Path]:
        """The extension may differ, as it changes when a card is compressed to FLAC."""
        stem = name.rpartition(".")[0]
        names = (name, stem) if name[len(stem) :] in AUDIO_SUFFIXES else (name,)
        tries = (self._by_name.get(key[::-1]) for key in product([*map(_key, folders[-1:]), None], names))
        return next(filter(None, tries), [])


def _fits(found: Iterable[Path], folders: Sequence[str]) -> dict[Path, float]:
    return {path: _shared_ending(path.parts[:-1], folders) for path in found}


def _uncontested(claims: Mapping[Claimant, Mapping[Path, float]]) -> dict[Claimant, list[Path]]:
    """A file goes only to its best fits: `north/0600` is not `south/0600`, even if it is missing.

    What fits several files stays ambiguous.
    """
    best: defaultdict[Path, float] = defaultdict(float)
    for fits in claims.values():
        for path, fit in fits.items():
            best[path] = max(best[path], fit)
    return {
        key: [path for path, fit in fits.items() if fit == best[path] or len(fits) > 1]
        for key, fits in claims.items()
    }


def _best(found: Sequence[Path], table: Path, folders: Sequence[str]) -> list[Path]:
    """Those whose folders are named most like `folders`, and of those the nearest to the table."""
    if len(found) < 2:
        return list(found)
    names = set(map(_key, folders))

    def fit(path: Path) -> tuple[int, int, int]:
        its_names = set(map(_key, path.parts[:-1]))
        nearness = _shared_start(path.parts[:-1], table.parts[:-1])
        return _shared_ending(path.parts[:-1], folders), len(names & its_names), nearness

    fits = {path: fit(path) for path in found}
    best = max(fits.values())
    # A WAV and a FLAC side by side are one recording.
    return list({path.parent: path for path in found if fits[path] == best}.values())


def _shared_ending(first: Sequence[str], second: Sequence[str]) -> int:
    return _shared_start(first[::-1], second[::-1])


def _shared_start(first: Sequence[str], second: Sequence[str]) -> int:
    return sum(takewhile(bool, (_key(a) == _key(b) for a, b in zip(first, second, strict=False))))


@lru_cache(maxsize=4096)
def _key(name: str) -> str:
    return tidy(name).casefold()


def recording_group(path: Path) -> str:
    """The recording that a file is, or by its name was cut from."""
    cut = next(filter(None, (pattern.fullmatch(path.stem) for pattern in _CUT_FROM)), None)
    return storable(cut[1] if cut else str(path))
