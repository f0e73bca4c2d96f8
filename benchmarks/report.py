"""The time, memory and size of `woodnote report`, and how often it claims a difference where there is none.

    python benchmarks/report.py [--surveys season ten-seasons monitoring] [--folder DIR]
    python benchmarks/report.py --null-surveys 1000

The results are made up, with noise in every column, and need about 1 GB of disk for 10,000 hours. The peer
reads every window's scores and takes their mean, which any report must at least do.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measuring import measure

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.reporting.null_surveys import claims_anything
from tests.reporting.surveys import forest, monitoring, write_forest_tables
from tests.results.factory import write_results

LIMIT_MB = 15
# Each survey's sites, its hours from first to last over all sites, and its recordings.
SURVEYS = {
    "season": (11, 2000, lambda: forest(11, 2000)),
    "ten-seasons": (11, 20_000, lambda: forest(11, 20_000)),
    "monitoring": (200, 200, lambda: monitoring(sites=200, years=5, days=12)),
}
PEER = """
import sys, polars as pl, woodnote
windows = woodnote.open_results(sys.argv[1]).scan_windows()
windows.group_by("site").agg(pl.col("^.*_score$").mean()).collect(engine="streaming")
"""


def run(folder: Path, name: str) -> bool:
    """Print one row, and say whether the page keeps its limit."""
    sites, hours, recordings = SURVEYS[name]
    results = folder / "results"
    if not results.exists():
        write_results(results, recordings())
    sites_table, weather = write_forest_tables(folder, sites, hours)
    command = [sys.executable, "-m", "woodnote", "report", results]
    cost = measure([*command, "--sites", sites_table, "--weather", weather], cores=2)
    peer = measure([sys.executable, "-c", PEER, results], cores=2)
    size_mb = (results / "report.html").stat().st_size / 1e6
    print(
        f"{name:12} {cost.wall_s:6.1f} s wall  {cost.cpu_s:6.1f} s CPU  {cost.cpu_s / peer.cpu_s:4.1f}× "
        f"the peer  {cost.peak_mb:6.0f} MB of memory  {size_mb:5.1f} MB of page",
        flush=True,
    )
    return size_mb < LIMIT_MB


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--surveys", nargs="+", choices=SURVEYS, default=list(SURVEYS))
    parser.add_argument("--folder", type=Path, help="keep the results here, and use them again")
    parser.add_argument("--null-surveys", type=int, help="count false claims in this many surveys")
    options = parser.parse_args()
    if options.null_surveys:
        false = sum(map(claims_anything, range(options.null_surveys)))
        print(f"{false} of {options.null_surveys} surveys with no difference lead to a claim")
        return
    with tempfile.TemporaryDirectory() as scratch:
        kept = [run((options.folder or Path(scratch)) / name, name) for name in options.surveys]
    if not all(kept):
        sys.exit(f"A page is over {LIMIT_MB} MB.")


if __name__ == "__main__":
    main()
