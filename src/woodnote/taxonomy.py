"""Sound sources, their groups, and the scenes that they make."""

from collections.abc import Collection, Iterable, Mapping

from woodnote.errors import WoodnoteError

BIOPHONY = ("birds", "mammals", "insects", "amphibians")
GEOPHONY = ("wind", "rain", "water", "thunder")
HUMAN_SOURCES = ("speech", "vehicle", "mechanical", "footsteps", "aircraft")
SOURCES = (*BIOPHONY, *GEOPHONY, *HUMAN_SOURCES)

WEATHER = ("wind", "rain")
# A model trained on scenes knows people only as "human".
ANTHROPHONY = (*HUMAN_SOURCES, "human")
GROUPS = {"biophony": BIOPHONY, "geophony": GEOPHONY, "anthrophony": ANTHROPHONY}
# What a newly fitted label of one of these names belongs to, unless its user says otherwise.
USUAL_GROUPS = {"gunshot": "anthrophony", "chainsaw": "anthrophony", "dog": "biophony"}

GUANGZHOU_SCENES = ("bird", "insect", "human", "bird-insect", "bird-human", "insect-human", "silence")
SCENES = (*GUANGZHOU_SCENES, "bird-insect-human", "other")

# Each label becomes the columns `<label>` and `<label>_score` of the windows table, beside these and GROUPS.
WHERE_AND_WHEN = ("file_id", "file", "site", "start_s", "end_s", "time", "utc_offset_s", "counted")
RESERVED_NAMES = (
    *WHERE_AND_WHEN,
    "recording_id",
    "input_folder",
    "scene",
    "novelty",
    "flag",
    "embedding",
    "residual",
)


def standard_groups(labels: Iterable[str]) -> dict[str, str]:
    """The group of each label that is a standard source, or is named after a group."""
    return {label: group for label in labels for group, held in GROUPS.items() if label in (group, *held)}


def chosen_groups(
    labels: Collection[str], given: Mapping[str, str] | None, *, earlier: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The groups of a fitted model: those that the user gave, else its `earlier` ones, else the usual."""
    spellings = {label.casefold(): label for label in labels} | {label: label for label in labels}
    groups = {label: group for label, group in USUAL_GROUPS.items() if label in labels} | dict(earlier or {})
    for name, group in (given or {}).items():
        label = spellings.get(name) or spellings.get(name.strip().casefold())
        if label is None:
            raise WoodnoteError(f"`groups=` names {name!r}, which is not one of: {', '.join(labels)}.")
        if group.strip().casefold() not in GROUPS:
            raise WoodnoteError(f"The group of {name} is {group!r}. Choose one of: {', '.join(GROUPS)}.")
        groups[label] = group.strip().casefold()
    return groups


def members(groups: Mapping[str, str]) -> dict[str, tuple[str, ...]]:
    """Each of the three groups with its labels, given each label's group."""
    return {name: tuple(label for label, group in groups.items() if group == name) for name in GROUPS}


def scene_parts(people: Collection[str] = ANTHROPHONY) -> dict[str, Collection[str]]:
    """The labels behind each part of a scene's name. `people` are a model's labels of anthrophony."""
    return {"bird": ("birds",), "insect": ("insects",), "human": people}


def scene_name(present: Collection[str], people: Collection[str] = ANTHROPHONY) -> str:
    """The scene of a window that holds exactly these labels."""
    parts = [part for part, labels in scene_parts(people).items() if not set(labels).isdisjoint(present)]
    return "-".join(parts) or ("other" if present else "silence")
