"""The time, memory and size of `woodnote report`, at the first paper's size and at ten times that.

    python benchmarks/report.py [--hours 2000 20000] [--sites 11] [--folder DIR]

The results are made up, with noise in every column, and need about 1 GB of disk for 10,000 hours. The peer
reads every window's scores and takes their mean, which any report must at least do.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measuring import measure

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.reporting.surveys import forest, write_forest_tables
from tests.results.factory import write_results

LIMIT_S, LIMIT_MB, LIMITED_HOURS = 30, 15, 2000
PEER = """
import sys, polars as pl, woodnote
windows = woodnote.open_results(sys.argv[1]).scan_windows()
windows.group_by("site").agg(pl.col("^.*_score$").mean()).collect(engine="streaming")
"""


def run(folder: Path, sites: int, hours: int) -> bool:
    """Print one row, and say whether it keeps the limits."""
    results = folder / "results"
    if not results.exists():
        write_results(results, forest(sites, hours))
    sites_table, weather = write_forest_tables(folder, sites, hours)
    command = [
        sys.executable,
        "-m",
        "woodnote",
        "report",
        results,
        "--sites",
        sites_table,
        "--weather",
        weather,
    ]
    cost, peer = measure(command, cores=2), measure([sys.executable, "-c", PEER, results], cores=2)
    size_mb = (results / "report.html").stat().st_size / 1e6
    print(
        f"{hours:7,} h  {cost.wall_s:6.1f} s wall  {cost.cpu_s:6.1f} s CPU  {cost.cpu_s / peer.cpu_s:4.1f}× "
        f"the peer  {cost.peak_mb:6.0f} MB of memory  {size_mb:5.1f} MB of page",
        flush=True,
    )
    return size_mb < LIMIT_MB and (hours > LIMITED_HOURS or cost.wall_s < LIMIT_S)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--hours", type=int, nargs="+", default=[2000, 20_000])
    parser.add_argument("--sites", type=int, default=11)
    parser.add_argument("--folder", type=Path, help="keep the results here, and use them again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = options.folder or Path(scratch)
        kept = [run(root / f"{options.sites}x{hours}", options.sites, hours) for hours in options.hours]
    if not all(kept):
        sys.exit(f"Over the limits: {LIMIT_MB} MB, and {LIMIT_S} s for {LIMITED_HOURS:,} hours.")


if __name__ == "__main__":
    main()
