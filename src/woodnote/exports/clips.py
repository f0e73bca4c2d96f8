"""Chosen windows as audio files, one folder for each label, with a table of where they came from."""

import io
import logging
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl
import soundfile

from woodnote.errors import RecordingError, WoodnoteError, warn
from woodnote.exports.guard import Guard
from woodnote.exports.request import Request
from woodnote.exports.tables import is_exported_table, write_table
from woodnote.exports.voices import SPANS, SPEECH, voices
from woodnote.recordings.audio import open_audio
from woodnote.recordings.silences import in_frames, inside
from woodnote.results.audio_paths import find_recording
from woodnote.results.batches import file_batches
from woodnote.stats.events import NOT_REJECTED, RANK, chosen_files
from woodnote.storage import writing
from woodnote.wording import counted

_log = logging.getLogger(__name__)

USUAL_LIMIT = 100
MAX_SURROUNDINGS_S = 60.0
# Voices are looked for in this many times more windows than are wanted, and again if too few are left.
_DEEPER = 8
INDEX = "clips.csv"
_COLUMNS = (
    "clip",
    "label",
    "score",
    "site",
    "time",
    "utc_offset_s",
    "file",
    "start_s",
    "end_s",
    "clip_start_s",
    "status",
    "silenced_s",
)
_NOT_IN_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]|^[. -]|[. ]$|(?i:^(?=(con|prn|aux|nul|com\d|lpt\d)$))')


def write_clips(request: Request, *, limit: int = USUAL_LIMIT, surroundings_s: float = 0.0) -> None:
    """Each label's `limit` most certain windows, at their own rate and level, from the analysed channel."""
    request.needs_folder()
    if limit < 1:
        raise WoodnoteError("Give a `limit=` from 1 up.")
    results, index = request.results, request.to / INDEX
    Guard(results.path).check(index, partial(is_exported_table, columns=_COLUMNS))
    chosen = _best(request, limit)
    if chosen.is_empty():
        raise WoodnoteError(
            "No window matches. Choose a longer period, another label or a lower `min_score=`."
        )
    chosen = chosen.with_columns(clip=pl.Series(map(clip_name, chosen.iter_rows(named=True))))
    listed = (
        pl.read_csv(index, infer_schema=False, raise_if_empty=False) if index.exists() else pl.DataFrame()
    )
    earlier = [name.removeprefix("'") for name in listed.get_column("clip", default=pl.Series()).drop_nulls()]
    written = cut_clips(request, chosen, request.to, surroundings_s=surroundings_s, listed=earlier)
    write_table(written.select(_COLUMNS).lazy(), index, results=results)


def cut_clips(
    request: Request,
    windows: pl.DataFrame,
    folder: Path,
    *,
    surroundings_s: float = 0.0,
    listed: Collection[str] = (),
    partly_silent: bool = False,
) -> pl.DataFrame:
    """Write each window to its `clip` below `folder`, and return those that were written.

    A clip that is longer than its window has the columns `from_s` and `to_s`. The clips take the place of
    those that were exported there before, which an earlier list has `listed`. Voices are silenced. A window
    that would lose any of its own sound is left out, or with `partly_silent` one that would lose all of it.
    """
    results = request.results
    if not 0 <= surroundings_s <= MAX_SURROUNDINGS_S:
        raise WoodnoteError(f"Give `surroundings_s=` from 0 to {MAX_SURROUNDINGS_S:g} s.")
    for recordings in results.files["input_folder"].unique():
        if folder.resolve().is_relative_to(recordings):
            raise WoodnoteError(
                f"Clips in {recordings} would be analysed as recordings. Give `to=` another folder."
            )
    from_s, to_s = ("from_s", "to_s") if "from_s" in windows else ("start_s", "end_s")
    windows = windows.with_columns(
        clip_start_s=(pl.col(from_s) - surroundings_s).clip(0), clip_end_s=pl.col(to_s) + surroundings_s
    )
    spans = _voices(request, windows["file_id"].to_list())
    windows = windows.with_columns(
        lost_s=_silenced_s(request, windows, spans, "start_s", "end_s"),
        silenced_s=_silenced_s(request, windows, spans, "clip_start_s", "clip_end_s"),
    )
    length_s = (pl.col("end_s") - pl.col("start_s")).round(3)
    wanted = windows.height
    windows = windows.filter(pl.col("lost_s") < length_s if partly_silent else pl.col("lost_s") == 0)
    spans_of = spans.select("file_id", "start_s", "end_s").rows_by_key("file_id")
    files = {row["file_id"]: row for row in results.files.join(windows, on="file_id", how="semi").to_dicts()}
    there = {path for pattern in ("*.wav", "*/*.wav") for path in folder.glob(pattern)}
    in_list = {folder / name for name in listed}
    written: set[str] = set()
    with Guard(results.path) as guard:
        earlier = {path for path in there if path in in_list or guard.is_recorded(path)}
        for path in sorted(earlier):
            guard.check(path, in_list.__contains__)
        for (file_id,), rows in windows.sort("file_id", "start_s").group_by("file_id", maintain_order=True):
            try:
                for name, wav in _cut(request, files[file_id], rows, spans_of.get(file_id, [])):
                    with guard.replacing(folder / name, in_list.__contains__) as new:
                        new.write_bytes(wav)
                    written.add(name)
            except RecordingError as error:
                warn(f"Left out {files[file_id]['file']}: {error}")
    if files and not written:
        raise WoodnoteError(
            "None of the chosen windows could be read. Connect their drive, or give `audio=`."
        )
    others = there - {folder / name for name in written}
    _remove(others & earlier, folder)
    if foreign := others - earlier:
        warn(f"{folder} holds {counted(len(foreign), 'WAV file')} not in the list, such as {min(foreign)}.")
    done = windows.filter(pl.col("clip").is_in(written))
    _describe_voices(request, done, left_out=wanted - windows.height)
    return done


def _voices(request: Request, file_ids: list[str]) -> pl.DataFrame:
    if set(request.labels) <= set(request.with_voices):
        return pl.DataFrame(schema=SPANS)
    try:
        return voices(request.results, request.decisions, file_ids)
    except WoodnoteError as error:
        raise WoodnoteError(f"{error} Or give `keep_voices=True` for clips that may hold them.") from error


def _silenced_s(request: Request, rows: pl.DataFrame, spans: pl.DataFrame, start: str, end: str) -> pl.Series:
    """How much of each row would be silenced: the difference of the spans' running totals at its two ends."""
    length_s = pl.col("end_s") - pl.col("start_s")
    totals = spans.select("file_id", "end_s", at_s="start_s", total_s=length_s.cum_sum().over("file_id"))

    def before_s(edge: str) -> pl.Series:
        edges = rows.select("file_id", at_s=edge).with_row_index().sort("at_s")
        edges = edges.join_asof(totals, on="at_s", by="file_id", check_sortedness=False).sort("index")
        return (edges["total_s"] - (edges["end_s"] - edges["at_s"]).clip(0)).fill_null(0)

    return ((before_s(end) - before_s(start)) * ~rows["label"].is_in(request.with_voices)).round(3)


def _describe_voices(request: Request, clips: pl.DataFrame, left_out: int) -> None:
    silenced, kept = (clips["silenced_s"] > 0).sum(), clips["label"].is_in(request.with_voices).sum()
    did = [f"left out {counted(left_out, 'clip')}"] * (left_out > 0)
    did += [f"silenced parts of {counted(int(silenced), 'clip')}"] * (silenced > 0)
    if did:
        warn(f"To keep out voices, Woodnote {' and '.join(did)}. `keep_voices=True` exports all the sound.")
    elif kept < clips.height:
        _log.info("Woodnote heard no voice to keep out of the clips. It can miss a faint one.")
    if kept:
        _log.info(f"{counted(int(kept), 'clip')} may hold people's voices, as you asked.")


def _remove(clips: Collection[Path], folder: Path) -> None:
    for path in clips:
        with writing(path):
            path.unlink()
            if path.parent != folder and not any(path.parent.iterdir()):
                path.parent.rmdir()
    if clips:
        _log.info(f"Removed {counted(len(clips), 'clip')} of an earlier export.")


def _best(request: Request, limit: int) -> pl.DataFrame:
    """Each label's most certain windows, with a further one for each of them that may hold a voice."""
    labels = tuple(label for label in request.labels if label != SPEECH or label in request.with_voices)
    labels = labels or request.labels
    if labels != request.labels:
        _log.info(f"Clips of {SPEECH} are written only with `label='{SPEECH}'` or `keep_voices=True`.")
    depth, best = limit, []
    while labels:
        depth *= _DEEPER
        rows, totals = _most_certain(replace(request, labels=labels), depth)
        spans = _voices(request, rows["file_id"].unique().to_list())
        rows = rows.with_columns(clear=_silenced_s(request, rows, spans, "start_s", "end_s") == 0)
        clear = Counter(rows.filter("clear")["label"])
        short = tuple(label for label in labels if clear[label] < limit and totals[label] > depth)
        for label in labels:
            if label not in short and totals[label] > limit:
                warn(
                    f"{label}: the {limit:,} most certain of {totals[label]:,} windows. `limit=` gives more."
                )
        place = pl.when("clear").then(pl.col("clear").cum_sum()).otherwise(pl.int_range(pl.len()) + 1)
        best.append(rows.filter(place.over("label") <= limit, ~pl.col("label").is_in(short)))
        labels = short
    return pl.concat(best).sort("label", maintain_order=True)


def _most_certain(request: Request, count: int) -> tuple[pl.DataFrame, Counter[str]]:
    """The first `count` windows of each label, and how many it has."""

    def first(rows: pl.DataFrame) -> pl.DataFrame:
        rows = rows.filter(RANK.top_k(count).min().over("label") <= RANK)
        rows = rows.sort(-RANK, "file_id", "start_s")
        return rows.filter(pl.int_range(pl.len()).over("label") < count)

    best, totals = [], Counter[str]()
    for file_ids in file_batches(chosen_files(request.results, request.selection)):
        found = request.detections(file_ids).filter(NOT_REJECTED)
        totals.update(dict(found["label"].value_counts().rows()))
        best.append(first(found))
    return first(pl.concat(best)), totals


def clip_name(window: dict[str, Any]) -> str:
    """The id keeps equal names from different recorders apart."""
    source = f"{_safe(PurePosixPath(window['file']).stem)}_{window['start_s']:.1f}s_{window['file_id'][:6]}"
    score = "heard" if window["score"] is None else f"{window['score']:.3f}"
    return f"{_safe(window['label'])}/{score}_{source}.wav"


def _cut(
    request: Request, file: dict[str, Any], windows: pl.DataFrame, spans: list[Any]
) -> Iterator[tuple[str, bytes]]:
    path = find_recording(request.results, file, request.audio).path
    with open_audio(path, channel=file["channel"]) as stream:
        silences = in_frames(spans, stream.sample_rate)
        for name, label, start_s, end_s in windows["clip", "label", "clip_start_s", "clip_end_s"].iter_rows():
            samples = stream.clip(start_s, end_s, rate_hz=stream.sample_rate)
            if not len(samples):
                raise RecordingError(f"It cannot be read at {start_s:g} s. Check its drive.")
            if label not in request.with_voices:
                at = round(start_s * stream.sample_rate)
                for first, last in inside(silences, at, at + len(samples)):
                    samples[first - at : last - at] = 0
            # In memory first, so that a full disk is an OSError and not a failure inside libsndfile.
            wav = io.BytesIO()
            subtype = "PCM_24" if abs(samples).max() <= 1 else "FLOAT"
            soundfile.write(wav, samples, stream.sample_rate, format="WAV", subtype=subtype)
            yield name, wav.getvalue()


def _safe(name: str) -> str:
    """A name that every file system takes, that stays in its folder, and has no minus for absence."""
    return _NOT_IN_NAMES.sub("_", name[:60])
