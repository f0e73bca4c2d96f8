"""The weather table as it was read."""

import logging

import polars as pl

from woodnote.errors import WoodnoteError
from woodnote.results.reading import Results
from woodnote.stats.summaries import Measure
from woodnote.stats.survey import Survey
from woodnote.stats.weather import measured_weather
from woodnote.weather.options import WeatherOptions


def weather_table(results: Results, given: WeatherOptions) -> pl.DataFrame:
    """A row for each site and period with audio and a reading. `time` starts the period."""
    survey = Survey.of(results)
    measured = measured_weather(survey, given)
    if measured is None:
        raise WoodnoteError(f"{results.path} has no weather table. Give a station's with `weather=`.")
    logging.getLogger(__name__).info(" ".join(measured.notes))
    heard = [source for source in ("rain", "wind") if survey.has("source", source)]
    offsets = results.sites.select("site", "utc_offset_s")
    return measured.periods.join(offsets, on="site", how="left", maintain_order="left").select(
        "site",
        "time",
        "utc_offset_s",
        (pl.col("end") - pl.col("time")).dt.total_seconds().alias("period_s"),
        pl.col("rain").alias("rain_mm_per_h"),
        pl.col("wind").alias("wind_m_per_s"),
        "recorded_s",
        *(Measure("source", source).mean.alias(f"{source}_share") for source in heard),
    )
