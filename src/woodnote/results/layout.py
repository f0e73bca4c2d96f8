"""Where things lie in a results folder.

Each table is a folder of Parquet parts. Parts of the same name hold the same recordings, so all
that is known of one recording can be read or replaced without touching the other parts.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl

import woodnote
from woodnote.analysis.settings import Settings
from woodnote.errors import WoodnoteError
from woodnote.recordings.discovery import storable
from woodnote.results.schema import TABLES, stored_schemas
from woodnote.storage import replacing

FORMAT_VERSION = 1
MANIFEST = "woodnote.json"
# The demo keeps its audio in this folder of its results.
SIMULATED = "simulated-recordings"
MAX_JSON_BYTES = 1_000_000


def part_path(folder: Path, table: str, part: int) -> Path:
    return folder / table / f"part-{part:05d}.parquet"


def list_parts(folder: Path, table: str) -> list[int]:
    return sorted(int(path.stem[-5:]) for path in (folder / table).glob(f"part-{'[0-9]' * 5}.parquet"))


def last_saved_ns(folder: Path) -> int:
    """The file time of the newest part, or 0 if there is none."""
    return max(
        (part_path(folder, "files", part).stat().st_mtime_ns for part in list_parts(folder, "files")),
        default=0,
    )


def scan_parts(folder: Path, table: str, parts: list[int], settings: Settings) -> pl.LazyFrame:
    schema = stored_schemas(settings)[table]
    if not parts:
        return pl.LazyFrame(schema=schema)
    # Brackets in the folder's name are not a pattern.
    return pl.scan_parquet([part_path(folder, table, part) for part in parts], schema=schema, glob=False)


def read_part(folder: Path, table: str, part: int, settings: Settings) -> pl.DataFrame:
    with _naming_damage(folder, table, part):
        # From bytes, as Windows cannot replace a file that a frame still maps.
        return pl.read_parquet(
            part_path(folder, table, part).read_bytes(), schema=stored_schemas(settings)[table]
        )


def read_files(folder: Path, settings: Settings) -> pl.DataFrame:
    """The stored files table with each row's `part`, after checking that its other rows are there."""
    frames = [pl.DataFrame(schema={**stored_schemas(settings)["files"], "part": pl.Int32})]
    for part in list_parts(folder, "files"):
        frames.append(read_part(folder, "files", part, settings).with_columns(part=pl.lit(part, pl.Int32)))
        for table in TABLES[1:]:
            with _naming_damage(folder, table, part):
                count_rows(folder, table, part, settings)
    return pl.concat(frames, rechunk=True)


def count_rows(folder: Path, table: str, part: int, settings: Settings) -> int:
    """Reads only the part's footer."""
    return int(scan_parts(folder, table, [part], settings).select(pl.len()).collect().item())


@contextmanager
def _naming_damage(folder: Path, table: str, part: int) -> Iterator[None]:
    try:
        yield
    except (OSError, pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise WoodnoteError(
            f"Cannot read {part_path(folder, table, part)}: {str(error).splitlines()[0]}. Restore it from a "
            f"backup, or delete {part_path(folder, 'files', part)} and run `woodnote analyze` again, which "
            "redoes only the recordings of that part."
        ) from error


def write_manifest(folder: Path, settings: Settings) -> None:
    manifest = {
        "format_version": FORMAT_VERSION,
        "woodnote_version": woodnote.__version__,
        "settings": json.loads(settings.to_json()),
    }
    write_json(folder / MANIFEST, manifest)


def check_path(folder: Path) -> None:
    """polars opens only paths that are valid Unicode."""
    if (name := storable(str(folder))) != str(folder):
        raise WoodnoteError(
            f"The path {name} is not text in this system's encoding. Keep the results in a folder with a "
            "plain name, or set PYTHONUTF8=1 if the name is UTF-8."
        )


def read_settings(folder: Path) -> Settings:
    check_path(folder)
    if not (folder / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise WoodnoteError(
            f"{folder} is not a results folder: {cause}. Give the folder that `woodnote analyze --out` wrote."
        )
    manifest = read_json(folder / MANIFEST)
    if manifest.get("format_version") != FORMAT_VERSION:
        raise WoodnoteError(
            f"{folder} has results of format version {manifest.get('format_version')}, and this Woodnote "
            f"reads version {FORMAT_VERSION}. Upgrade Woodnote, or analyse into a new results folder."
        )
    try:
        return Settings.from_json(json.dumps(manifest.get("settings")))
    except WoodnoteError as error:
        raise WoodnoteError(f"{folder / MANIFEST}: {error}") from error


def write_json(path: Path, content: object) -> None:
    with replacing(path) as partial:
        partial.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def read_json(path: Path) -> dict[str, object]:
    try:
        with path.open("rb") as stream:
            content = json.loads(stream.read(MAX_JSON_BYTES))
        if not isinstance(content, dict):
            raise ValueError("it holds no named values")
    except (OSError, ValueError, RecursionError) as error:
        raise WoodnoteError(
            f"Cannot read {path}: {error}. Restore it from a backup, or analyse into a new results folder."
        ) from error
    return content
