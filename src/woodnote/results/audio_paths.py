"""Finding the audio behind a row of the files table, when drives come and go and folders move."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from woodnote.annotations.store import Recording
from woodnote.errors import RecordingError, WoodnoteError
from woodnote.recordings.discovery import locate

if TYPE_CHECKING:
    from woodnote.results.reading import Results


def as_analysed(results: "Results", file: Mapping[str, Any]) -> Recording:
    return Recording(file["recording_id"], results.audio_path(file["file_id"]), file["start_clock"])


def find_recording(results: "Results", file: Mapping[str, Any], audio: Path | None = None) -> Recording:
    """Look where it was analysed, in the folder `audio`, and beside the results, as they often move together.

    Only a file with the analysed recording's id is taken.
    """
    analysed = as_analysed(results, file)
    name = Path(file["input_folder"]).name
    given = [audio.resolve(), audio.resolve() / name] if audio else []
    folders = [*given, results.path.parent / name, results.path / name]
    for path in (analysed.path, *(locate(folder, file["file"]) for folder in folders)):
        if analysed.is_at(path):
            return Recording(analysed.recording_id, path, analysed.start_clock)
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
