"""What every part of the report starts from: the results, read once and added up."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from woodnote.results.reading import Results
from woodnote.stats.summaries import Kind, Measure, counted_intervals, measures, roll_up, totals

# Every width of heatmap cell is a multiple of this.
STEP_MINUTES = 5

DATE = pl.col("time").dt.date().alias("date")
HOUR = pl.col("time").dt.hour().alias("hour")
MINUTE_OF_DAY = pl.col("time").dt.hour().cast(pl.Int32) * 60 + pl.col("time").dt.minute()


@dataclass(frozen=True, eq=False)
class Survey:
    """`totals` has a row for each site and STEP_MINUTES, and one with no time for a site's untimed audio."""

    results: Results
    measures: list[Measure]
    intervals: pl.DataFrame
    totals: pl.DataFrame

    @classmethod
    def of(cls, results: Results) -> "Survey":
        intervals = counted_intervals(results)
        return cls(results, measures(results), intervals, totals(results, f"{STEP_MINUTES}m", intervals))

    @cached_property
    def sites(self) -> list[str]:
        """The sites that have audio in the summaries."""
        return self.totals["site"].unique(maintain_order=True).to_list()

    @cached_property
    def timed(self) -> pl.DataFrame:
        return self.totals.drop_nulls("time")

    @cached_property
    def hourly(self) -> pl.DataFrame:
        """Totals by site, date and hour. Untimed audio has a null date and hour."""
        return roll_up(self.totals, "site", DATE, HOUR)

    @cached_property
    def daily(self) -> pl.DataFrame:
        return roll_up(self.hourly, "site", "date")

    @property
    def drawn(self) -> list[Measure]:
        """The measures that a reader can choose for a figure."""
        return self.of_kind("source", "group", "scene", "index", "dry")

    def of_kind(self, *kinds: Kind) -> list[Measure]:
        return [measure for measure in self.measures if measure.kind in kinds]

    def has(self, kind: Kind, name: str) -> bool:
        return Measure(kind, name) in self.measures


def means(measures: Iterable[Measure]) -> list[pl.Expr]:
    """A column of means for each measure, named by its key."""
    return [measure.mean.alias(measure.key) for measure in measures]
