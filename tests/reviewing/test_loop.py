import shutil

import numpy as np
import polars as pl
import soundfile

import woodnote
from tests.reviewing.forest import ask, client_of, decide, noise, serving

RATE_HZ = 24_000


def record(folder, hour):
    """Six windows of noise and a steady tone, with a rising whoop in every other one."""
    rng = np.random.default_rng(hour)
    samples = noise(30, seed=hour, level=rng.uniform(0.002, 0.004), rate_hz=RATE_HZ)
    samples += 0.004 * np.sin(0.7 * np.arange(len(samples)))
    time_s = np.arange(RATE_HZ) / RATE_HZ
    for second in (1, 3, 11, 13, 21, 23):
        whoop = np.sin(2 * np.pi * (rng.uniform(700, 800) + 400 * time_s) * time_s) * np.hanning(RATE_HZ)
        samples[second * RATE_HZ : (second + 1) * RATE_HZ] += 0.2 * whoop
    folder.mkdir(exist_ok=True)
    soundfile.write(folder / f"20240501_{hour:02}0000.wav", samples, RATE_HZ)


def test_analyse_label_adapt_and_analyse_again_after_the_folder_has_moved(tmp_path):
    for hour in range(6):
        record(tmp_path / "cards", hour)
    woodnote.analyze(tmp_path / "cards", tmp_path / "results", workers=1, report=False)
    with serving(tmp_path / "results") as app, client_of(app) as client:
        for window in ask(client, "time"):
            decide(client, window, {"whoop": "absent" if window["start_s"] % 10 else "present"})

    shutil.rmtree(tmp_path / "results")
    shutil.move(tmp_path / "cards", tmp_path / "archive")
    woodnote.analyze(tmp_path / "archive", tmp_path / "later", workers=1, report=False)
    model = tmp_path / "forest.woodnote"
    woodnote.adapt(app.labels, out=model)

    record(tmp_path / "archive", 12)
    adapted = woodnote.analyze(
        tmp_path / "archive", tmp_path / "adapted", model=model, workers=1, report=False
    )
    unlabelled = adapted.windows.filter(pl.col("file") == "20240501_120000.wav")
    assert unlabelled["whoop"].to_list() == [1, 0, 1, 0, 1, 0]
    with serving(adapted.path) as again, client_of(again) as client:
        assert again.labels == app.labels
        assert len(ask(client, "labelled", "whoop")) == 36
