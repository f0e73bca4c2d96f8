"""Sites side by side, alone and by the columns of the user's sites table."""

from dataclasses import dataclass

import polars as pl

from woodnote.stats.estimates import estimate
from woodnote.stats.summaries import roll_up
from woodnote.stats.survey import Survey

ALL_HOURS, SHARED_HOURS = "all", "shared"
_BUILT_IN_COLUMNS = ("site", "latitude", "longitude", "timezone", "utc_offset_s", "clock_name")
# One stray file at a site must not cut the comparison of all the others down to its hour.
_LEAST_SHARED = 0.2


@dataclass(frozen=True)
class Comparison:
    """A site that records only at dawn would seem full of birds beside one that records all day.

    So where schedules differ, `by_site` and `by_column` have rows for the hours that all sites share too.
    `fair_hours` names the rows that compare like with like, and is None if there are none.
    """

    by_site: pl.DataFrame
    by_column: pl.DataFrame
    columns: pl.DataFrame
    fair_hours: str | None


def compare_sites(survey: Survey) -> Comparison:
    hourly = survey.hourly
    timed = hourly.drop_nulls("hour")
    shared = timed.filter(pl.col("site").n_unique().over("hour") == timed["site"].n_unique())
    choices = {ALL_HOURS: hourly}
    fair_hours: str | None = ALL_HOURS
    if shared.height < timed.height:
        enough = shared["recorded_s"].sum() >= _LEAST_SHARED * float(timed["recorded_s"].sum())
        fair_hours = SHARED_HOURS if enough else None
        choices |= {SHARED_HOURS: shared} if shared.height else {}
    totals = pl.concat(rows.with_columns(hours=pl.lit(name)) for name, rows in choices.items())
    columns = _own_columns(survey)
    # Days at one site are not replicates of a habitat, so there the sites are the samples.
    sites = roll_up(totals, "hours", "site").join(columns, on="site")
    return Comparison(
        by_site=estimate(totals, survey.measures, ["hours", "site"]),
        by_column=estimate(sites, survey.measures, ["hours", "column", "value"], sample="site"),
        columns=columns,
        fair_hours=fair_hours,
    )


def _own_columns(survey: Survey) -> pl.DataFrame:
    """A row of `site`, `column` and `value` for each filled cell of the user's own columns."""
    sites = survey.results.sites.filter(pl.col("site").is_in(survey.sites))
    cells = [
        (site["site"], column, str(value))
        for site in sites.iter_rows(named=True)
        for column, value in site.items()
        if column not in _BUILT_IN_COLUMNS and value not in (None, "")
    ]
    return pl.DataFrame(cells, schema=dict.fromkeys(("site", "column", "value"), pl.String), orient="row")
