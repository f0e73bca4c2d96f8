"""The results folder keeps a copy of the last weather table, so that later reports still show it."""

import shutil
from pathlib import Path

from woodnote.storage import replacing

_FOLDER = "weather-copy"


def keep(results_folder: Path, table: Path) -> None:
    copy = results_folder / _FOLDER / table.name
    earlier = kept(results_folder)
    with replacing(copy) as partial:
        shutil.copyfile(table, partial)
    if earlier and not earlier.samefile(copy):
        earlier.unlink()


def kept(results_folder: Path) -> Path | None:
    return next((results_folder / _FOLDER).glob("[!.]*"), None)
