"""What `adapt --unlabelled` gains, on the val split's field clips. It prints the table of docs/adapt.md.

Each draw labels a few clips, scores half of the rest, and gives the other half as unlabelled audio.
"""

import argparse
import csv
from pathlib import Path

import numpy as np

from woodnote.adaptation.cross_validation import try_label
from woodnote.adaptation.inputs import read_inputs
from woodnote.adaptation.regression import current_line
from woodnote.annotations.clips import Clip, LabelSet
from woodnote.dsp.spectrogram import WINDOW_S, Floats
from woodnote.evaluation.metrics import count_outcomes
from woodnote.model.file import load_model
from woodnote.model.model import Model

# The label to fit, its data set, and the corpus's label that it stands for.
TASKS = (("gibbon", "danum", "mammals"), ("birds", "nips4b", "birds"), ("insects", "nips4b", "insects"))
CLIPS_A_SIDE = (3, 10)
DRAWS = 30


def field_clips(corpus: Path, label: str, dataset: str, source: str) -> LabelSet:
    """A recorder is not a group here: a few labels seldom come from several."""
    with (corpus / "clips.csv").open(encoding="utf-8-sig") as stream:
        rows = [row for row in csv.DictReader(stream) if (row["dataset"], row["split"]) == (dataset, "val")]
    clips = []
    for row in rows:
        present, absent = (
            frozenset([label] * (source in row[key].split(";"))) for key in ("present", "absent")
        )
        if present or absent:
            end_s = min(float(row["duration_s"]), WINDOW_S)
            clips.append(Clip(corpus / row["path"], 0, end_s, present, absent, row["path"]))
    return LabelSet.of(clips)


def draw(model: Model, clips: LabelSet, inputs: Floats, a_side: int, seed: int) -> list[float]:
    """F1 without and with the unlabelled clips, of the label as `adapt` would write it."""
    (label,), targets, random = clips.labels, clips.targets()[:, 0], np.random.default_rng(seed)
    sides = [random.permutation(np.flatnonzero(targets == side)) for side in (0, 1)]
    labelled, scored, unlabelled = (
        np.concatenate([side[part] for side in sides])
        for part in (slice(a_side), slice(a_side, None, 2), slice(a_side + 1, None, 2))
    )
    found = []
    for more in (None, inputs[unlabelled]):
        trial = try_label(model, label, clips.subset(labelled), inputs[labelled], more, seed)
        line = trial.lines.get(label) or current_line(model, label)
        found.append(float(count_outcomes(targets[scored], line.log_odds(inputs[scored]) >= 0).f1))
    return found


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    corpus, model = parser.parse_args().corpus, load_model()
    print("| Label | Labelled clips | F1 | With `--unlabelled` | Gain, ± standard error |")
    print("|---" * 5 + "|")
    for label, dataset, source in TASKS:
        clips, inputs = read_inputs(field_clips(corpus, label, dataset, source), model)
        for a_side in CLIPS_A_SIDE:
            without, more = np.transpose([draw(model, clips, inputs, a_side, seed) for seed in range(DRAWS)])
            gain = more - without
            print(
                f"| `{label}` | {2 * a_side} | {without.mean():.3f} | {more.mean():.3f} "
                f"| {gain.mean():+.3f} ± {gain.std(ddof=1) / DRAWS**0.5:.3f} |"
            )
