"""What the classifier hears in the intervals that NDSI calls human noise."""

import polars as pl

from woodnote.stats.grids import in_cells
from woodnote.stats.summaries import holds
from woodnote.stats.survey import Survey

NOT_NOISE = "NDSI at or above 0"
PEOPLE = "People"
WEATHER = "Wind or rain"
WEATHER_AND_ANIMALS = "Animals, with wind or rain"
ANIMALS = "Animals"
NEITHER = "None of these"
# In the order of the page's legend.
VERDICTS = (PEOPLE, WEATHER, WEATHER_AND_ANIMALS, ANIMALS, NEITHER, NOT_NOISE)


def _verdict(ndsi: str) -> pl.Expr:
    """People count first, which gives NDSI the benefit of the doubt."""
    people, weather, animals = map(holds, ("anthrophony", "weather", "biophony"))
    tests = {
        NOT_NOISE: pl.col(ndsi) >= 0,
        PEOPLE: people,
        WEATHER_AND_ANIMALS: weather & animals,
        WEATHER: weather,
        ANIMALS: animals,
    }
    return pl.coalesce(*(pl.when(test).then(pl.lit(name)) for name, test in tests.items()), pl.lit(NEITHER))


def verdicts(survey: Survey) -> pl.DataFrame:
    """A row for each NDSI and interval. There are none if the model cannot hear people."""
    heard = survey.intervals.drop_nulls("anthrophony_share")
    return pl.concat(
        heard.drop_nulls(measure.name).select(
            "site", "time", "recorded_s", index=pl.lit(measure.name), verdict=_verdict(measure.name)
        )
        for measure in survey.of_kind("positive")
    )


def verdict_totals(survey: Survey) -> pl.DataFrame:
    keys = ("site", "index", "verdict")
    totals = verdicts(survey).group_by(keys).agg(pl.col("recorded_s").sum(), intervals=pl.len()).sort(keys)
    return totals.with_columns(share=pl.col("recorded_s") / pl.sum("recorded_s").over("site", "index"))


def shares_of_time(totals: pl.DataFrame, ndsi: str) -> dict[str, float]:
    """Each verdict's share of all sites' `verdict_totals`."""
    seconds = totals.filter(index=ndsi).group_by("verdict").agg(pl.sum("recorded_s"))
    shares = seconds.with_columns(pl.col("recorded_s") / pl.sum("recorded_s"))
    return dict.fromkeys(VERDICTS, 0.0) | dict(shares.iter_rows())


def verdict_cells(survey: Survey, site_widths: pl.DataFrame) -> pl.DataFrame:
    """The verdict that takes up most of each heatmap cell."""
    keys = ("site", "index", "date", "minute")
    return (
        in_cells(verdicts(survey).drop_nulls("time"), site_widths)
        .group_by(*keys, "verdict")
        .agg(pl.col("recorded_s").sum())
        .sort(*keys, "recorded_s", "verdict")
        .unique(keys, keep="last", maintain_order=True)
        .drop("recorded_s")
    )
