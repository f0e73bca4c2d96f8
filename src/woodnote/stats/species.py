"""Where and when each species was found, in the time that was searched for it."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from woodnote.annotations.store import Decision
from woodnote.results.reading import Results
from woodnote.results.species import Species, scores_of_windows, searched_files, species_of
from woodnote.stats.events import answers_table

_WINDOW = ["file_id", "start_s"]


def searched_windows(results: Results, labels: Collection[str]) -> pl.LazyFrame:
    """The windows that count and could have held these labels."""
    are_own = set(labels) <= set(results.manifest.thresholds)
    return results.scan_classified(None if are_own else searched_files(results))


def presences(
    results: Results, thresholds: Mapping[str, float], windows: pl.LazyFrame, answers: pl.DataFrame
) -> pl.LazyFrame:
    """A row for each `label` in each of these windows, with the window's `site` and `time`.

    A label is there if people have `confirmed` it, or if it reaches its threshold and they did not reject it.
    """
    own = [label for label in thresholds if label in results.manifest.thresholds]
    scores = [
        scores_of_windows(results, thresholds.keys() - set(own)).select(*_WINDOW, "label", "score"),
        *(windows.select(*_WINDOW, label=pl.lit(label), score=f"{label}_score") for label in own),
    ]
    threshold = pl.col("label").replace_strict(dict(thresholds), return_dtype=pl.Float32)
    status = pl.col("status")
    settled = answers.lazy().filter(
        status.is_in(["confirmed", "rejected"]), pl.col("label").is_in(list(thresholds))
    )
    unsettled = (
        pl.concat(scores)
        .filter(pl.col("score") >= threshold)
        .join(settled, on=[*_WINDOW, "label"], how="anti")
    )
    found = pl.concat(
        rows.select(*_WINDOW, "label", confirmed=is_confirmed)
        for rows, is_confirmed in ((unsettled, False), (settled.filter(status == "confirmed"), True))
    )
    return found.join(windows.select(*_WINDOW, "site", "time"), on=_WINDOW)


class Grid(NamedTuple):
    """The share of searched windows with each label, for each of `columns`. It is None without effort."""

    columns: list[Any]
    shares: dict[str, list[float | None]]


@dataclass(frozen=True, eq=False)
class SpeciesTotals:
    """`effort` has the `windows` searched, and `found` those with each `label`, by `site`, `date` and `hour`.

    `found` also counts those that people `confirmed`.
    """

    species: dict[str, Species]
    effort: pl.DataFrame
    found: pl.DataFrame

    def ranked(self) -> pl.DataFrame:
        """Each species that was found, with its `windows`, `confirmed`, `sites` and dates, by windows."""
        return (
            self.found.group_by("label")
            .agg(
                pl.sum("windows", "confirmed"),
                sites=pl.n_unique("site"),
                first=pl.min("date"),
                last=pl.max("date"),
            )
            .sort("windows", "label", descending=[True, False])
        )

    def grid(self, key: pl.Expr, columns: list[Any]) -> Grid:
        effort = dict(self.effort.group_by(key=key).agg(pl.sum("windows")).iter_rows())
        found = self.found.group_by("label", key=key).agg(pl.sum("windows"))
        counts = {(label, column): count for label, column, count in found.iter_rows()}
        shares = {
            label: [
                counts.get((label, each), 0) / effort[each] if each in effort else None for each in columns
            ]
            for label in found["label"].unique()
        }
        return Grid(columns, shares)


def species_totals(results: Results, decisions: Iterable[Decision]) -> SpeciesTotals:
    species = species_of(results)
    thresholds = {label: each.threshold for label, each in species.items()}
    windows, answers = searched_windows(results, species), answers_table(results, decisions)
    keys = [pl.col("site"), pl.col("time").dt.date().alias("date"), pl.col("time").dt.hour().alias("hour")]
    seconds = (pl.col("end_s") - pl.col("start_s")).sum()
    effort = windows.group_by(keys).agg(windows=pl.len(), recorded_s=seconds)
    found = presences(results, thresholds, windows, answers).group_by(*keys, "label")
    counts = found.agg(windows=pl.len(), confirmed=pl.sum("confirmed"))
    return SpeciesTotals(species, effort.collect(engine="streaming"), counts.collect(engine="streaming"))
