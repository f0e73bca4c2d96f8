"""The Shennongjia paper's two networks on mixes, on a mix that training never held, and on field audio.

The defaults are the paper's, and want a GPU. On two cores try --clips 200 --epochs 10.
"""

import argparse
import logging
from itertools import count, islice
from pathlib import Path

from mixes import scoreboard, training_mixer, write_mixes

import woodnote
from woodnote.annotations.write import write_labels

NETWORKS = ("shennongjia-cnn", "resnet1d")
NEVER_HELD = ("insects", "wind", "rain")


def mix(corpus: Path, work: Path, clips: int) -> None:
    """Mixes with the paper's frequencies of labels and of labels per clip."""
    mixer = training_mixer(corpus)
    drawn = (mixer.mixture() for _ in count())
    mixes = (mix for mix in drawn if not all(mix[1][label] == "1" for label in NEVER_HELD))
    write_labels(
        write_mixes(islice(mixes, clips), work / "mixes", scoreboard(corpus)["NINE"]), work / "mixes.csv"
    )


def train(work: Path, clips: int, epochs: int, workers: int | None) -> None:
    """One study rather than two calls of `train`: the weights are the same, and augmentation is done once."""
    woodnote.compare(
        work / "mixes.csv",
        work / "shennongjia",
        recipe="shennongjia",
        networks=NETWORKS,
        sizes=[clips],
        epochs=epochs,
        repeats=1,
        split="clip",
        workers=workers,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path, help="a folder for the mixes and the results")
    parser.add_argument("--clips", type=int, default=639)
    parser.add_argument("--epochs", type=int, default=50)
    parser.add_argument("--workers", type=int)
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("woodnote").setLevel(logging.INFO)
    if not (args.work / "mixes.csv").exists():
        mix(args.corpus, args.work, args.clips)
    train(args.work, args.clips, args.epochs, args.workers)
