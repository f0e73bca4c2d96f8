"""What the report calls things, and how it writes a share with its interval."""

from woodnote.stats.proportions import Estimate
from woodnote.stats.summaries import Measure
from woodnote.wording import capitalised, percent

_GROUP_TITLES = {
    "biophony": "Biophony (animals)",
    "geophony": "Geophony (weather, water)",
    "anthrophony": "Anthrophony (people)",
}
_NOUNS = {"vehicle": "vehicles", "mechanical": "machines", "human": "people"}


def title(measure: Measure) -> str:
    if measure.kind == "group":
        return _GROUP_TITLES[measure.name]
    if measure.kind == "scene":
        return f"Scene: {measure.name}"
    if measure.kind == "source":
        return capitalised(measure.name)
    return f"{measure.title} above 0" if measure.is_share else measure.title


def noun(label: str) -> str:
    """A label as it reads in a sentence."""
    return _NOUNS.get(label, label)


def with_interval(share: Estimate | None) -> str:
    return f"{percent(share.value)} ({percent(share.low)} to {percent(share.high)})" if share else "–"
