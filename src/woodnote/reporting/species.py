"""The report's section on imported species: a list, and heatmaps by site, hour and date."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import polars as pl

from woodnote.results.labels_file import find_store
from woodnote.results.reading import Results
from woodnote.results.species import Species
from woodnote.stats.species import Grid, SpeciesTotals, species_totals

MAX_PERIODS = 31
# The heatmaps of time show the commonest species only. That of sites is the list by site, and shows all.
MAX_IN_TIME = 40


@dataclass(frozen=True, eq=False)
class SpeciesSection:
    """`rows` has each species that was found, the commonest first. A period lasts `days`."""

    species: dict[str, Species]
    rows: list[dict[str, Any]]
    searched_s: float
    by_site: Grid
    by_hour: Grid
    by_period: Grid
    days: int
    max_in_time: int = MAX_IN_TIME


def species_section(results: Results) -> SpeciesSection | None:
    if not results.manifest.species:
        return None
    totals = species_totals(results, find_store(results).decisions())
    hours = list(range(24)) if totals.effort["hour"].is_not_null().any() else []
    days, by_period = _by_period(totals)
    return SpeciesSection(
        species=totals.species,
        rows=totals.ranked().to_dicts(),
        searched_s=float(totals.effort["recorded_s"].sum()),
        by_site=totals.grid(pl.col("site"), results.sites["site"].to_list()),
        by_hour=totals.grid(pl.col("hour"), hours),
        by_period=by_period,
        days=days,
    )


def _by_period(totals: SpeciesTotals) -> tuple[int, Grid]:
    """The shortest periods of which few enough have audio. Those without are left out."""
    dates = totals.effort["date"].drop_nulls().unique().sort()
    for days in (1, 2, 7, 14, 28, 91, 364):
        since_first = (pl.col("date") - dates.first()).dt.total_days() if len(dates) else pl.lit(0)
        start = pl.col("date") - since_first % days * timedelta(days=1)
        starts = dates.to_frame().select(start.unique().sort()).to_series()
        if len(starts) <= MAX_PERIODS:
            break
    return days, totals.grid(start, starts.to_list())
