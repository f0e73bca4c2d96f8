"""A study's runs on disk, one small JSON file each."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from woodnote.errors import WoodnoteError
from woodnote.storage import replacing
from woodnote.training.history import Run

_MAX_BYTES = 20_000_000


class _RunFile(BaseModel):
    format_version: Literal[1]
    run: Run


def save_run(run: Run, path: Path) -> None:
    with replacing(path) as partial:
        partial.write_text(_RunFile(format_version=1, run=run).model_dump_json(), encoding="utf-8")


def load_run(path: Path) -> Run:
    try:
        with path.open("rb") as stream:
            return _RunFile.model_validate_json(stream.read(_MAX_BYTES), strict=True).run
    except (OSError, ValidationError) as error:
        raise WoodnoteError(
            f"Cannot read {path}: it is damaged, or not a run of this version of Woodnote. "
            "Delete it to train that run again."
        ) from error
