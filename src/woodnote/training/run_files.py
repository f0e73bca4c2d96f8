"""A study's runs on disk, one small JSON file each."""

import json
from dataclasses import asdict
from pathlib import Path

from woodnote.errors import WoodnoteError
from woodnote.storage import replacing
from woodnote.training.history import Epoch, Run

FORMAT_VERSION = 1
_MAX_BYTES = 20_000_000


def save_run(run: Run, path: Path) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps({"format_version": FORMAT_VERSION, **asdict(run)}), encoding="utf-8")


def load_run(path: Path) -> Run:
    try:
        with path.open("rb") as stream:
            stored = json.loads(stream.read(_MAX_BYTES))
        if stored.pop("format_version") != FORMAT_VERSION:
            raise ValueError("another format version")
        history = tuple(Epoch(**epoch) for epoch in stored.pop("history"))
        return Run(history=history, **stored)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise WoodnoteError(
            f"Cannot read the run {path} ({error}). Delete it to train that run again."
        ) from error
