"""Starting or resuming a results folder, and bringing its format, tables and model up to date."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from pathlib import Path

import polars as pl

from woodnote.analysis.settings import Settings
from woodnote.columns import Table
from woodnote.errors import WoodnoteError
from woodnote.model.file import IN_RESULTS, find_bundled, load_model, save_model
from woodnote.model.model import Model
from woodnote.results.commit import LOCK, Frames, commit, locked
from woodnote.results.frames import with_all_columns
from woodnote.results.layout import MANIFEST, check_path, list_parts, part_path, read_files, read_part
from woodnote.results.manifest import Manifest, read_manifest, write_manifest
from woodnote.results.writing import ResultsWriter
from woodnote.storage import PARTIAL_SUFFIX, writing

_FILE_MANAGERS_OWN = {".DS_Store", "Thumbs.db", "desktop.ini"}
_OPTIONS = ("indices", "index_seconds", "index_every", "denoise", "channel")


@contextmanager
def open_writer(
    folder: Path, settings: Settings, *, model: Model | None = None, further: Iterable[Table] = ()
) -> Iterator[ResultsWriter]:
    """Rows added are saved on leaving, after an error or Ctrl-C too. The folder keeps a copy of `model`."""
    manifest = Manifest.of(settings, further)
    check_path(folder)
    _refuse_other_content(folder)
    with locked(folder):
        stored = read_manifest(folder) if (folder / MANIFEST).exists() else None
        if stored and stored.settings != settings:
            if (read_files(folder, stored.tables)["status"] != "skipped").any():
                raise WoodnoteError(_describe_conflict(folder, stored.settings, settings))
            # The earlier call analysed nothing, perhaps through the very option that is now corrected.
            _remove_parts(folder, stored.tables, keep=())
            stored = None
        if stored:
            manifest = stored.joined_by(manifest)
            _remove_parts(folder, stored.tables, keep=list_parts(folder, "files"))
            commit(folder, _widened_parts(folder, stored, manifest))
        write_manifest(folder, manifest)
        if model and not _holds(folder, model):
            save_model(model, folder / IN_RESULTS)
        writer = ResultsWriter(folder, manifest)
        try:
            yield writer
        except BaseException:
            with suppress(WoodnoteError):
                writer.save()
            raise
        writer.save()


def model_path(folder: Path, settings: Settings) -> Path | None:
    """The folder's own copy. A folder of format 1 has none, and may have been made by a bundled model."""
    return (
        folder / IN_RESULTS if (folder / IN_RESULTS).is_file() else find_bundled(settings.model_fingerprint)
    )


def model_to_continue(folder: Path) -> Path | None:
    """The model that has scored this folder's recordings, if there are any and it can be found."""
    if not (folder / MANIFEST).is_file() or not list_parts(folder, "files"):
        return None
    return model_path(folder, read_manifest(folder).settings)


def _holds(folder: Path, model: Model) -> bool:
    with suppress(WoodnoteError):
        held = load_model(folder / IN_RESULTS)
        return (held.fingerprint, held.groups) == (model.fingerprint, model.groups)
    return False


def _widened_parts(folder: Path, stored: Manifest, wanted: Manifest) -> Iterator[tuple[int, Frames]]:
    """New tables and columns, empty, for the rows that are there. R and DuckDB need all parts to be alike."""
    grown = [
        table
        for name, table in wanted.tables.items()
        if name not in stored.tables or len(table.columns) > len(stored.tables[name].columns)
    ]
    for part in list_parts(folder, "files"):
        for table in grown:
            old = stored.tables.get(table.name)
            rows = read_part(folder, old, part) if old else pl.DataFrame()
            yield part, {table.name: with_all_columns(rows, table)}


def _refuse_other_content(folder: Path) -> None:
    with writing(folder):
        if not folder.exists():
            return
        names = {path.name for path in folder.iterdir()} if folder.is_dir() else {folder.name}
    others = {name for name in names - _FILE_MANAGERS_OWN - {LOCK} if not name.endswith(PARTIAL_SUFFIX)}
    if not folder.is_dir() or (others and MANIFEST not in others):
        what = f"holds other files, such as {min(others)}" if folder.is_dir() else "is a file"
        raise WoodnoteError(f"{folder} {what}, and is left as it is. Give `out=` a new or empty folder.")
    if MANIFEST in others:
        read_manifest(folder)


def _remove_parts(folder: Path, tables: Iterable[str], *, keep: Collection[int]) -> None:
    for table in tables:
        for part in set(list_parts(folder, table)) - set(keep):
            with writing(path := part_path(folder, table, part)):
                path.unlink()


def _describe_conflict(folder: Path, stored: Settings, wanted: Settings) -> str:
    def spell(name: str, value: object) -> str:
        if value is None or value is False:
            return f"no `{name}=`"
        return f"`{name}={value:g}`" if isinstance(value, float) else f"`{name}={value!r}`"

    old, new = asdict(stored), asdict(wanted)
    differences = [
        f"{spell(name, old[name])} (now {spell(name, new[name])})"
        for name in _OPTIONS
        if old[name] != new[name]
    ]
    if replace(wanted, **{name: old[name] for name in _OPTIONS}) != stored:
        differences.append(
            f"the model {stored.model_name}, {stored.model_fingerprint} "
            f"(now {wanted.model_name}, {wanted.model_fingerprint}; leave out `model=` to use the folder's)"
        )
    return (
        f"{folder} was analysed with other settings: {'; '.join(differences)}. Such rows cannot be mixed. "
        "Repeat the earlier settings to add to it, or give `out=` a new folder."
    )
