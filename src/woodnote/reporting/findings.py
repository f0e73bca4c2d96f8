"""A few plain sentences about the data. Each is left out when the data cannot support it."""

from dataclasses import dataclass
from statistics import median

import polars as pl

from woodnote.reporting.parts import Parts
from woodnote.reporting.titles import noun
from woodnote.stats import coexistence, disagreement
from woodnote.stats.daylight import MEAN_SUNRISE_H, dawns_by_clock, is_usual
from woodnote.stats.estimates import MIN_SAMPLES, estimate
from woodnote.stats.summaries import Measure
from woodnote.wording import capitalised, listed, percent

# Differences in share that are worth a sentence, and that are worth nothing.
_NOTABLE, _NEGLIGIBLE = 0.1, 0.02
# The audio that a comparison needs on each side.
_LEAST_S = 300
_WEEK = 7


@dataclass(frozen=True)
class Finding:
    """`section` is the id of the section with the evidence."""

    headline: str
    detail: str
    section: str


def findings(parts: Parts) -> list[Finding]:
    makers = (_commonest, _rhythm, _sites, _change, _people, _ndsi, _gauge)
    return [finding for make in makers if parts.survey.sites and (finding := make(parts))]


def _commonest(parts: Parts) -> Finding:
    if not parts.sources_by_share:
        return Finding("No source was heard", "No label reached its threshold in any window.", "overview")
    (label, share), *others = parts.sources_by_share
    runners_up = [f"{noun(name)} ({percent(share)})" for name, share in others[:3]]
    detail = f"Next came {listed(runners_up)}." if others else "No other source was heard."
    return Finding(
        f"{capitalised(noun(label))} sounded in {percent(share)} of the recorded time", detail, "overview"
    )


def _rhythm(parts: Parts) -> Finding | None:
    label = parts.leading_label
    hours = parts.rhythm.filter(measure=Measure("source", label).key)
    shares: dict[int, float] = dict(hours.select("hour", "mean").sort("hour").iter_rows())
    # A wrong clock, which has its own warning, would put the peak at a wrong hour.
    if not all(map(is_usual, parts.dawns_h.values())):
        return None
    if (
        len(shares) < 4
        or hours["recorded_s"].sum() < _LEAST_S
        or max(shares.values()) - min(shares.values()) < _NOTABLE
    ):
        return None
    peak, peak_share = _longest_run(shares, max(shares.values()))
    lull, lull_share = _longest_run(shares, min(shares.values()))
    peaked = f"{capitalised(noun(label))} peaked {peak}"
    contrast = f"{percent(peak_share)} of the time then, against {percent(lull_share)} {lull}."
    dawns_h = list((parts.dawns_h or dawns_by_clock(parts.survey)).values()) if label == "birds" else []
    if not dawns_h:
        return Finding(peaked, f"Heard {contrast}", "days")
    if not all(map(is_usual, dawns_h)):
        start = _clock_time(max(dawns_h, key=abs))
        doubt = f"Song begins at about {start}. If that is not dawn, give the sites’ zone or position."
        return Finding(peaked, f"Heard {contrast} {doubt}", "days")
    dawn_h = round(2 * median(dawns_h)) / 2
    when = _from_sunrise(dawn_h) if parts.dawns_h else f"at about {_clock_time(dawn_h)}"
    return Finding(f"The dawn chorus began {when}", f"{peaked}: {contrast}", "days")


def _from_sunrise(dawn_h: float) -> str:
    if not dawn_h:
        return "at about sunrise"
    span = {0.5: "half an hour", 1: "an hour"}.get(abs(dawn_h), f"{abs(dawn_h):g} hours")
    return f"about {span} {'before' if dawn_h < 0 else 'after'} sunrise"


def _clock_time(dawn_h: float) -> str:
    return "{:02}:{:02}".format(*divmod(round(60 * (MEAN_SUNRISE_H + dawn_h)) % 1440, 60))


def _longest_run(shares: dict[int, float], level: float) -> tuple[str, float]:
    """The longest run of hours, over midnight if need be, with shares close to `level`; and their mean."""
    close = 0.1 * (max(shares.values()) - min(shares.values()))

    def run_from(hour: int) -> list[float]:
        run: list[float] = []
        while abs(shares.get((hour + len(run)) % 24, 9) - level) <= close:
            run.append(shares[(hour + len(run)) % 24])
        return run

    first = max(shares, key=lambda hour: (level in run_from(hour), len(run_from(hour))))
    run = run_from(first)
    return f"from {first:02}:00 to {(first + len(run) - 1) % 24 + 1:02}:00", sum(run) / len(run)


def _sites(parts: Parts) -> Finding | None:
    label, hours = parts.leading_label, parts.comparison.fair_hours
    rows = parts.comparison.by_site.filter(pl.col("recorded_s") >= _LEAST_S)
    rows = rows.filter(hours=hours or "", measure=Measure("source", label).key).sort("mean")
    if rows.height < 2:
        return None
    least, most = rows.row(0, named=True), rows.row(-1, named=True)
    detail = (
        f"From {percent(least['mean'])} of the time at {least['site']} to {percent(most['mean'])} at "
        f"{most['site']}, over the same hours of the day."
    )
    if most["mean"] - least["mean"] < _NEGLIGIBLE:
        return Finding(f"{capitalised(noun(label))} sounded about as often at every site", detail, "sites")
    if None in (most["low"], least["high"]):
        detail += " There are too few days to tell that from chance."
    elif most["low"] <= least["high"]:
        detail += " Their 95% intervals overlap."
    else:
        leads_all = (rows["high"].head(-1).fill_null(1) < most["low"]).all()
        where = f"most at {most['site']}" if leads_all else f"more at {most['site']} than at {least['site']}"
        return Finding(f"{capitalised(noun(label))} sounded {where}", detail, "sites")
    return Finding(f"{capitalised(noun(label))} showed no clear difference between sites", detail, "sites")


def _change(parts: Parts) -> Finding | None:
    """The largest clear change from a site's first week to its last, over the hours that both recorded."""
    label = parts.leading_label
    rank = pl.col("date").rank("dense").over("site")
    days = pl.col("date").n_unique().over("site")
    end = pl.when(rank <= _WEEK).then(pl.lit("first")).when(rank > days - _WEEK).then(pl.lit("last"))
    hourly = parts.survey.hourly.drop_nulls("date").filter(days >= 2 * _WEEK)
    ends = hourly.with_columns(end=end).drop_nulls("end")
    ends = ends.filter(pl.col("end").n_unique().over("site", "hour") == 2)
    weeks = estimate(ends, [Measure("source", label)], ["site", "end"])
    change = pl.col("mean_last") - pl.col("mean")
    clear = (
        weeks.filter(end="first")
        .join(weeks.filter(end="last"), on="site", suffix="_last")
        .filter((pl.col("low_last") > pl.col("high")) | (pl.col("high_last") < pl.col("low")))
        .filter(change.abs() >= _NOTABLE / 2)
        .sort(change.abs(), "site")
    )
    if clear.is_empty():
        return None
    row = clear.row(-1, named=True)
    trend = "more" if row["mean_last"] > row["mean"] else "less"
    detail = (
        f"From {percent(row['mean'])} of the time in its first seven recorded days to "
        f"{percent(row['mean_last'])} in its last seven, over the same hours of the day."
    )
    if len(parts.survey.sites) > 1:
        detail += " That is the largest clear change of any site."
    return Finding(
        f"{capitalised(noun(label))} sounded {trend} at {row['site']} as time went on", detail, "days"
    )


def _people(parts: Parts) -> Finding | None:
    share = parts.overall_means.get(Measure("group", "anthrophony").key)
    if share is None:
        return None
    if not share:
        detail = "The model found no speech, traffic or machines. It can miss faint ones."
        return Finding("No human sound was heard", detail, "overview")
    compared = coexistence.compare(parts.company, []).filter(
        pl.col("label").is_in(["birds", "insects"]),
        pl.col("samples") >= MIN_SAMPLES,
        pl.col("with_s") >= _LEAST_S,
        pl.col("with_people") + pl.col("without_people") > 0,
    )
    clauses = []
    for row in compared.drop_nulls("low").iter_rows(named=True):
        clear = row["high"] < 0 or row["low"] > 0
        trend = (
            f"were heard {'less' if row['difference'] < 0 else 'more'}" if clear else "showed no clear change"
        )
        trend = "were heard about as much" if clear and abs(row["difference"]) < _NEGLIGIBLE else trend
        sides = f"{percent(row['with_people'])} against {percent(row['without_people'])}"
        clauses.append(f"{row['label']} {trend} ({sides})")
    headline = f"Human sound was heard in {percent(share)} of the time"
    if clauses:
        return Finding(headline, f"Beside people, {listed(clauses)}, comparing the same hours.", "people")
    kinds = [
        f"{noun(name)} ({percent(part)})"
        for name, part in parts.sources_by_share
        if name in parts.survey.results.groups["anthrophony"]
    ]
    return Finding(headline, f"It came from {listed(kinds)}." if kinds else "", "overview")


def _ndsi(parts: Parts) -> Finding | None:
    rows = parts.verdicts.filter(index="ndsi_max").group_by("verdict").agg(pl.col("recorded_s").sum())
    seconds: dict[str, float] = dict.fromkeys(disagreement.VERDICTS, 0.0) | dict(rows.iter_rows())
    noise_s = sum(seconds.values()) - seconds[disagreement.NOT_NOISE]
    if not noise_s or noise_s < 0.01 * sum(seconds.values()):
        return None
    rest = {
        "wind or rain": seconds[disagreement.WEATHER] + seconds[disagreement.WEATHER_AND_ANIMALS],
        "animals alone": seconds[disagreement.ANIMALS],
        "only background sound": seconds[disagreement.NEITHER],
    }
    held = [f"{what} ({percent(held_s / noise_s)})" for what, held_s in rest.items() if held_s]
    people = seconds[disagreement.PEOPLE] / noise_s
    if people:
        detail = f"Human sound was heard in {'only ' * (people < 0.5)}{percent(people)} of that time."
        detail += f" The rest held {listed(held, 'or')}." if held else ""
    else:
        detail = f"No human sound was heard in that time. It held {listed(held, 'or')}."
    share = percent(noise_s / sum(seconds.values()))
    return Finding(f"NDSI (largest bin) reads {share} of the time as human noise", detail, "ndsi")


def _gauge(parts: Parts) -> Finding | None:
    if parts.weather is None or "rain" not in parts.weather.units:
        return None
    periods = parts.weather.periods.filter(source="rain").drop_nulls(["measured", "heard"])
    heard = (pl.col("heard") * pl.col("recorded_s")).sum() / pl.col("recorded_s").sum()
    shares = dict(periods.group_by(pl.col("measured") > 0).agg(heard).iter_rows())
    if len(shares) < 2:
        return None
    return Finding(
        f"Rain was heard in {percent(shares[True])} of the time when the station measured it",
        f"When the station measured none, it was heard in {percent(shares[False])}.",
        "weather",
    )
