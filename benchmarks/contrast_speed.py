"""The time and memory of `woodnote contrast` on many sites over five years.

    python benchmarks/contrast_speed.py [--sites 200] [--days 5] [--folder DIR]

The results are made up: five minutes at six hours of each day. The peer is that of benchmarks/report.py.
"""

import argparse
import sys
import tempfile
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path

import numpy as np
from measuring import measure
from report import PEER

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.results.factory import recording, write_results

QUESTIONS = ("--by habitat", "--by habitat --across year", "--by anthrophony", "--by site --measure birds")


def write_survey(folder: Path, sites: int, days: int) -> None:
    random = np.random.default_rng(0)
    recordings = (
        recording(
            f"S{site}/{year}_{day}_{hour}.wav",
            start=datetime(year, 5, 1, hour) + timedelta(day),
            duration_s=300.0,
            scores={"birds": random.random(60), "vehicle": random.random() < 0.2},
        )
        for site, year, day, hour in product(range(sites), range(2020, 2025), range(days), range(4, 22, 3))
    )
    write_results(folder / "results", recordings)
    rows = (f"S{site},{46 + site / 100},6,{('oak', 'spruce')[site % 2]}\n" for site in range(sites))
    (folder / "sites.csv").write_text("site,latitude,longitude,habitat\n" + "".join(rows), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--sites", type=int, default=200)
    parser.add_argument("--days", type=int, default=5)
    parser.add_argument("--folder", type=Path, help="keep the results here, and use them again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)) / f"{options.sites}x{options.days}"
        if not folder.exists():
            write_survey(folder, options.sites, options.days)
        peer = measure([sys.executable, "-c", PEER, folder / "results"], cores=2)
        print(f"{'the peer':28} {peer.cpu_s:5.1f} s CPU {peer.peak_mb:5.0f} MB")
        command = [
            sys.executable,
            "-m",
            "woodnote",
            "contrast",
            folder / "results",
            "--sites",
            folder / "sites.csv",
        ]
        for question in QUESTIONS:
            cost = measure([*command, *question.split()], cores=2)
            ratio = cost.cpu_s / peer.cpu_s
            print(
                f"{question:28} {cost.cpu_s:5.1f} s CPU {cost.peak_mb:5.0f} MB {ratio:4.1f}× the peer",
                flush=True,
            )


if __name__ == "__main__":
    main()
