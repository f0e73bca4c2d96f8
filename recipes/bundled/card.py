"""Measure what the model card reports beyond the scoreboard, and draw its reliability plot."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from calibrate import Rendered
from corpus import DETAILS, OUTPUTS, read_audio, read_rows
from matplotlib.figure import Figure
from scipy.stats import binomtest

import woodnote
from woodnote.dsp.spectrogram import WINDOW_S, WINDOW_SAMPLES, Floats
from woodnote.evaluation.metrics import average_precision, count_outcomes
from woodnote.model.file import load_model
from woodnote.model.model import Model
from woodnote.taxonomy import SOURCES

UNNAMED = ("siren", "church_bells", "fireworks", "clock_alarm")
BINS = np.linspace(0, 1, 11)


def per_label(scores: Floats, sets: Rendered) -> None:
    single, mixed = sets.sets == "single", np.isin(sets.sets, ["single", "mixture"])
    targets, scores = sets.targets[:, : len(SOURCES)], scores[:, : len(SOURCES)]
    alone = average_precision(targets[single], scores[single])
    counts = count_outcomes(targets[mixed], scores[mixed] >= 0.5)
    print("| Label | Clips that hold it | AP alone | Precision | Recall | F1 |\n" + "|---" * 6 + "|")
    columns = (counts.tp + counts.fn, alone, counts.precision, counts.recall, counts.f1)
    for label, clips, *rates in zip(SOURCES, *columns, strict=True):
        print(f"| {label} | {clips:.0f} | " + " | ".join(f"{rate:.2f}" for rate in rates) + " |")


def false_alarms(scores: Floats, sets: Rendered, day: pl.DataFrame) -> None:
    """With a 95% interval for the field clips, by Clopper and Pearson."""
    threat, field, per_hour = sets.sets == "threat", sets.sets == "field", 3600 / WINDOW_S
    print(
        f"\n| Label | Found | Of {field.sum()} field clips | Each hour | Of {len(day)} windows of the day |"
    )
    print("|---" * 5 + "|")
    for label in DETAILS:
        column = OUTPUTS.index(label)
        said = scores[:, column] >= 0.5
        found, alarms = said[threat & (sets.targets[:, column] == 1)].mean(), int(said[field].sum())
        test = binomtest(alarms, int(field.sum()))
        shares = np.array([test.statistic, *test.proportion_ci()])
        hourly = "{:.0f} ({:.0f} to {:.0f})".format(*per_hour * shares)
        print(f"| {label} | {found:.0%} | {alarms} | {hourly} | {day[label].sum()} |")


def changes(scores: Floats, first: Floats, sets: Rendered) -> None:
    """How often the two bundled models give each label to the same audio."""
    for name in ("field", "mixture"):
        now, before = (each[sets.sets == name, : len(SOURCES)] >= 0.5 for each in (scores, first))
        print(f"\n{name}: {(now == before).mean():.1%} of decisions in {len(now)} clips are the same")
        for label, *counts in zip(SOURCES, before.sum(0), now.sum(0), (now != before).sum(0), strict=True):
            print("{:12}{:4} before,{:4} now,{:4} differ".format(label, *counts))


def reliability(scores: Floats, sets: Rendered, picture: Path) -> None:
    scores, targets = scores[:, : len(SOURCES)], sets.targets[:, : len(SOURCES)]
    figure = Figure(figsize=(5, 4.6), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="0.6", linestyle=":", label="Perfect")
    for name, title, colour in (("mixture", "Mixtures", "#0072b2"), ("field", "Field clips", "#d55e00")):
        known = (sets.sets == name)[:, None] & ~np.isnan(targets)
        said, truth = scores[known], targets[known]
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


def novelty(model: Model, corpus: Path, day: pl.DataFrame) -> None:
    rows = read_rows(corpus, "test")
    known = [row for row in rows if row["kind"] == "source" and row["present"]]
    unnamed = [row for row in rows if row["source_class"] in UNNAMED]
    groups = {"known sources": known, "sirens and the like": unnamed}
    groups |= {
        name: [row for row in rows if row["dataset"] == name] for name in ("danum", "nips4b", "hardrain")
    }
    spreads = {name: novelty_of(model, corpus, group) for name, group in groups.items()}
    spreads["the real day"] = day["novelty"].to_numpy()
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
    parser.add_argument("--first", type=Path, required=True, help="the first bundled model")
    parser.add_argument("--picture", type=Path, required=True)
    options = parser.parse_args()
    model, sets = load_model(), Rendered.read(options.sets)
    audio = sets.audio()
    scores = model.predict_clips(audio).scores
    with tempfile.TemporaryDirectory() as folder:
        day = woodnote.analyze(options.day, folder, workers=1, report=False).windows
    per_label(scores, sets)
    false_alarms(scores, sets, day)
    changes(scores, load_model(options.first).predict_clips(audio).scores, sets)
    reliability(scores, sets, options.picture)
    novelty(model, options.corpus, day)


if __name__ == "__main__":
    main()
