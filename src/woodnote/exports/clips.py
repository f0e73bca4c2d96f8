"""Chosen windows as audio files, one folder for each label, with a table of where they came from."""

import io
import re
from pathlib import Path
from typing import Any

import polars as pl
import soundfile

from woodnote.errors import RecordingError, WoodnoteError, warn
from woodnote.exports.events import detections
from woodnote.exports.request import Request
from woodnote.exports.tables import write_table
from woodnote.recordings.audio import open_audio
from woodnote.recordings.discovery import storable
from woodnote.results.audio_paths import find_recording
from woodnote.storage import replacing

USUAL_LIMIT = 100
MAX_SURROUNDINGS_S = 60.0
INDEX = "clips.csv"
_NOT_IN_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^[. ]|[. ]$|(?i:^(?=(con|prn|aux|nul|com\d|lpt\d)$))')


def write_clips(request: Request, *, limit: int = USUAL_LIMIT, surroundings_s: float = 0.0) -> None:
    """Each label's `limit` highest windows, at their own rate and level, from the analysed channel."""
    request.needs_folder()
    if limit < 1 or not 0 <= surroundings_s <= MAX_SURROUNDINGS_S:
        raise WoodnoteError(
            f"Give a `limit=` from 1 up, and `surroundings_s=` from 0 to {MAX_SURROUNDINGS_S:g} s."
        )
    results = request.results
    for folder in results.files["input_folder"].unique():
        if request.to.resolve().is_relative_to(folder):
            raise WoodnoteError(
                f"Clips in {folder} would be analysed as recordings. Give `to=` another folder."
            )

    chosen = pl.concat(_best(request, label, limit) for label in request.labels)
    if chosen.is_empty():
        raise WoodnoteError(
            "No window matches. Choose a longer period, another label or a lower `min_score=`."
        )
    files = {
        file["file_id"]: file for file in results.files.join(chosen, on="file_id", how="semi").to_dicts()
    }
    written = []
    for (file_id,), windows in chosen.sort("file_id", "start_s").group_by("file_id", maintain_order=True):
        file = files[file_id]
        try:
            path = find_recording(results, file, request.audio).path
            written.append(_cut(path, file, windows, request.to, surroundings_s))
        except RecordingError as error:
            warn(f"Left out {file['file']}: {error}")
    if not written:
        raise WoodnoteError(
            "None of the chosen windows could be read. Connect their drive, or give `audio=`."
        )
    index = pl.concat(written).sort("label", "score", "clip", descending=[False, True, False])
    place = ("site", "time", "utc_offset_s", "file", "start_s", "end_s", "clip_start_s")
    write_table(index.select("clip", "label", "score", *place).lazy(), request.to / INDEX, results=results)


def _best(request: Request, label: str, limit: int) -> pl.DataFrame:
    found = detections(request.results, [label], request.selection).collect(engine="streaming")
    if found.height > limit:
        warn(f"{label}: the {limit:,} highest of {found.height:,} windows. `limit=` gives more.")
    return found.sort("score", "file_id", "start_s", descending=[True, False, False]).head(limit)


def _cut(
    path: Path, file: dict[str, Any], windows: pl.DataFrame, to: Path, surroundings_s: float
) -> pl.DataFrame:
    windows = windows.with_columns(clip_start_s=(pl.col("start_s") - surroundings_s).clip(0))
    names = []
    with open_audio(path, channel=file["channel"]) as stream:
        for window in windows.iter_rows(named=True):
            samples = stream.clip(
                window["clip_start_s"], window["end_s"] + surroundings_s, rate_hz=stream.sample_rate
            )
            if not len(samples):
                raise RecordingError(f"It cannot be read at {window['start_s']:g} s. Check its drive.")
            # The id keeps equal names from different recorders apart.
            source = f"{_safe(storable(path.stem))}_{window['start_s']:.1f}s_{file['file_id'][:6]}"
            names.append(f"{_safe(window['label'])}/{window['score']:.3f}_{source}.wav")
            # In memory first, so that a full disk is an OSError and not a failure inside libsndfile.
            wav = io.BytesIO()
            subtype = "PCM_24" if abs(samples).max() <= 1 else "FLOAT"
            soundfile.write(wav, samples, stream.sample_rate, format="WAV", subtype=subtype)
            with replacing(to / names[-1]) as partial:
                partial.write_bytes(wav.getvalue())
    return windows.with_columns(clip=pl.Series(names), site=pl.lit(file["site"]), file=pl.lit(file["file"]))


def _safe(name: str) -> str:
    """A name that every file system takes, and that leads out of no folder."""
    return _NOT_IN_NAMES.sub("_", name[:60])
