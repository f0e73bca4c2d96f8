"""Made-up results, stored by the real writer, for tests and benchmarks that need no audio.

results = make_results(tmp_path / "results", [recording("oak/a.wav", scores={"birds": [0.9, 0.1]})])
"""

import hashlib
import math
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from woodnote.analysis.rows import FileRow, RecordingRows, file_id
from woodnote.analysis.settings import Settings
from woodnote.indices.presets import BAND_COLUMNS, BANDS
from woodnote.model.space import EMBEDDING_SIZE, RESIDUAL_SIZE
from woodnote.results.folder import open_writer
from woodnote.results.reading import open_results
from woodnote.taxonomy import SOURCES

START = datetime(2024, 5, 1, 5)


def make_settings(labels=SOURCES, **options):
    """Every threshold is 0.5."""
    thresholds = dict.fromkeys(labels, 0.5)
    return Settings(
        model_fingerprint="made-up",
        model_name="made-up",
        labels=tuple(labels),
        thresholds=thresholds,
        **options,
    )


SETTINGS = make_settings()


def recording(
    file="oak/20240501_050000.wav",
    *,
    start=START,
    duration_s=60.0,
    scores=None,
    indices=None,
    windows=None,
    input_folder="/cards",
    settings=SETTINGS,
    **file_row,
):
    """The rows of one recording, which need not exist.

    `scores` maps labels, and `indices` maps index columns, to one value or to one for each row; NaN is
    stored as null. Other scores are 0 and other indices 0.5. `windows` sets any other window column, such as
    `novelty`, `flag` or `start_s`. Other keywords go to FileRow, such as `recorder` or `status="skipped"`.
    """
    own_id = file_id(input_folder, file)
    row = FileRow(
        file_id=own_id,
        file=file,
        input_folder=str(Path(input_folder)),
        recording_id=hashlib.sha256(own_id.encode()).hexdigest()[:24],
        size_bytes=round(duration_s * 48_000) + 44,
        modified_ns=1,
        start_clock=start,
        time_source="name" if start else None,
        status="ok",
    )
    if file_row.get("status") == "skipped":
        return RecordingRows(replace(row, **{"problem": "It holds no audio."} | file_row))
    audio = {
        "duration_s": duration_s,
        "recorded_s": duration_s,
        "sample_rate": 24_000,
        "channels": 1,
        "channel": 1,
    }
    rng = np.random.default_rng(list(own_id.encode()))

    window_rows = _spans(duration_s, 5.0)
    count = len(window_rows["start_s"])
    window_rows |= {f"{label}_score": np.zeros(count, np.float32) for label in settings.labels}
    window_rows |= {
        "novelty": rng.random(count, np.float32),
        "flag": np.full(count, None),
        "embedding": rng.integers(-127, 128, (count, EMBEDDING_SIZE), np.int8),
        "residual": rng.spawn(1)[0].integers(1, 256, (count, RESIDUAL_SIZE), np.uint8),
    }
    _fill(
        window_rows, {f"{label}_score": values for label, values in (scores or {}).items()} | (windows or {})
    )

    index_rows = _spans(duration_s, settings.index_seconds)
    count = len(index_rows["start_s"])
    index_rows["recorded_s"] = index_rows["end_s"] - index_rows["start_s"]
    index_rows |= {
        name: np.full(count, -50.0 if name == "level_dbfs" else 0.5) for name in settings.index_columns
    }
    index_rows |= {name: rng.integers(0, 256, (count, BANDS), np.uint8) for name in BAND_COLUMNS}
    index_rows["problem"] = np.full(count, None)
    _fill(index_rows, indices or {})
    return RecordingRows(replace(row, **audio | file_row), {"windows": window_rows, "indices": index_rows})


def write_results(folder, recordings, settings=SETTINGS):
    """Store any number of recordings, which may come from a generator."""
    with open_writer(Path(folder), settings) as writer:
        for rows in recordings:
            writer.add(rows)
    return Path(folder)


def make_results(folder, recordings, settings=SETTINGS, **reading):
    """Store recordings and open them. Other keywords go to open_results."""
    return open_results(write_results(folder, recordings, settings), **reading)


def _spans(duration_s, length_s):
    starts = np.arange(math.ceil(duration_s / length_s)) * length_s
    return {"start_s": starts, "end_s": np.minimum(starts + length_s, duration_s)}


def _fill(columns, values):
    for name, value in values.items():
        columns[name][:] = value
