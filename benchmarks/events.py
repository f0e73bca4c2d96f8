"""The time and memory of `woodnote export --table events`, for a rare label and for every label.

    python benchmarks/events.py [--hours 2000 20000] [--folder DIR]

The results are made up, and need about 1 GB of disk for 10,000 hours. The peer writes the windows that hold
those labels, with no runs, answers or order.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measuring import measure

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.reporting.surveys import forest
from tests.results.factory import write_results

SITES = 11
PEER = """
import sys, polars as pl, woodnote
results = woodnote.open_results(sys.argv[1])
heard = pl.any_horizontal(pl.col(sys.argv[3:] or results.labels) == 1)
results.scan_windows().filter(heard).select("site", "time", "file", "start_s").sink_csv(sys.argv[2])
"""


def run(folder: Path, hours: int) -> None:
    results = folder / "results"
    if not results.exists():
        write_results(results, forest(SITES, hours))
    export = [
        sys.executable,
        "-m",
        "woodnote",
        "export",
        results,
        "--table=events",
        "--to",
        folder / "events.csv",
    ]
    for labels in (["speech"], []):
        cost = measure([*export, *(f"--label={label}" for label in labels)], cores=2)
        peer = measure([sys.executable, "-c", PEER, results, folder / "windows.csv", *labels], cores=2)
        print(
            f"{hours:7,} h  {'one rare label' if labels else 'every label':14}  {cost.cpu_s:5.1f} s CPU  "
            f"{cost.cpu_s / peer.cpu_s:4.1f}× the peer  {cost.peak_mb:5.0f} MB of memory",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, nargs="+", default=[2000, 20_000])
    parser.add_argument("--folder", type=Path, help="Keep the made-up results here, to use them again.")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for size in given.hours:
            run((given.folder or Path(scratch)) / str(size), size)
