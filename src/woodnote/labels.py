"""Sound sources, their groups, and the scenes that they make."""

from collections.abc import Collection

BIOPHONY = ("birds", "mammals", "insects", "amphibians")
GEOPHONY = ("wind", "rain", "water", "thunder")
HUMAN_SOURCES = ("speech", "vehicle", "mechanical", "footsteps", "aircraft")
SOURCES = (*BIOPHONY, *GEOPHONY, *HUMAN_SOURCES)
WEATHER = ("wind", "rain")

# A model trained on scenes knows people only as "human".
ANTHROPHONY = (*HUMAN_SOURCES, "human")
GROUPS = {"biophony": BIOPHONY, "geophony": GEOPHONY, "anthrophony": ANTHROPHONY}

SCENE_PARTS = {"bird": ("birds",), "insect": ("insects",), "human": ANTHROPHONY}
GUANGZHOU_SCENES = ("bird", "insect", "human", "bird-insect", "bird-human", "insect-human", "silence")
SCENES = (*GUANGZHOU_SCENES, "bird-insect-human", "other")


def scene_name(present: Collection[str]) -> str:
    """The scene of a window that holds exactly these labels."""
    parts = [part for part, labels in SCENE_PARTS.items() if any(label in present for label in labels)]
    return "-".join(parts) or ("other" if present else "silence")
