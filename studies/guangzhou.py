"""The Guangzhou paper's five networks on mixes of its seven scenes, at several amounts of data.

The defaults want a GPU. On two cores try --per-scene 50 --sizes 10 20 40 --epochs 8 --repeats 1,
or --networks densenet-bc-34 --epochs 20 --repeats 1.
"""

import argparse
import logging
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from mixes import scene_truth, scoreboard, training_mixer, write_mixes

import woodnote
from woodnote.annotations.clips import Clip
from woodnote.annotations.names import SCENE_LABELS
from woodnote.annotations.write import write_labels
from woodnote.taxonomy import GUANGZHOU_SCENES
from woodnote.workflows.compare import PAPER_NETWORKS

# Each pool of source recordings is a group, so the fifth that is held out shares no recording with the rest.
POOLS = 5
OTHER_PER_SCENE = 60


def mix(corpus: Path, work: Path, per_scene: int) -> None:
    """scenes.csv from the train split, and from the val split other-scenes.csv, the "other period"."""
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as processes:
        pools = processes.map(partial(_mix_pool, corpus, work, per_scene // POOLS), range(POOLS))
        other = _scenes(
            scoreboard(corpus)["Mixer"](corpus, "val"), OTHER_PER_SCENE, work / "other-scenes", None
        )
        write_labels(other, work / "other-scenes.csv")
        write_labels([clip for clips in pools for clip in clips], work / "scenes.csv")


def _mix_pool(corpus: Path, work: Path, per_scene: int, pool: int) -> list[Clip]:
    name = f"pool-{pool}"
    return _scenes(training_mixer(corpus, pool=pool, pools=POOLS), per_scene, work / "scenes" / name, name)


def _scenes(mixer: Any, per_scene: int, folder: Path, group: str | None) -> list[Clip]:
    mixes = ((mixer.scene(scene)[0], scene_truth(scene)) for scene in GUANGZHOU_SCENES * per_scene)
    return write_mixes(mixes, folder, list(SCENE_LABELS), group)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("work", type=Path, help="a folder for the mixes and the results")
    parser.add_argument("--per-scene", type=int, default=250, help="mixes of each scene; a fifth is held out")
    parser.add_argument("--networks", nargs="+", default=PAPER_NETWORKS)
    parser.add_argument("--sizes", nargs="+", type=int, default=[50, 100, 200])
    parser.add_argument("--epochs", type=int, default=50)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--workers", type=int)
    parser.add_argument("--no-models", action="store_true")
    args = parser.parse_args()
    logging.basicConfig(format="%(message)s")
    logging.getLogger("woodnote").setLevel(logging.INFO)
    if not (args.work / "scenes.csv").exists():
        mix(args.corpus, args.work, args.per_scene)
    woodnote.compare(
        args.work / "scenes.csv",
        args.work / "guangzhou",
        test=args.work / "other-scenes.csv",
        networks=args.networks,
        sizes=args.sizes,
        epochs=args.epochs,
        repeats=args.repeats,
        models=not args.no_models,
        workers=args.workers,
    )
