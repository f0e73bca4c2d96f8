"""`adapt`, fine-tuning and training from scratch on the same labels. It prints the table of docs/training.md.

Each learns from the field clips of the val split and is scored on those of the test split.
"""

import argparse
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from mixes import as_clip, scoreboard

import woodnote
from woodnote.annotations.clips import LabelSet, load_audio
from woodnote.annotations.write import write_labels
from woodnote.evaluation.metrics import count_outcomes, roc_auc

# The label to fit, its data set, and the corpus's label that it stands for.
TASKS = (("gibbon", "danum", "mammals"), ("insects", "nips4b", "insects"))
TRAIN = partial(woodnote.train, hold_out=0, device="cpu")
WAYS = {
    "`adapt`": woodnote.adapt,
    "`train --from bundled`": partial(TRAIN, from_model="bundled"),
    "`train --epochs 5`": partial(TRAIN, epochs=5),
}


def field_clips(corpus: Path, label: str, dataset: str, source: str, split: str = "val") -> LabelSet:
    rows = scoreboard(corpus)["read_rows"](corpus / "clips.csv")
    return LabelSet.of(
        as_clip(corpus / row["path"], {label: str(int(source in row["present"]))}, [label])
        for row in rows
        if (row["dataset"], row["split"]) == (dataset, split) and source in row["present"] + row["absent"]
    )


def main(corpus: Path, folder: Path) -> None:
    bundled, mixer = woodnote.load_model(), scoreboard(corpus)["Mixer"](corpus, "val")
    mixes = [mixer.mixture()[0].astype(np.float32) for _ in range(200)]
    before = bundled.predict_clips(mixes).scores >= 0.5
    print("| Label | Clips | Command | AUC | F1 | Other labels kept | CPU seconds |\n" + "|---" * 7 + "|")
    for label, dataset, source in TASKS:
        labels = field_clips(corpus, label, dataset, source)
        write_labels(labels.clips, folder / "labels.csv")
        test, audio = load_audio(field_clips(corpus, label, dataset, source, split="test"))
        truth, others = test.targets()[:, 0], [other for other in bundled.labels if other != label]
        for number, (name, fit) in enumerate(WAYS.items()):
            started = time.process_time()
            model = woodnote.load_model(fit(folder / "labels.csv", folder / f"{label}-{number}.woodnote"))
            seconds = time.process_time() - started
            scores = model.predict_clips(audio).scores[:, model.labels.index(label)]
            kept = "none"
            if set(others) <= set(model.labels):
                after = model.predict_clips(mixes).scores[:, [model.labels.index(other) for other in others]]
                same = count_outcomes(before[:, np.isin(bundled.labels, others)], after >= 0.5)
                kept = f"{float(same.pooled().f1):.2f}"
            rates = roc_auc(truth, scores), count_outcomes(truth, scores >= 0.5).f1
            cells = " | ".join(f"{float(rate):.3f}" for rate in rates)
            print(
                f"| `{label}` | {len(labels.clips)} | {name} | {cells} | {kept} | {seconds:.0f} |", flush=True
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    with tempfile.TemporaryDirectory() as work:
        main(parser.parse_args().corpus, Path(work))
