"""A results folder's description of itself: its settings, its tables and their columns.

Readers go by it and not by today's analyzers, so a folder outlives changes to them.
"""

import json
import re
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl

import woodnote
from woodnote.analysis.classifier import windows_table
from woodnote.analysis.preset import IndexPreset
from woodnote.analysis.rows import FILES_TABLE
from woodnote.analysis.settings import Settings
from woodnote.columns import Column, Table
from woodnote.errors import WoodnoteError
from woodnote.results.frames import TYPES
from woodnote.results.layout import (
    MANIFEST,
    check_path,
    list_parts,
    naming_damage,
    part_path,
    read_json,
)
from woodnote.storage import replacing
from woodnote.taxonomy import GROUPS, RESERVED_NAMES, members

FORMAT_VERSION = 2
SPECIES_THRESHOLD = 0.5
_TABLE_NAME = re.compile(r"[a-z][\w-]*", re.ASCII)


@dataclass(frozen=True)
class Manifest:
    settings: Settings
    tables: dict[str, Table]

    @classmethod
    def of(cls, settings: Settings, further: Iterable[Table] = ()) -> Self:
        """What today's analyzers write with these settings."""
        tables = (FILES_TABLE, windows_table(settings), IndexPreset().table(settings), *further)
        _check_names(tables)
        return cls(settings, {table.name: table for table in tables})

    def family(self, name: str) -> list[Table]:
        """A table, and those that extend it."""
        return [table for table in self.tables.values() if name in (table.name, table.extends)]

    @property
    def thresholds(self) -> dict[str, float]:
        """Each label, with the threshold that its model gives it."""
        return {c.label: c.threshold for c in self._columns("windows") if c.label and c.threshold is not None}

    @property
    def species(self) -> dict[str, str]:
        """The imported labels with their common names, except any that the model has since learnt."""
        learnt = self.thresholds
        return {
            label: name
            for table in self.tables.values()
            for label, name in table.species.items()
            if label not in learnt
        }

    @property
    def species_thresholds(self) -> dict[str, float]:
        return dict.fromkeys(self.species, SPECIES_THRESHOLD)

    @property
    def groups(self) -> dict[str, tuple[str, ...]]:
        return members({c.label: c.group for c in self._columns("windows") if c.label and c.group})

    @property
    def index_columns(self) -> dict[str, Column]:
        return {column.name: column for column in self._columns("indices") if column.title}

    def score_column(self, label: str) -> Column:
        return next(column for column in self._columns("windows") if column.label == label)

    def joined_by(self, new: "Manifest") -> "Manifest":
        """With the other's tables and columns added, and its descriptions. Nothing stored is dropped."""
        tables = dict(self.tables)
        for name, table in new.tables.items():
            stored = tables.get(name, table)
            if not _same_definition(stored.definition, table.definition):
                raise WoodnoteError(
                    f"These results hold the values of {stored.made_by} as it was once defined, and it has "
                    "changed. Such values cannot be mixed. Give it a new name, or give `out=` a new folder."
                )
            columns = {column.name: column for column in stored.columns}
            for column in table.columns:
                columns[column.name] = replace(column, scored_by=columns.get(column.name, column).scored_by)
            tables[name] = replace(table, columns=tuple(columns.values()), definition=stored.definition)
        _check_names(tables.values())
        return Manifest(new.settings, tables)

    def _columns(self, name: str) -> list[Column]:
        return [column for table in self.family(name) for column in table.columns]


def write_manifest(folder: Path, manifest: Manifest) -> None:
    path, content = folder / MANIFEST, manifest_bytes(manifest)
    if not path.exists() or path.read_bytes() != content:
        with replacing(path) as partial:
            partial.write_bytes(content)


def manifest_bytes(manifest: Manifest) -> bytes:
    def stated(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: value for name, value in fields if value not in (None, "", {})}

    content = {
        "format_version": FORMAT_VERSION,
        "woodnote_version": woodnote.__version__,
        "settings": json.loads(manifest.settings.to_json()),
        "tables": [asdict(table, dict_factory=stated) for table in manifest.tables.values()],
    }
    return (json.dumps(content, indent=2) + "\n").encode()


def read_manifest(folder: Path) -> Manifest:
    check_path(folder)
    if not (folder / MANIFEST).is_file():
        cause = f"it has no {MANIFEST}" if folder.is_dir() else "there is no such folder"
        raise WoodnoteError(f"{folder} is not a results folder: {cause}. Give one that `analyze` wrote.")
    content = read_json(folder / MANIFEST)
    version = content.get("format_version")
    if version not in (1, FORMAT_VERSION):
        raise WoodnoteError(
            f"{folder} has results of format version {version}, and this Woodnote reads up to version "
            f"{FORMAT_VERSION}. Upgrade Woodnote, or analyse into a new results folder."
        )
    try:
        settings = Settings.from_json(json.dumps(content.get("settings")))
        tables = None if version == 1 else _tables(content["tables"])
    except WoodnoteError as error:
        raise WoodnoteError(f"{folder / MANIFEST}: {error}") from error
    except (TypeError, LookupError, ValueError) as error:
        raise WoodnoteError(
            f"{folder / MANIFEST}: its list of tables is damaged ({error}). Restore it from a backup."
        ) from error
    return Manifest(settings, tables or _tables_of_version_1(folder, settings))


def _tables(stored: Any) -> dict[str, Table]:
    tables = [Table(**table | {"columns": tuple(Column(**c) for c in table["columns"])}) for table in stored]
    for table in tables:
        if not _TABLE_NAME.fullmatch(table.name) or any(c.type not in TYPES for c in table.columns):
            raise ValueError(f"the table {table.name!r} has an impossible name or type")
    by_name = {table.name: table for table in tables}
    return {name: by_name[name] for name in ("files", "windows", "indices")} | by_name


def _tables_of_version_1(folder: Path, settings: Settings) -> dict[str, Table]:
    """That version listed no columns, so a part tells which of today's it has."""
    tables = Manifest.of(settings).tables
    for part in list_parts(folder, "files")[:1]:
        for name, table in tables.items():
            with naming_damage(folder, name, part):
                held = pl.scan_parquet(part_path(folder, name, part), glob=False).collect_schema()
            tables[name] = replace(table, columns=tuple(c for c in table.columns if c.name in held))
    return tables


def _same_definition(stored: dict[str, Any], new: dict[str, Any]) -> bool:
    """Python cannot always show a function's source, and processors round differently."""
    sources = {definition.get("source") for definition in (stored, new)} - {None}
    old_values, new_values = (np.array(d.get("trial_values", ()), float) for d in (stored, new))
    return len(sources) < 2 and np.allclose(old_values, new_values, rtol=1e-3, atol=0, equal_nan=True)


def _check_names(tables: Collection[Table]) -> None:
    """Labels and indices become columns of the same tables and summaries."""
    columns = [column for table in tables for column in table.columns]
    labels = [column.label for column in columns if column.label]
    for label in labels:
        # Polars reads the last two forms as a choice of columns.
        is_taken = label in RESERVED_NAMES or label.removesuffix("_score") in set(labels) - {label}
        if is_taken or labels.count(label) > 1 or label == "*" or (label[0] == "^" and label[-1] == "$"):
            raise WoodnoteError(
                f"The label {label!r} cannot name a column of the results. Rename it in the labels, "
                "and fit the model again."
            )
    taken = {
        *RESERVED_NAMES,
        *GROUPS,
        *labels,
        *(c.name for c in columns if not c.title),
        "windows",
        "weather",
    }
    taken = {name.casefold() for name in taken}
    for table in tables:
        for name in (column.name for column in table.columns if column.title):
            if table.extends and (name.casefold() in taken or name.endswith(("_share", "_without_weather"))):
                raise WoodnoteError(f"An index cannot be called {name}, like another column. Rename it.")
            taken.add(name.casefold())
