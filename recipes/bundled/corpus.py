"""The corpus's train split as sounds for the mixer."""

import csv
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
from synthetic import distant_bells, microphone_wind, with_drops

from woodnote.dsp.spectrogram import RATE_HZ, Floats
from woodnote.taxonomy import SOURCES
from woodnote.training.soundscapes.bank import Sound
from woodnote.training.soundscapes.noise import recorder_noise

Row = dict[str, str]

DETAILS = ("gunshot", "chainsaw", "dog")
OUTPUTS = (*SOURCES, *DETAILS)
SOURCE_SHARES = {
    "birds": 16, "mammals": 13, "insects": 11, "amphibians": 4, "wind": 10, "rain": 9, "water": 3,
    "thunder": 1.5, "speech": 8, "vehicle": 8, "mechanical": 4, "footsteps": 5, "aircraft": 2, "other": 7,
    "gunshot": 4, "chainsaw": 3, "dog": 3, "children": 3,
}  # fmt: skip
# Broad, steady sounds cannot be told from the bed unless they rise above it. Narrow ones can lie far below.
BROAD = ("wind", "rain", "water", "vehicle", "mechanical", "aircraft")
FAINTEST_DB = dict.fromkeys(BROAD, 5) | {"insects": -22, "birds": -14} | dict.fromkeys(DETAILS, 0)
OUTDOORS = {"birds", "mammals", "insects", "amphibians", "wind", "rain", "water"}
FOREST_WORDS = (
    "solo",
    "gibbon",
    "chimp",
    "howl",
    "wolf",
    "wolves",
    "fox",
    "vulpes",
    "coyote",
    "deer",
    "squirrel",
)
TOWN_WORDS = ("horn", "drops", "pouring", "cat", "vacuum", "washing", "air_conditioner")
# A recording of the key often holds these too.
OFTEN_BESIDE = {
    "thunder": ("rain", "wind"), "rain": ("thunder", "water"), "water": ("wind",),
    "aircraft": ("vehicle", "mechanical"), "vehicle": ("aircraft",), "amphibians": ("insects",),
}  # fmt: skip
# Recorded in rainforest, with insects throughout.
GIBBONS = "behaviour_focal"
FIELD_BED_SHARE = 0.32
RAIN_WITH_DROPS_SHARE = 0.25
GUST_SHARE = 3
GUSTS = 400
NOISE_BEDS = 200
BELL_BEDS = 80
BELL_BED_SHARE = 0.08
MIN_BED_S = 1.8


def read_rows(corpus: Path, split: str) -> list[Row]:
    return [
        row for row in _read_csv(corpus / "clips.csv") if row["split"] == split and row["kind"] != "impulse"
    ]


def read_impulse_responses(corpus: Path) -> list[Floats]:
    return [read_audio(corpus, row) for row in _read_csv(corpus / "clips.csv") if row["kind"] == "impulse"]


def read_audio(corpus: Path, row: Row) -> Floats:
    return soundfile.read(corpus / row["path"], dtype="float32")[0]


def load_sounds(corpus: Path, rows: list[Row]) -> list[Sound]:
    """A sound for each row, each rain source again as a recorder would catch it, noise beds and gusts."""
    sounds = describe(rows, list(map(partial(read_audio, corpus), rows)))
    rains = [sound for sound in sounds if sound.kind == "rain"]
    caught = map(with_drops, [rain.samples for rain in rains], _generators(len(rains)))
    for rain, samples in zip(rains, caught, strict=True):
        weight = rain.source_weight * RAIN_WITH_DROPS_SHARE
        sounds.append(replace(rain, samples=samples, source_weight=weight, kind="drops"))
    bed = partial(Sound, targets=_vector(()), certainty=_vector(OUTPUTS), max_pitch_ratio=1.1)
    for noise in map(recorder_noise, _generators(NOISE_BEDS)):
        sounds.append(bed(noise, bed_weight=(1 - FIELD_BED_SHARE) / NOISE_BEDS, kind="noise"))
    for bells in map(distant_bells, _generators(BELL_BEDS)):
        sounds.append(bed(bells, bed_weight=BELL_BED_SHARE / BELL_BEDS, kind="noise"))
    gust = partial(Sound, targets=_vector(["wind"]), certainty=_vector(OUTPUTS), steady=True, faintest_db=2)
    for wind in map(microphone_wind, _generators(GUSTS)):
        sounds.append(gust(wind, source_weight=GUST_SHARE / GUSTS, kind="gust"))
    return sounds


def describe(rows: list[Row], audio: list[Floats]) -> list[Sound]:
    model_labelled = {row["path"]: row for row in _read_csv(Path(__file__).with_name("field_labels.csv"))}
    sounds = [
        Sound(
            samples,
            *_targets(row, model_labelled.get(row["path"])),
            kind=_kind(row),
            steady=row["present"] in (*BROAD, "insects"),
            faintest_db=FAINTEST_DB.get(_kind(row), Sound.faintest_db),
            max_pitch_ratio=1.18 if row["kind"] == "field" or row["present"] == "speech" else 1.38,
        )
        for row, samples in zip(rows, audio, strict=True)
    ]
    return [
        replace(sound, source_weight=source, bed_weight=bed)
        for sound, source, bed in zip(sounds, _source_weights(rows), _bed_weights(rows, sounds), strict=True)
    ]


def _generators(count: int) -> list[np.random.Generator]:
    return np.random.default_rng(0).spawn(count)


def _source_weights(rows: list[Row]) -> Floats:
    """By label, then by recording, with more of what forests hold."""
    weights = _clips_of_recording(rows) ** -0.75 * [_forest_weight(row) for row in rows]
    labels = np.array([_kind(row) for row in rows])
    for label, share in (SOURCE_SHARES | {"field": 0}).items():
        if (chosen := labels == label).any():
            weights[chosen] *= share / weights[chosen].sum()
    return weights


def _bed_weights(rows: list[Row], sounds: list[Sound]) -> Floats:
    weights = _clips_of_recording(rows) ** -0.5
    for index, (row, sound) in enumerate(zip(rows, sounds, strict=True)):
        if row["kind"] != "field" or len(sound.samples) < MIN_BED_S * RATE_HZ:
            weights[index] = 0
        elif sound.targets[OUTPUTS.index("rain")]:
            weights[index] *= 3
        elif row["source_class"] == "boobook":
            # These owls are barely above the noise, and would make a bird of any faint low tone.
            weights[index] *= 0.2
    return weights * FIELD_BED_SHARE / weights.sum()


def _clips_of_recording(rows: list[Row]) -> Floats:
    counts = Counter((row["group"], row["present"]) for row in rows)
    return np.array([counts[row["group"], row["present"]] for row in rows], np.float32)


def _targets(row: Row, model_labelled: Row | None) -> tuple[Floats, Floats]:
    """Unknown counts as a doubtful absent. Masking it would show field audio only with positives."""
    present, absent = {*_split(row["present"]), *_split(row["detail"])}, set(_split(row["absent"]))
    if row["kind"] != "source":
        if model_labelled:
            present |= set(_split(model_labelled["present"])) - absent
            absent |= set(_split(model_labelled["absent"]))
        certainty = dict.fromkeys(OUTPUTS, 0.6) | {"birds": 0.15, "insects": 0.15}
        certainty |= dict.fromkeys([*absent, *DETAILS], 1)
    else:
        certainty = dict.fromkeys(OUTPUTS, 1.0) | (
            {"birds": 0.5, "insects": 0.5} if present & OUTDOORS else {}
        )
        certainty |= dict.fromkeys(OFTEN_BESIDE.get(row["present"], ()), 0.1)
        if row["dataset"] == GIBBONS:
            present.add("insects")
        if row["source_class"] == "fireworks":
            # What tells these from a shot is the collection that they came from, not the sound.
            certainty["gunshot"] = 0
    certainty |= dict.fromkeys(present, 1.0)
    return _vector(present), np.array([certainty[label] for label in OUTPUTS], np.float32)


def _vector(labels: Collection[str]) -> Floats:
    return np.array([label in labels for label in OUTPUTS], np.float32)


def _kind(row: Row) -> str:
    """`field`, or a key of SOURCE_SHARES."""
    if row["kind"] == "field":
        return "field"
    return row["detail"] or ("children" if row["kind"] == "outdoor" else row["present"] or "other")


def _forest_weight(row: Row) -> float:
    name = row["source_class"].lower()
    if row["present"] == "mammals" and any(word in name for word in FOREST_WORDS):
        return 12 if row["dataset"] == GIBBONS else 4
    if name == "church_bells":
        return 3
    return 0.4 if row["present"] != "birds" and any(word in name for word in TOWN_WORDS) else 1


def _split(cell: str) -> list[str]:
    return [label for label in cell.split(";") if label]


def _read_csv(path: Path) -> list[Row]:
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))
