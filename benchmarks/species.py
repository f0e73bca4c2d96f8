"""Time species and corrections on a large survey: python benchmarks/species.py [--hours 2000]

The rows are made up. The peer is polars reading the same table of detections, which joins it to nothing.
"""

import argparse
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl
from measuring import measure

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.results.factory import START, recording, write_results

SITES, SPECIES = 20, 500


def name_of(hour):
    return f"site{hour % SITES}/{START + timedelta(hours=hour // SITES):%Y%m%d_%H%M%S}.wav"


def write_survey(folder, hours, detections):
    random = np.random.default_rng(0)
    rows = (
        recording(
            name_of(hour),
            start=START + timedelta(hours=hour // SITES),
            duration_s=3600,
            scores={"birds": random.beta(0.3, 0.6, 720)},
        )
        for hour in range(hours)
    )
    write_results(folder / "results", rows)
    species = pl.Series(np.minimum(random.geometric(0.012, detections), SPECIES)).cast(pl.String)
    starts_s = 3.0 * random.integers(1200, size=detections)
    files = pl.Series([f"D:/audio/{name_of(hour)}" for hour in range(hours)])
    table = {
        "Start (s)": starts_s,
        "End (s)": starts_s + 3,
        "Scientific name": "Avis number" + species,
        "Common name": "Made-up Bird " + species,
        "Confidence": random.uniform(0.25, 1, detections).round(4),
        "File": files[np.sort(random.integers(hours, size=detections))],
    }
    pl.DataFrame(table).write_csv(folder / "birdnet.csv")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--hours", type=int, default=2000)
    parser.add_argument("--detections", type=int, default=5_000_000)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_survey(folder, given.hours, given.detections)
        results, sheet = folder / "results", folder / "sample.csv"
        peer = measure(
            [sys.executable, "-c", f"import polars; polars.read_csv(r'{folder}/birdnet.csv')"], cores=2
        )
        print(f"polars reads the table: {peer.cpu_s:.1f} s, {peer.peak_mb:.0f} MB")

        def run(title, *command):
            cost = measure([sys.executable, "-m", "woodnote", *command], cores=2)
            print(
                f"{title}: {cost.cpu_s:.1f} s ({cost.cpu_s / peer.cpu_s:.0f} times), {cost.peak_mb:.0f} MB",
                flush=True,
            )

        def export(table, *options):
            run(
                f"export {table}",
                "export",
                results,
                "--table",
                table,
                "--to",
                folder / f"{table}.csv",
                *options,
            )

        export("sample", "--label", "birds", "--limit", 300)
        pl.read_csv(sheet).with_columns(answer=pl.lit("present")).write_csv(sheet)
        run("import answers", "import", sheet, "--into", results)
        export("shares")
        run("report without species", "report", results)
        run("import detections", "import", folder / "birdnet.csv", "--into", results)
        export("detections")
        export("history")
        export("events", "--label", "Made-up Bird 1")
        run("report", "report", results)


if __name__ == "__main__":
    main()
