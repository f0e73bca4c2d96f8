"""The cost of `redact` on WAV files with made-up scores. The peer is Python's shutil, copying them."""

import argparse
import shutil
import sys
import tempfile
from datetime import timedelta
from pathlib import Path

import numpy as np
import soundfile
from measuring import measure

from woodnote.recordings.audio import open_audio
from woodnote.recordings.fingerprints import bytes_id

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.results.factory import START, recording, write_results

RATE_HZ = 48_000
PEER = "import shutil, sys; shutil.copytree(*sys.argv[1:])"


def main(files: int, seconds: int, folder: Path) -> None:
    random, cards, copies = np.random.default_rng(0), folder / "cards", folder / "copies"
    cards.mkdir()
    rows = []
    for number in range(files):
        start = START + timedelta(hours=number)
        path = cards / f"{start:%Y%m%d_%H%M%S}.wav"
        soundfile.write(path, random.integers(-999, 999, seconds * RATE_HZ, np.int16), RATE_HZ)
        with open_audio(path) as stream:
            list(stream.blocks())
        identity = {"bytes_id": bytes_id(path, start), "audio_checksum": stream.checksum}
        scores = {"speech": random.random(seconds // 5) < 0.05}
        rows.append(
            recording(
                path.name, input_folder=cards, start=start, duration_s=seconds, scores=scores, **identity
            )
        )
    results = write_results(folder / "results", rows)

    commands = {
        "peer": ["-c", PEER, cards, copies],
        "redact": ["-m", "woodnote", "redact", results, "--to", copies],
    }
    costs: dict[str, list[float]] = {name: [] for name in commands}
    for name in [*commands] * 3:
        shutil.rmtree(copies, ignore_errors=True)
        costs[name].append(measure([sys.executable, *commands[name]], cores=1).cpu_s)
    again = measure([sys.executable, *commands["redact"]], cores=1)
    peer, own = (np.median(each) for each in costs.values())
    print(f"{files} files of {seconds} s, {files * seconds * RATE_HZ * 2 / 1e9:.1f} GB: {own:.1f} s of CPU,")
    print(f"{own / peer:.2f} times the peer's. A second run: {again.cpu_s:.1f} s, {again.peak_mb:.0f} MB.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=600)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(given.files, given.seconds, Path(scratch))
