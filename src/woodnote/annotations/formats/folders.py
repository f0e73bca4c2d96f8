"""A folder for each class, with BirdNET's conventions."""

import re
from collections import defaultdict
from pathlib import Path

from woodnote.annotations.marks import Mark, Sheet, split_names
from woodnote.recordings.discovery import FoundFile
from woodnote.recordings.identity import recording_id

# BirdNET and `woodnote export` put each label's own score, and BirdNET its rank, before a clip's name.
_SCORE = re.compile(r"^[01]\.\d+_(\d+_)?")


def read_class_folders(folder: Path, recordings: list[FoundFile], problems: list[str]) -> Sheet:
    """Each file below `folder/<class>/` is a clip of that class. Commas join several classes."""
    namesakes: defaultdict[tuple[str, int], list[FoundFile]] = defaultdict(list)
    for found in recordings:
        if "/" in found.file:
            namesakes[_SCORE.sub("", found.path.name), found.size_bytes].append(found)
        else:
            problems.append(f"Unmatched audio: {found.path} is in no class's folder.")
    marks = [
        Mark(str(copies[0].path), 0, None, split_names(_class_of(found).replace(",", ";")))
        for alike in namesakes.values()
        for copies in _copies(alike)
        for found in copies
    ]
    filled = {_class_of(found) for found in recordings}
    if marks:
        inside = sorted(path for path in folder.iterdir() if path.name[0] not in "._" and path.is_dir())
        problems += [f"Empty class: {path} holds no audio." for path in inside if path.name not in filled]
    return Sheet(folder, "a folder per class", marks, events=False)


def _class_of(found: FoundFile) -> str:
    return found.file.partition("/")[0]


def _copies(namesakes: list[FoundFile]) -> list[list[FoundFile]]:
    """A clip with two sounds is often copied into both folders. It is one clip, and neither is absent."""
    if len(namesakes) == 1:
        return [namesakes]
    by_content = defaultdict(list)
    for found in namesakes:
        by_content[recording_id(found.path, None)].append(found)
    return list(by_content.values())
