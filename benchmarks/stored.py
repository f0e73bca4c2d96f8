"""The cost of `apply` and `search` on made-up rows. The peer is polars, rewriting the windows."""

import argparse
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import soundfile
from measuring import measure

import woodnote
from woodnote.adaptation.regression import Line, current_line, with_lines
from woodnote.analysis.settings import Settings
from woodnote.model.file import save_model
from woodnote.results.folder import open_writer
from woodnote.simulation.deployment import SITES, soundscape

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.results.factory import recording

PEER = """import sys, pathlib, polars
for part in pathlib.Path(sys.argv[1], "windows").iterdir():
    polars.read_parquet(part).write_parquet(sys.argv[2], compression_level=1)"""


def main(hours: int, folder: Path) -> None:
    model, random, out = woodnote.load_model(), np.random.default_rng(0), folder / "results"
    settings = Settings.for_model(model)
    with open_writer(out, settings, model=model) as writer:
        for hour in range(hours):
            scores = {label: random.random(720) for label in model.labels}
            rows = recording(f"{hour % 10}/{hour}.wav", duration_s=3600, scores=scores, settings=settings)
            writer.add(rows)
    flat = current_line(model, "new")
    line = Line(random.normal(size=len(flat.weights)).astype(np.float32), flat.bias)
    save_model(replace(with_lines(model, {"new": line}, {"new": 0.5}), name="new"), folder / "new.woodnote")
    soundfile.write(folder / "call.wav", soundscape(SITES[0], 6), 24_000)

    peer = measure([sys.executable, "-c", PEER, out, folder / "copy.parquet"], cores=1)
    for arguments in (
        ["apply", folder / "new.woodnote", "--to", out, "--no-report"],
        ["search", out, folder / "call.wav", "--to", folder / "found.csv"],
    ):
        cost = measure([sys.executable, "-m", "woodnote", *arguments], cores=1)
        ratio = cost.cpu_s / peer.cpu_s
        print(
            f"{arguments[0]}: {cost.cpu_s:.1f} s of CPU, {ratio:.1f} times the peer's, {cost.peak_mb:.0f} MB"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=2000)
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args().hours, Path(scratch))
