"""Labelled mixes of the corpus's sounds, made by the scoreboard's own mixer."""

import runpy
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from woodnote.annotations.clips import Clip
from woodnote.annotations.write import write_labels
from woodnote.dsp.spectrogram import RATE_HZ, WINDOW_S, WINDOW_SAMPLES, Floats, power_spectrogram

# A label's truth is "1", "0" or "" for unknown.
Truth = dict[str, str]
_BEDS = 40


@cache
def scoreboard(corpus: Path) -> dict[str, Any]:
    """The names in scoreboard.py, which lies beside the corpus."""
    return runpy.run_path(str(corpus.resolve().parent / "tools" / "scoreboard.py"))


def training_mixer(corpus: Path, *, pool: int = 0, pools: int = 1) -> Any:
    """A mixer of the train split, or of one of `pools` parts of it that share no recording."""
    mixer = scoreboard(corpus)["Mixer"](corpus, "train")
    mixer.random = np.random.default_rng([1, pool])
    rows = [row for row in mixer.sources + mixer.field if "evaluation only" not in row["licence"].lower()]
    # Dealt out label by label, so that each pool has its share of each.
    kinds = {row["group"]: (row["kind"], row["present"]) for row in rows}
    groups = set(sorted(kinds, key=lambda group: (kinds[group], group))[pool::pools])
    mixer.sources, field = (
        [r for r in rows if r["group"] in groups and r["kind"] == kind] for kind in ("source", "field")
    )
    decode = cache(lambda path: soundfile.read(corpus / path, dtype="float32")[0])
    mixer.load = lambda row: decode(row["path"])
    # The scoreboard's beds are clips known to hold no animal, and the train split has only six.
    mixer.beds = [_noise_like(mixer.load(row), mixer.random) for row in mixer.random.choice(field, _BEDS)]
    return mixer


def _noise_like(samples: Floats, rng: np.random.Generator) -> Floats:
    """Noise with a field clip's floor. It never rises with frequency, which takes out steady insects."""
    floor = np.median(power_spectrogram(samples), axis=0)
    bin_hz = np.linspace(0, RATE_HZ / 2, len(floor))
    floor[bin_hz > 300] = np.minimum.accumulate(floor[bin_hz > 300])
    gain = np.sqrt(np.interp(np.fft.rfftfreq(WINDOW_SAMPLES, 1 / RATE_HZ), bin_hz, floor))
    return np.fft.irfft(np.fft.rfft(rng.standard_normal(WINDOW_SAMPLES)) * gain).astype(np.float32)


def scene_truth(scene: str) -> Truth:
    parts = {"birds": "bird", "insects": "insect", "human": "human"}
    return {label: str(int(part in scene)) for label, part in parts.items()}


def as_clip(path: Path, truth: Truth, labels: Iterable[str], group: str | None = None) -> Clip:
    present, absent = (frozenset(label for label in labels if truth[label] == value) for value in "10")
    return Clip(path, 0, min(soundfile.info(path).duration, WINDOW_S), present, absent, group or path.stem)


def write_mixes(
    mixes: Iterable[tuple[Floats, Truth]], folder: Path, labels: list[str], group: str | None = None
) -> list[Clip]:
    """Write 16-bit WAV files, as both papers had."""
    folder.mkdir(parents=True, exist_ok=True)
    clips = []
    for number, (samples, truth) in enumerate(mixes):
        path = folder / f"{number:05}.wav"
        soundfile.write(path, samples, RATE_HZ, "PCM_16")
        clips.append(as_clip(path, truth, labels, group))
    return clips


def write_test_sets(corpus: Path, folder: Path) -> None:
    """The scoreboard's sets of the test split, each as a table of labels."""
    board = scoreboard(corpus)
    board["render"](corpus, "test", folder)
    truths = {folder / "audio" / row["file"]: row for row in board["read_rows"](folder / "truth.csv")}
    for name in ("mixture", "faint", "nips4b", "danum", "hardrain"):
        chosen = ((path, row) for path, row in truths.items() if name in (row["set"], row["dataset"]))
        write_labels((as_clip(path, row, board["NINE"]) for path, row in chosen), folder / f"{name}.csv")
    scenes = ((path, scene_truth(row["scene"])) for path, row in truths.items() if row["scene"])
    write_labels((as_clip(path, truth, truth) for path, truth in scenes), folder / "scene.csv")
