"""Another tool's detections of species, which are stored as they came and read as labels on demand.

A detection belongs to the window that holds its middle. A long one also fills the windows that it covers.
"""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import polars as pl

from woodnote.annotations.names import label_key
from woodnote.columns import FILE_KEYS, ROW_KEYS, Column, Table
from woodnote.dsp.spectrogram import WINDOW_S
from woodnote.errors import warn
from woodnote.results.commit import Frames, commit, locked
from woodnote.results.frames import with_all_columns
from woodnote.results.layout import MANIFEST, list_parts, read_files, read_part, scan_parts
from woodnote.results.manifest import manifest_bytes, read_manifest
from woodnote.results.reading import Results
from woodnote.results.thresholds import choose_thresholds
from woodnote.wording import counted

IMPORTED = "imported"
DETECTIONS = Table(
    "detections",
    "import",
    (
        *ROW_KEYS,
        Column("label", "string", "The scientific name, where there is one"),
        Column("score", "float32", "The other tool's confidence, from 0 to 1"),
        Column("window_s", meaning="The start of the window that holds the detection's middle", unit="s"),
    ),
)
# The recordings that the other tool analysed, whether or not it found anything.
SEARCHED = Table("searched", "import", FILE_KEYS)
_SAME = ("file_id", "start_s", "end_s", "label")


@dataclass(frozen=True)
class Species:
    label: str
    common_name: str
    threshold: float


def species_of(results: Results) -> dict[str, Species]:
    manifest = results.manifest
    if not (names := manifest.species):
        return {}
    chosen = choose_thresholds(results.path, manifest.species_thresholds, results.options.get("thresholds"))
    return {label: Species(label, names[label], threshold) for label, threshold in chosen.items()}


def species_named(results: Results, typed: str) -> str | None:
    """The label of the species with this scientific or common name. The model's own labels come first."""
    key, species = label_key(typed), results.manifest.species
    if key in map(label_key, results.manifest.thresholds):
        return None
    by_name = {label_key(name): label for label, name in species.items() if name}
    return (by_name | {label_key(label): label for label in species}).get(key)


def recordings_of(results: Results) -> pl.DataFrame:
    """The analysed files, with the `original` that counts for each: itself, unless it is a copy."""
    files = results.files.filter(pl.col("status") != "skipped")
    starts = files.select(copy_of="file_id", original_start="start_clock")
    # A clip of a recording is a copy too, but its seconds are not the recording's.
    is_aligned = pl.col("start_clock").eq_missing(pl.col("original_start"))
    original = pl.coalesce(pl.when(is_aligned).then("copy_of"), "file_id")
    return files.join(starts, on="copy_of", how="left").with_columns(original=original)


def scan_detections(results: Results, file_ids: Collection[str] | None = None) -> pl.LazyFrame:
    """The stored rows. A file that was found after the import has those of its copy."""
    if DETECTIONS.name not in results.manifest.tables:
        return scan_parts(results.path, DETECTIONS, [])
    heirs = _sources(results).filter(pl.col("source") != pl.col("file_id"))
    if file_ids is not None:
        heirs = heirs.filter(pl.col("file_id").is_in(list(file_ids)))
    own = results._stored(DETECTIONS.name, file_ids)
    inherited = results._stored(DETECTIONS.name, heirs["source"].to_list()).drop("file")
    inherited = inherited.rename({"file_id": "source"}).join(heirs.lazy(), on="source")
    return pl.concat([own, inherited.select(own.collect_schema().names())])


def searched_files(results: Results) -> list[str]:
    return _sources(results)["file_id"].to_list() if SEARCHED.name in results.manifest.tables else []


@lru_cache(maxsize=1)
def _sources(results: Results) -> pl.DataFrame:
    """Each searched `file_id` and `file`, with the `source` under whose id its detections are stored."""
    marked = results._stored(SEARCHED.name, None).select("file_id").collect()
    files = recordings_of(results).select("file_id", "file", "original")
    stored = files.join(marked, on="file_id", how="semi")
    originals = stored.group_by(file_id="original").agg(source=pl.min("file_id"))
    heirs = files.join(marked, on="file_id", how="anti").join(originals, on="file_id")
    return pl.concat([stored.with_columns(source="file_id"), heirs]).drop("original")


def scores_of_windows(results: Results, labels: Collection[str]) -> pl.LazyFrame:
    """The highest `score` of each `label` in each window that has one, by `file_id` and `start_s`."""
    reach = ((pl.col("end_s") - pl.col("start_s")) // WINDOW_S).cast(pl.Int32)
    start_s = pl.col("window_s") + pl.col("step") * WINDOW_S
    is_covered = (start_s + WINDOW_S / 2).is_between("start_s", "end_s", closed="left")
    return (
        scan_detections(results)
        .filter(pl.col("label").is_in(list(labels)))
        .with_columns(step=pl.int_ranges(-reach, reach + 1, dtype=pl.Int32))
        .explode("step")
        .filter((pl.col("step") == 0) | is_covered)
        .group_by("file_id", "label", start_s=start_s)
        .agg(pl.max("score"))
    )


@dataclass(frozen=True, eq=False, repr=False)
class _WithSpecies(Results):
    """`scores` has a column for each species, for the windows that hold any of them."""

    scores: pl.DataFrame

    def scored_by(self, label: str) -> str:
        return IMPORTED if f"{label}_score" in self.scores else super().scored_by(label)

    def _stored(self, table: str, file_ids: Collection[str] | None) -> pl.LazyFrame:
        rows = super()._stored(table, file_ids)
        if table != "windows":
            return rows
        rows = rows.join(self.scores.lazy(), on=["file_id", "start_s"], how="left", maintain_order="left")
        return rows.with_columns(pl.col(name).fill_null(0) for name in self.scores.columns[2:])


def with_species(results: Results, names: Iterable[str]) -> Results:
    """Results in which those of these names that are species are labels too.

    Only the recordings that were searched for species count in them, so that every share is of that time.
    """
    labels = list(dict.fromkeys(filter(None, (species_named(results, name) for name in names))))
    if set(labels) <= set(results.labels):
        return results
    found = scores_of_windows(results, labels).group_by("file_id", "start_s")
    scores = found.agg(
        pl.col("score").filter(pl.col("label") == label).max().alias(f"{label}_score") for label in labels
    )
    files = results.files.with_columns(pl.col("counted") & pl.col("file_id").is_in(searched_files(results)))
    if left_out := int((results.files["counted"] & ~files["counted"]).sum()):
        warn(f"Left out {counted(left_out, 'recording')} for which no table of species was imported.")
    species = species_of(results)
    own = {label: results.thresholds[label] for label in results.manifest.thresholds}
    thresholds = own | {label: species[label].threshold for label in labels}
    kept = {field.name: getattr(results, field.name) for field in fields(Results)}
    return replace(_WithSpecies(**kept, scores=scores.collect()), thresholds=thresholds, files=files)


class Detections(NamedTuple):
    """Ready to save: `rows` by `file_id`, the files that were `searched`, and each label's common name."""

    rows: pl.DataFrame
    searched: list[str]
    species: dict[str, str]


def save_detections(folder: Path, found: Detections, *, fresh: bool) -> int:
    """Add detections, all or none, and count those that are new or have a new score.

    `fresh` first removes the earlier detections of the `searched` files. What was stored under a common name
    alone takes the label that `species` gives that name.
    """
    rows, searched, species = found
    with locked(folder):
        manifest = read_manifest(folder)
        stored = manifest.tables.get(DETECTIONS.name)
        earlier = stored.species if stored else {}
        renamed = {name: label for label, name in species.items() if earlier.get(name) == name != label}
        names = {label: name for label, name in earlier.items() if label not in renamed}
        names = species | names | {label: name for label, name in species.items() if name not in ("", label)}
        tables = (replace(DETECTIONS, species=dict(sorted(names.items()))), SEARCHED)
        files = read_files(folder, manifest.tables).select("file_id", "file", "part")
        files = files.with_columns(is_searched=pl.col("file_id").is_in(searched))
        by_part = rows.join(files, on="file_id").partition_by("part", as_dict=True)
        new = 0

        def parts() -> Iterator[tuple[int, Frames]]:
            nonlocal new
            for part in list_parts(folder, "files"):
                before, marked = (
                    read_part(folder, table, part) if stored else with_all_columns(pl.DataFrame(), table)
                    for table in tables
                )
                here = files.filter("is_searched", part=part).select(marked.columns)
                old = before.with_columns(pl.col("label").replace(renamed))
                added = with_all_columns(by_part.get((part,), before.clear()), DETECTIONS)
                new += added.join(old, on=[*_SAME, "score"], how="anti").height
                kept = old.join(here, on="file_id", how="anti") if fresh else old
                after = pl.concat([kept, added]).unique(_SAME, keep="last").sort("file", *_SAME)
                marks = pl.concat([marked, here]).unique().sort("file", "file_id")
                if not (stored and after.equals(before) and marks.height == marked.height):
                    yield part, {DETECTIONS.name: after, SEARCHED.name: marks}

        listed = replace(manifest, tables=manifest.tables | {table.name: table for table in tables})
        commit(folder, parts(), {MANIFEST: manifest_bytes(listed)} if listed != manifest else {})
    return new
