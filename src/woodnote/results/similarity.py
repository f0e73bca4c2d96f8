"""Ranking stored windows by how much they sound like some clips."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from woodnote.analysis.windows import Window, read_windows
from woodnote.dsp.spectrogram import RATE_HZ, WINDOW_S, Floats
from woodnote.errors import RecordingError, WoodnoteError
from woodnote.model.model import Model
from woodnote.recordings.audio import open_audio
from woodnote.results.reading import Results
from woodnote.results.selection import Selection

MAX_CLIP_S = 600
_BATCH = 100_000


def clip_direction(path: Path, model: Model) -> Floats:
    """The mean embedding of a clip's windows, of length 1. A RecordingError says why there is none."""
    with open_audio(path) as stream:
        windows = list(
            islice(read_windows(stream.blocks(RATE_HZ), stream.sample_rate), MAX_CLIP_S // WINDOW_S + 1)
        )
    if len(windows) > MAX_CLIP_S // WINDOW_S:
        raise RecordingError(
            f"It is longer than {MAX_CLIP_S // 60} minutes. Cut out the sound that you seek."
        )
    sounding: list[Window] = [window for window in windows if window.usable and len(window.power)]
    if not sounding:
        raise RecordingError("It holds no sound to search for.")
    embeddings = model.predict_clips([window.samples for window in sounding]).embedding
    mean = np.array([len(window.samples) for window in sounding], np.float32) @ embeddings
    return np.asarray(mean / (np.linalg.norm(mean) + 1e-12), np.float32)


def most_similar(
    results: Results, directions: Sequence[Floats], limit: int, selection: Selection
) -> pl.DataFrame:
    """The windows that count, by the cosine between their embedding and the nearest of `directions`."""
    if limit < 1:
        raise WoodnoteError(f"`limit=` is {limit}. Give 1 or more.")
    keys = ("file_id", "file", "site", "start_s", "end_s", "time", "utc_offset_s")
    scan = results.scan_stored().filter(
        "counted", pl.col("novelty").is_not_null(), selection.in_place_and_time()
    )
    scan = scan.select(*keys, "embedding")
    best = scan.clear().select(*keys, similarity=pl.lit(0, pl.Float32)).collect()
    for windows in scan.collect_batches(chunk_size=_BATCH):
        embeddings = windows["embedding"].to_numpy().astype(np.float32).reshape(-1, len(directions[0]))
        lengths = np.linalg.norm(embeddings, axis=1) + 1e-12
        similarity = (embeddings @ np.transpose(directions)).max(axis=1) / lengths
        ranked = windows.select(*keys, similarity=pl.Series(similarity.clip(-1, 1), dtype=pl.Float32))
        best = _first(pl.concat([best, ranked]), limit)
    return best


def _first(windows: pl.DataFrame, limit: int) -> pl.DataFrame:
    order = ("similarity", "file", "file_id", "start_s")
    return windows.lazy().sort(order, descending=[True, False, False, False]).head(limit).collect()
