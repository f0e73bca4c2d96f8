"""Score the studies' models and the bundled one, and print the tables of docs/papers.md.

Each set also gets its page in WORK/scores. After the bundled weights change, --bundled-only gives their rows.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import polars as pl
from mixes import scoreboard, write_mixes, write_test_sets
from shennongjia import NEVER_HELD

import woodnote
from woodnote.annotations.write import write_labels
from woodnote.evaluation.evaluation import Evaluation

NEVER_HELD_CLIPS = 120
# As on the scoreboard, each label is judged inside one data set, so telling recorders apart earns nothing.
FIELD = {"nips4b": ("birds", "insects"), "danum": ("mammals",), "hardrain": ("rain",)}


def write_never_held(corpus: Path, folder: Path) -> None:
    board = scoreboard(corpus)
    mixer = board["Mixer"](corpus, "test")
    mixes = (mixer.mix([mixer.pick(label) for label in NEVER_HELD]) for _ in range(NEVER_HELD_CLIPS))
    write_labels(write_mixes(mixes, folder / "never-held", board["NINE"]), folder / "never-held.csv")


def evaluate(work: Path, study: str, tables: dict[str, Path], bundled_only: bool) -> dict[str, Evaluation]:
    models = [] if bundled_only else sorted((work / study / "models").glob("*.woodnote"))
    folder = work / ("bundled-scores" if bundled_only else "scores") / study
    return {
        name: woodnote.evaluate(table, folder / name, model=[*models, "bundled"], projection="pca")
        for name, table in tables.items()
    }


def column(table: pl.DataFrame, figure: str, **where: str) -> dict[str, float]:
    """One figure for each model, by its network's name."""
    return {
        model.split("_")[0]: value for model, value in table.filter(**where).select("model", figure).rows()
    }


def print_table(title: str, columns: dict[str, dict[str, float]]) -> None:
    def row(cells: Sequence[str]) -> str:
        return f"| {' | '.join(cells)} |"

    print(f"\n{title}\n", row(["Model", *columns]), "|---" * (1 + len(columns)) + "|", sep="\n")
    for model in next(iter(columns.values())):
        print(row([model, *("–" if c.get(model) is None else f"{c[model]:.3f}" for c in columns.values())]))


def score_shennongjia(corpus: Path, work: Path, test: Path, bundled_only: bool) -> None:
    tables = {name: test / f"{name}.csv" for name in ("mixture", "faint", "never-held", *FIELD)}
    sets = evaluate(
        work, "shennongjia", {"held-out": work / "shennongjia" / "held-out.csv"} | tables, bundled_only
    )

    def average(name: str, kind: str, figure: str) -> dict[str, float]:
        return column(sets[name].averages, figure, average=kind, over="own labels")

    def per_label(name: str, label: str, figure: str) -> dict[str, float]:
        return column(sets[name].metrics, figure, label=label)

    for name in ("held-out", "mixture"):
        pooled = {
            f"Pooled {rate}": average(name, "pooled", rate.lower())
            for rate in ("accuracy", "precision", "recall", "F1")
        }
        macro = {"Macro F1": average(name, "macro", "f1"), "mAP": average(name, "macro", "average_precision")}
        print_table(name, pooled | macro)
    print_table(
        "F1 on mixture", {label: per_label("mixture", label, "f1") for label in scoreboard(corpus)["NINE"]}
    )
    print_table(
        "never-held and faint",
        {f"Recall of {label}": per_label("never-held", label, "recall") for label in NEVER_HELD}
        | {"Pooled F1": average("never-held", "pooled", "f1")}
        | {"Faint sources, mAP": average("faint", "macro", "average_precision")},
    )
    print_table(
        "field",
        {
            f"{label.capitalize()} {title}": per_label(name, label, figure)
            for name, labels in FIELD.items()
            for label in labels
            for title, figure in (("AUC", "roc_auc"), ("F1", "f1"))
        },
    )


def score_guangzhou(work: Path, test: Path, bundled_only: bool) -> None:
    tables = {
        "Validation": work / "guangzhou" / "held-out.csv",
        "Other recordings": work / "other-scenes.csv",
    }
    sets = evaluate(work, "guangzhou", tables | {"Test split": test / "scene.csv"}, bundled_only)
    print_table(
        "scene accuracy",
        {name: column(each.scenes, "accuracy", scene="all scenes") for name, each in sets.items()},
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path, help="the folder that shennongjia.py and guangzhou.py filled")
    parser.add_argument("--bundled-only", action="store_true")
    args = parser.parse_args()
    test = args.work / "test"
    if not (test / "never-held.csv").exists():
        write_test_sets(args.corpus, test)
        write_never_held(args.corpus, test)
    if (args.work / "shennongjia").exists():
        score_shennongjia(args.corpus, args.work, test, args.bundled_only)
    if (args.work / "guangzhou").exists():
        score_guangzhou(args.work, test, args.bundled_only)
