"""Runs of detections as Raven selection tables and Audacity label tracks."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any

import polars as pl

from woodnote.annotations.names import tidy
from woodnote.dsp.spectrogram import RATE_HZ, WINDOW_S
from woodnote.errors import RecordingError, WoodnoteError, warn
from woodnote.exports.guard import Guard
from woodnote.exports.request import Request
from woodnote.recordings.audio import stored_times_s
from woodnote.recordings.discovery import storable
from woodnote.results.audio_paths import as_analysed, find_recording
from woodnote.results.batches import file_batches
from woodnote.stats.events import NOT_REJECTED, chosen_files
from woodnote.tables.write import as_text

# Not Raven's own `.Table.1.selections.txt`, so that an export beside the audio replaces nobody's work.
RAVEN_SUFFIX = ".woodnote.selections.txt"
AUDACITY_SUFFIX = ".woodnote.labels.txt"
_RAVEN_HEADER = (
    "Selection\tView\tChannel\tBegin Time (s)\tEnd Time (s)\tLow Freq (Hz)\tHigh Freq (Hz)\t"
    "Begin File\tBegin Path\tFile Offset (s)\tAnnotation\tScore"
)
_RAVEN_ROW = re.compile(
    r"\d+\tSpectrogram 1\t\d+(?:\t\d+\.\d{6}){2}\t0\t[\d.]+(?:\t[^\t]+){2}\t[\d.]+\t([^\t]+)\t\d\.\d{3}"
)
_AUDACITY_ROW = re.compile(r"(\d+\.\d{6})\t\d+\.\d{6}\t([^\t]+)")
# Only the audio says whether a file is time-expanded, and only ultrasound is stored in that way.
_HIGHEST_AUDIBLE_RATE_HZ = 48_000
# Window edges are whole samples apart or equal, so anything under a sample is rounding.
_TOUCHING_S = 1e-6


@dataclass(frozen=True)
class Track:
    """A recording as other programs play it, with its events as (start_s, end_s, label, score)."""

    file: dict[str, Any]
    path: Path
    length_s: float
    events: list[tuple[float, float, str, float | None]]


def write_raven(request: Request) -> None:
    """One table for each recording, or one for them all in sequence if `to` ends in .txt."""
    if request.to.suffix.lower() != ".txt":
        _write_each(request, RAVEN_SUFFIX, lambda track: _raven_lines([track]))
    else:
        _write(request, [request.to], [(request.to, _raven_lines(_tracks(request, existing_only=True)))])


def write_audacity(request: Request) -> None:
    def lines(track: Track) -> Iterator[str]:
        return (f"{start:.6f}\t{end:.6f}\t{as_text(tidy(label))}" for start, end, label, _ in track.events)

    if request.to.suffix.lower() != ".txt":
        _write_each(request, AUDACITY_SUFFIX, lines)
    elif chosen_files(request.results, request.selection).height == 1:
        _write(request, [request.to], [(request.to, lines(next(_tracks(request))))])
    else:
        raise WoodnoteError("An Audacity label file belongs to one recording. Give `to=` a folder.")


def _runs_by_file(request: Request) -> Iterator[tuple[dict[str, Any], pl.DataFrame]]:
    """Each chosen file's row with its runs, if any, in order of time. A run has its highest score.

    Unlike an event, a marker lies in one file, and covers no window that somebody rejected.
    """
    files = chosen_files(request.results, request.selection)
    rows = files.iter_rows(named=True)
    gap_s = pl.col("start_s") - pl.col("end_s").cum_max().shift().over("file_id", "label")
    for file_ids in file_batches(files):
        runs = (
            request.detections(file_ids)
            .filter(NOT_REJECTED)
            .sort("file_id", "label", "start_s")
            .with_columns(run=(gap_s > _TOUCHING_S).fill_null(True).cum_sum())
            .group_by("run")
            .agg(pl.col("file_id", "label", "start_s").first(), pl.col("end_s", "score").max())
            .sort("file_id", "start_s", "end_s", "label")
        )
        of_file = runs.partition_by("file_id", as_dict=True)
        for file_id in file_ids:
            yield next(rows), of_file.get((file_id,), runs.clear())


def _tracks(request: Request, *, existing_only: bool = False) -> Iterator[Track]:
    """Other programs play a triggered file without its gaps, and a time-expanded file slowly."""
    written = 0
    for file, events in _runs_by_file(request):
        times_s = [*events["start_s"], *events["end_s"], file["duration_s"]]
        try:
            path = find_recording(request.results, file, request.audio).path
            times_s = stored_times_s(path, times_s).tolist()
        except RecordingError as error:
            has_gaps = file["duration_s"] - file["recorded_s"] > 1 / file["sample_rate"]
            if existing_only or has_gaps or file["sample_rate"] > _HIGHEST_AUDIBLE_RATE_HZ:
                warn(f"Left out: {error}")
                continue
            path = as_analysed(request.results, file).path
        *edges_s, length_s = times_s
        starts_s, ends_s = edges_s[: events.height], edges_s[events.height :]
        yield Track(
            file, path, length_s, list(zip(starts_s, ends_s, events["label"], events["score"], strict=True))
        )
        written += 1
    if not written:
        raise WoodnoteError(
            "None of the chosen recordings can be found. Connect their drive, or give `audio=`."
        )


def _raven_lines(tracks: Iterable[Track]) -> Iterator[str]:
    """Begin and end times run on through the tracks, those without events included."""
    yield _RAVEN_HEADER
    number, before_s = 0, 0.0
    for track in tracks:
        channel = track.file["channel"]
        expansion = max(track.length_s / track.file["duration_s"], 1) if track.events else 1
        band = f"0\t{min(track.file['sample_rate'], RATE_HZ) / 2 / expansion:g}"
        names = (as_text(track.path.name), str(track.path))
        source = "\t".join(re.sub(r"[\t\r\n]", " ", storable(name)) for name in names)
        for start_s, end_s, label, score in track.events:
            number += 1
            span = f"{before_s + start_s:.6f}\t{before_s + end_s:.6f}"
            what = f"{as_text(tidy(label))}\t{'' if score is None else f'{score:.3f}'}"
            yield f"{number}\tSpectrogram 1\t{channel}\t{span}\t{band}\t{source}\t{start_s:.6f}\t{what}"
        before_s += track.length_s


def _write_each(request: Request, suffix: str, lines: Callable[[Track], Iterable[str]]) -> None:
    """A recording without events gets an empty table, which tells it from one that was not analysed."""
    request.needs_folder()
    names = _mirrored_names(request.results.files.filter("counted"))
    chosen = chosen_files(request.results, request.selection)["file_id"]
    paths = {file_id: request.to / f"{names[file_id]}{suffix}" for file_id in chosen}
    _write(
        request, paths.values(), ((paths[track.file["file_id"]], lines(track)) for track in _tracks(request))
    )


def _mirrored_names(files: pl.DataFrame) -> dict[str, str]:
    """Each file's path below its input folder, less its extension, and made distinct where that is not."""
    folders: Sequence[str] = files["input_folder"].unique().sort().to_list()
    tops = _distinct(
        {folder: Path(folder).name or "drive" for folder in folders}, lambda f: str(folders.index(f) + 1)
    )
    paths = {
        file_id: PurePosixPath(tops[folder] if len(folders) > 1 else "", file)
        for file_id, folder, file in files.select("file_id", "input_folder", "file").iter_rows()
    }
    return _distinct({file_id: str(path.with_suffix("")) for file_id, path in paths.items()}, str)


def _distinct(names: dict[str, str], tag: Callable[[str], str]) -> dict[str, str]:
    """Windows and macOS take names that differ only in case for the same file."""
    uses = Counter(name.casefold() for name in names.values())
    return {key: f"{name}.{tag(key)}" if uses[name.casefold()] > 1 else name for key, name in names.items()}


def _write(request: Request, paths: Iterable[Path], files: Iterable[tuple[Path, Iterable[str]]]) -> None:
    """All `paths` are checked first, so that a refusal leaves the earlier export whole."""
    recognise = partial(
        _is_exported, labels={as_text(tidy(label)) for label in (*request.results.labels, *request.labels)}
    )
    with Guard(request.results.path) as guard:
        for path in paths:
            guard.check(path, recognise)
        for path, lines in files:
            with guard.replacing(path, recognise) as new, new.open("w", encoding="utf-8") as file:
                file.writelines(f"{line}\n" for line in lines)


def _is_exported(path: Path, labels: set[str]) -> bool:
    """Whether each line is as written here: one of the model's labels, in Audacity on a window's edge."""
    with path.open(encoding="utf-8", errors="replace") as file:
        lines = (line.removesuffix("\n") for line in file)
        first = next(lines)
        if first == _RAVEN_HEADER:
            return all((row := _RAVEN_ROW.fullmatch(line)) and row[1] in labels for line in lines)
        rows = map(_AUDACITY_ROW.fullmatch, chain([first], lines))
        return path.name.endswith(AUDACITY_SUFFIX) and all(
            row and row[2] in labels and float(row[1]) % WINDOW_S == 0 for row in rows
        )
