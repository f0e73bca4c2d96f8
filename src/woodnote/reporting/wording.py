"""What the report calls things."""

from collections.abc import Sequence
from datetime import date

from woodnote.indices.presets import INDEX_TITLES
from woodnote.labels import GROUPS
from woodnote.results.summaries import Measure

_GROUP_TITLES = {
    "biophony": "Biophony (animals)",
    "geophony": "Geophony (weather, water)",
    "anthrophony": "Anthrophony (people)",
}
_NOUNS = {"vehicle": "vehicles", "mechanical": "machines", "human": "people"}
_MONTHS = "January February March April May June July August September October November December"


def title(measure: Measure) -> str:
    if measure.kind == "group":
        return _GROUP_TITLES[measure.name]
    if measure.kind == "scene":
        return f"Scene: {measure.name}"
    if measure.kind == "source":
        return capitalised(measure.name)
    index = INDEX_TITLES[measure.name]
    return f"{index} above 0" if measure.is_share else index


def group_of(measure: Measure) -> str | None:
    return next((group for group, labels in GROUPS.items() if measure.name in (group, *labels)), None)


def noun(label: str) -> str:
    """A label as it reads in a sentence."""
    return _NOUNS.get(label, label)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def listed(items: Sequence[str], last: str = "and") -> str:
    return f" {last} ".join([", ".join(items[:-1]), items[-1]]) if len(items) > 1 else "".join(items)


def day(when: date) -> str:
    """In English whatever the locale, as the rest of the page is."""
    return f"{when.day} {_MONTHS.split()[when.month - 1]} {when.year}"


def date_span(first: date, last: date) -> str:
    if first == last:
        return day(first)
    shared_words = 0 if first.year != last.year else 1 if first.month != last.month else 2
    return f"{' '.join(day(first).split()[: 3 - shared_words])} to {day(last)}"
