"""From the names of a mark to the labels that it says are present, absent or in doubt."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from woodnote.annotations.marks import UNIDENTIFIED, Sheet
from woodnote.annotations.names import (
    MAX_LABELS,
    MAX_NAME_LENGTH,
    NO_EVENT,
    SCENE_LABELS,
    choose_spellings,
    label_key,
    scene_codes,
    scene_parts,
    unescaped,
)
from woodnote.errors import WoodnoteError
from woodnote.tables.values import quoted
from woodnote.taxonomy import HUMAN_SOURCES

Labels = frozenset[str]


@dataclass(frozen=True)
class Meaning:
    """`exhaustive` marks say what is there, so other labels are not; `-birds` and `birds?` do not."""

    present: Labels
    absent: Labels
    doubtful: Labels
    exhaustive: bool


class Vocabulary:
    """Understands names in the light of all the others that the sheets use.

    `labels` are those that some mark says are present: the ones that an exhaustive mark rules out.
    """

    def __init__(self, sheets: Sequence[Sheet]) -> None:
        self._no_event = frozenset({"silence"}) if all(sheet.literal for sheet in sheets) else NO_EVENT
        typed = _typed_names(sheets)
        uses: Counter[str] = Counter()
        for name, count in typed.items():
            if (bare := _bare(name)) and label_key(bare) not in self._no_event:
                uses[bare] += count
        codes = scene_codes(uses)
        scenes = codes or {name: parts for name in uses if (parts := scene_parts(name))}
        spellings = choose_spellings(Counter({n: c for n, c in uses.items() if n not in scenes}))
        self._spellings = {name: unescaped(label) for name, label in spellings.items()}
        self._scenes = scenes
        # `birds` beside `gibbon` is a label, but `bird` beside `bird-insect` is a scene, without people.
        self._only_scenes = not self._spellings and (bool(codes) or any(len(p) > 1 for p in scenes.values()))
        self._meanings: dict[tuple[str, ...], Meaning] = {}
        present = (self._labels_of(name) for name in typed if name == _bare(name))
        self.labels: Labels = frozenset(SCENE_LABELS if self._only_scenes else ()).union(*present)

    def meaning(self, names: tuple[str, ...]) -> Meaning:
        if names not in self._meanings:
            self._meanings[names] = self._understand(names)
        return self._meanings[names]

    def ruled_out(self, heard: Labels) -> Labels:
        """The labels that are absent where only `heard` may be sounding."""
        if "human" in heard:
            heard = heard.union(HUMAN_SOURCES)
        elif not heard.isdisjoint(HUMAN_SOURCES):
            heard |= {"human"}
        return self.labels - heard

    def notes(self) -> Iterator[str]:
        readings = {name: [label] for name, label in self._spellings.items()}
        readings |= {name: sorted(parts) for name, parts in self._scenes.items()}
        changed = [
            f"{quoted(name)} as {' + '.join(labels) or 'silence'}"
            for name, labels in sorted(readings.items())
            if labels != [name]
        ]
        if changed:
            yield f"Read {', '.join(changed)}."

    def _labels_of(self, name: str) -> Labels:
        if name in self._spellings:
            return frozenset([self._spellings[name]])
        return self._scenes.get(name, frozenset())

    def _understand(self, names: tuple[str, ...]) -> Meaning:
        present: set[str] = set()
        absent: set[str] = set()
        doubtful: set[str] = set()
        stated = [name for name in names if name == _bare(name)]
        for name in names:
            kind = doubtful if name.endswith("?") else present if name in stated else absent
            kind |= self.labels if name == UNIDENTIFIED else self._labels_of(_bare(name))
        if any(self._names_a_scene(name) for name in stated):
            absent |= self.labels.intersection(SCENE_LABELS) & self.ruled_out(frozenset(present | doubtful))
        exhaustive = bool(stated) or not names
        return Meaning(frozenset(present), frozenset(absent), frozenset(doubtful - present), exhaustive)

    def _names_a_scene(self, name: str) -> bool:
        """Not `birds`, which in a table with an `absent` column says nothing of insects."""
        if name not in self._scenes:
            return label_key(name) == "silence"
        return self._only_scenes and label_key(name) not in SCENE_LABELS


def _bare(name: str) -> str:
    return name.removeprefix("-").rstrip("?").strip()


def _typed_names(sheets: Sequence[Sheet]) -> Counter[str]:
    typed: Counter[str] = Counter()
    for sheet in sheets:
        names = Counter(name for mark in sheet.marks for name in mark.names)
        typed.update(names)
        if len(longest := max(names, key=len, default="")) > MAX_NAME_LENGTH:
            raise WoodnoteError(
                f"{sheet.path}: the label {quoted(longest)} has more than {MAX_NAME_LENGTH} characters. "
                "Shorten it, or name the column that holds the labels with `label_column=`."
            )
        if len(typed) > 2 * MAX_LABELS or len(set(map(_bare, typed))) > MAX_LABELS:
            raise WoodnoteError(
                f"{sheet.path} brings the number of different labels above {MAX_LABELS:,}. If the wrong "
                "column was read, name the right one with `label_column=`."
            )
    return typed
