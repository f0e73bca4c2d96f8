"""Finding the audio behind a row of the files table, when drives come and go and folders move."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from woodnote.errors import RecordingError, WoodnoteError
from woodnote.recordings.discovery import locate
from woodnote.recordings.fingerprints import sound_of
from woodnote.recordings.identity import Recording, is_as_long

if TYPE_CHECKING:
    from woodnote.results.reading import Results


def as_analysed(results: "Results", file: Mapping[str, Any]) -> Recording:
    path, sound = results.audio_path(file["file_id"]), sound_of(file["audio_checksum"], file["duration_s"])
    return Recording(file["recording_id"], path, file["start_clock"], file["bytes_id"], sound)


def find_recording(results: "Results", file: Mapping[str, Any], audio: Path | None = None) -> Recording:
    """Look where it was analysed, in the folder `audio`, and beside the results, as they often move together.

    Only the file that was analysed is taken, or else a copy of it.
    """
    analysed = as_analysed(results, file)
    name = Path(file["input_folder"]).name
    given = [audio.resolve(), audio.resolve() / name] if audio else []
    folders = [*given, results.path.parent / name, results.path / name]
    for path in (analysed.path, *(locate(folder, file["file"]) for folder in folders)):
        if analysed.is_at(path):
            return replace(analysed, path=path)
    copies = results.files.filter(
        pl.col("copy_of") == file["file_id"], is_as_long(pl.lit(file["duration_s"]))
    )
    for copy in (as_analysed(results, row) for row in copies.iter_rows(named=True)):
        if copy.is_at_its_path():
            return copy.named(analysed.recording_id)
    if os.path.isfile(analysed.path):  # noqa: PTH113 (Path.is_file raises on a drive that fails)
        raise RecordingError(
            f"{analysed.path} is not the recording that was analysed: it has changed, or this is another "
            "card. Put the original back, or run `woodnote analyze` again."
        )
    raise RecordingError(
        f"{analysed.path} is not there. Connect its drive. If the folder {file['input_folder']} has moved, "
        "try again with `audio=` and the folder's new place."
    )


def audio_folder(given: Path | str | None) -> Path | None:
    """The value of `audio=`, checked."""
    if given is None:
        return None
    folder = Path(given).expanduser()
    if not folder.is_dir():
        raise WoodnoteError(
            f"`audio=` {given} is not a folder. Give the folder that the recordings moved to."
        )
    return folder
