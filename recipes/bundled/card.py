"""Measure what the model card reports beyond the scoreboard, and draw its reliability plot."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from calibrate import Rendered
from corpus import read_audio, read_rows
from matplotlib.figure import Figure

import woodnote
from woodnote.dsp.spectrogram import WINDOW_SAMPLES, Floats
from woodnote.evaluation.metrics import average_precision, count_outcomes, roc_auc
from woodnote.model.file import load_model
from woodnote.model.model import Model
from woodnote.taxonomy import SOURCES

UNHEARD = ("siren", "church_bells", "fireworks", "clock_alarm")
BINS = np.linspace(0, 1, 11)


def per_label(scores: Floats, sets: Rendered) -> None:
    single, mixed = sets.sets == "single", np.isin(sets.sets, ["single", "mixture"])
    alone = average_precision(sets.targets[single], scores[single])
    counts = count_outcomes(sets.targets[mixed], scores[mixed] >= 0.5)
    print("| Label | Clips that hold it | AP alone | Precision | Recall | F1 |\n" + "|---" * 6 + "|")
    columns = (counts.tp + counts.fn, alone, counts.precision, counts.recall, counts.f1)
    for label, clips, *rates in zip(SOURCES, *columns, strict=True):
        print(f"| {label} | {clips:.0f} | " + " | ".join(f"{rate:.2f}" for rate in rates) + " |")


def reliability(scores: Floats, sets: Rendered, picture: Path) -> None:
    figure = Figure(figsize=(5, 4.6), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.6", linestyle=":", label="Perfect")
    for name, title, colour in (("mixture", "Mixtures", "#0072b2"), ("field", "Field clips", "#d55e00")):
        known = (sets.sets == name)[:, None] & ~np.isnan(sets.targets)
        said, truth = scores[known], sets.targets[known]
        counts = np.histogram(said, BINS)[0]
        mean, share = (np.histogram(said, BINS, weights=values)[0] / counts for values in (said, truth))
        error = counts @ np.abs(mean - share) / counts.sum()
        spread = np.sqrt(share * (1 - share) / counts)
        axes.errorbar(mean, share, spread, marker="o", color=colour, label=f"{title} (mean gap {error:.3f})")
    axes.set(
        xlabel="Score", ylabel="Share of clips that hold the label (± 1 s.e.)", xlim=(0, 1), ylim=(0, 1.02)
    )
    axes.legend(loc="upper left")
    figure.savefig(picture, dpi=100)


def novelty_of(model: Model, corpus: Path, rows: list[dict[str, str]]) -> Floats:
    return model.predict_clips([read_audio(corpus, row)[:WINDOW_SAMPLES] for row in rows]).novelty


def novelty(model: Model, without: Model, corpus: Path, day: Path) -> None:
    rows = read_rows(corpus, "test")
    known = [row for row in rows if row["kind"] == "source" and row["present"]]
    unheard = [row for row in rows if row["source_class"] in UNHEARD]
    truth = [0] * len(known) + [1] * len(unheard)
    for name, each in (("trained without them", without), ("bundled", model)):
        auc = roc_auc(truth, novelty_of(each, corpus, known + unheard))
        print(f"\n{len(unheard)} clips of {UNHEARD} against {len(known)} known, {name}: AUC {auc:.3f}")

    groups = {"known sources": known, "sirens and the like": unheard}
    groups |= {
        name: [row for row in rows if row["dataset"] == name] for name in ("danum", "nips4b", "hardrain")
    }
    spreads = {name: novelty_of(model, corpus, group) for name, group in groups.items()}
    with tempfile.TemporaryDirectory() as folder:
        spreads["the real day"] = woodnote.analyze(day, folder, report=False).windows["novelty"].to_numpy()
    print("\n| Audio | 5% | Median | 95% |\n" + "|---" * 4 + "|")
    for name, values in spreads.items():
        print(
            f"| {name} | " + " | ".join(f"{value:.2f}" for value in np.percentile(values, [5, 50, 95])) + " |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--sets", type=Path, required=True, help="the scoreboard's rendered test sets")
    parser.add_argument("--day", type=Path, required=True, help="a folder of one real day's recordings")
    parser.add_argument("--without", type=Path, required=True, help=f"a model trained without {UNHEARD}")
    parser.add_argument("--picture", type=Path, required=True)
    options = parser.parse_args()
    model, sets = load_model(), Rendered.read(options.sets)
    scores = model.predict_clips(sets.audio()).scores
    per_label(scores, sets)
    reliability(scores, sets, options.picture)
    novelty(model, load_model(options.without), options.corpus, options.day)


if __name__ == "__main__":
    main()
