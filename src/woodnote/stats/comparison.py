"""Sites side by side and hours side by side, for figures that must not show a schedule as a difference."""

import numpy as np
import polars as pl
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from woodnote.dsp.spectrogram import RATE_HZ
from woodnote.stats.contrasts.hours import NOISES
from woodnote.stats.estimates import estimate
from woodnote.stats.summaries import TRACE_SHARE, Measure, roll_up
from woodnote.stats.survey import Survey

AS_RECORDED = 0
_NOISES = {f"{kind}:{name}" for kind in ("source", "group") for name in NOISES}


def site_means(survey: Survey) -> pl.DataFrame:
    """Estimates for each `site`, within each `set` of sites that recorded together.

    Each hour of a site is measured from the mean of all sites in that hour, and the set's mean is added
    back. Sites with one schedule keep their plain means. Set 1 has the most sites, and a site that shares no
    hour is in no set. Set AS_RECORDED has every site's plain mean, with no interval.
    """
    hours = _shared_hours(survey)
    found = []
    for measure in survey.drawn:
        total, weight = measure.total, measure.weight
        rows = hours.hstack(survey.hourly.select(total, weight)[hours["row"]])
        in_set, in_hour = ((total.sum() / weight.sum()).fill_nan(0).over(key) for key in ("set", "cell"))
        found.append(
            estimate(rows.with_columns(total + weight * (in_set - in_hour)), [measure], ["set", "site"])
        )
    plain = estimate(survey.daily, survey.drawn, ["site"]).drop("low", "high")
    return pl.concat([*found, plain.with_columns(set=pl.lit(AS_RECORDED, pl.UInt32))], how="diagonal")


def _shared_hours(survey: Survey) -> pl.DataFrame:
    """Each `row` of the hourly totals whose `cell` (a date, hour and bandwidth) holds another site."""
    bandwidths = (
        survey.results.files.filter("counted")
        .group_by("site", date=pl.col("local_start_time").dt.date())
        .agg(bandwidth=pl.min("sample_rate").clip(0, RATE_HZ))
    )
    hours = (
        survey.hourly.select("site", "date", "hour")
        .with_row_index("row")
        .drop_nulls("date")
        .join(bandwidths, on=["site", "date"], how="left", maintain_order="left")
        .with_columns(pl.col("bandwidth").forward_fill())  # A file may run past midnight.
        .with_columns(cell=pl.min("row").over("date", "hour", "bandwidth"), number=pl.col("site").rle_id())
        .filter(pl.len().over("cell") > 1)
    )
    links = hours.select("number", other=pl.first("number").over("cell")).unique()
    graph = coo_array((np.ones(links.height), links.to_numpy().T), shape=(len(survey.sites) + 1,) * 2)
    hours = hours.with_columns(set=connected_components(graph, directed=False)[1][hours["number"].to_numpy()])
    by_size = pl.struct(-pl.col("site").n_unique().over("set").cast(pl.Int64), "set").rank("dense")
    return hours.select("row", "site", "date", "cell", set=by_size)


def noisier_sites(means: pl.DataFrame, site: str, measure: Measure) -> set[str]:
    """The sites of `site_means` that have more of a noise that could hide `measure` than `site` has."""
    noises = means.filter(pl.col("set") != AS_RECORDED, pl.col("measure").is_in(_NOISES - {measure.key}))
    there = pl.col("mean").filter(pl.col("site") == site).first().over("set", "measure")
    return set(noises.filter(pl.col("mean") - there > TRACE_SHARE)["site"])


def hour_means(survey: Survey) -> pl.DataFrame:
    """Each source's share in each `hour` of the day, with the same `sites` in every hour, weighted equally.

    Where schedules differ, it takes the one that gives the most hours × sites.
    """
    rows = roll_up(survey.hourly.drop_nulls("hour"), "site", "hour")
    schedules = {site: frozenset(hours) for site, hours in rows.group_by("site").agg("hour").iter_rows()}
    keeping = {
        hours: [site for site, own in schedules.items() if hours <= own] for hours in schedules.values()
    }
    hours = max(keeping, key=lambda each: (len(each) * len(keeping[each]), sorted(each)), default=frozenset())
    rows = rows.filter(pl.col("hour").is_in(hours), pl.col("site").is_in(keeping.get(hours, [])))
    return (
        rows.group_by("hour")
        .agg(*(each.mean.mean().alias(each.key) for each in survey.of_kind("source")), sites=pl.len())
        .sort("hour")
        .unpivot(index=["hour", "sites"], variable_name="measure", value_name="mean")
    )
