"""The answer to each comparison: an estimate, its interval and a verdict."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date

import numpy as np
import polars as pl

from woodnote.dsp.spectrogram import WINDOW_S
from woodnote.stats.contrasts.hours import Hours
from woodnote.stats.contrasts.masking import Hidden, Masking
from woodnote.stats.contrasts.matching import Design, Obstacle, Plan, design
from woodnote.stats.contrasts.questions import Comparison, Pair, pairs
from woodnote.stats.contrasts.regression import Uncertain, Values
from woodnote.stats.summaries import Measure
from woodnote.taxonomy import WEATHER

ALPHA = 0.05

# Levels differ in a noise if it is about in this much more of one's time.
_NOISIER = 0.05
# What a noise hides almost wholly cannot be scaled back up.
_MOST_HIDDEN = 0.8
# Less of a sound than this may be nothing but false alarms.
_LEAST_SOUND_S = 120
_TOO_FEW = (Obstacle.ONE_VALUE, Obstacle.ONE_SITE, Obstacle.FEW_DAYS, Obstacle.DATES)
_ROUNDING = 1e-6
_SUMS = pl.selectors.matches("^(total|weight|about):")


@dataclass(frozen=True)
class Basis:
    """What was compared. `sites` counts the reference's and the level's, where the two differ."""

    plan: Plan
    all_sites: int
    sites: tuple[int, ...]
    days: int
    dates: tuple[date, date]
    periods: tuple[str, ...]
    recorded_s: float


@dataclass(frozen=True, eq=False)
class Contrast:
    """One measure in one level, less the reference. Only a contrast without an `obstacle` has numbers.

    `masking` has each noise in which the levels differ, with what it hides, or None if that is unknown.
    `means` has the adjusted `mean` for each `period` and `x`: of each `site`, and with no site, of the level.
    """

    measure: Measure
    asked: Comparison
    level: str | None
    reference: str | None
    obstacle: Obstacle | None = None
    basis: Basis | None = None
    estimate: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    p_adjusted: float | None = None
    df: float | None = None
    mean: float | None = None
    span: tuple[float, float] = (0.0, 1.0)
    masking: Mapping[str, Hidden | None] = field(default_factory=dict)
    answers: int = 0
    means: pl.DataFrame | None = None

    @property
    def verdict(self) -> str:
        if self.low is None or self.high is None:
            return "confounded"
        return "higher" if self.low > 0 else "lower" if self.high < 0 else "unclear"

    @property
    def supported(self) -> bool:
        """Whether it is still clear after allowing for the other contrasts that were made with it."""
        return self.p_adjusted is not None and self.p_adjusted < ALPHA


def contrasts(
    hours: Hours, asked: Comparison, measures: Sequence[Measure], masking: Masking
) -> list[Contrast]:
    """A contrast for each measure and level, in that order."""
    found = []
    for totals, alike in _tables(hours, asked, measures):
        values = totals.select(_SUMS, "recorded_s")
        for pair in pairs(hours, totals.drop(_SUMS).with_row_index("row"), asked):
            found += _of_pair(hours, values, asked, pair, alike, masking)
    return sorted(found, key=lambda each: measures.index(each.measure))


def _tables(
    hours: Hours, asked: Comparison, measures: Sequence[Measure]
) -> Iterator[tuple[pl.DataFrame, list[Measure]]]:
    """The rows that measures are compared in, with the measures that share them.

    Wind and rain are compared in all weather, and so is anything that is compared by them. An index is
    otherwise compared in fair weather only, as rain would be all that it measured.
    """

    def is_weather(name: str) -> bool:
        return any(hours.overlap(name, label) for label in WEATHER)

    by_weather = asked.kind == "sound" and is_weather(asked.by)
    shares = [measure for measure in measures if measure.of_windows]
    for any_weather in (False, True):
        if alike := [m for m in shares if (by_weather or is_weather(m.name)) == any_weather]:
            yield (hours.windows.with_columns(weather=False) if any_weather else hours.windows), alike
    if indices := [measure for measure in measures if not measure.of_windows]:
        rows = (
            hours.intervals.with_columns(weather=False)
            if by_weather
            else hours.intervals.filter(~pl.col("weather"))
        )
        alike_in_gaps: dict[bytes, list[Measure]] = {}
        for index in indices:
            alike_in_gaps.setdefault(rows.select(index.weight > 0).to_numpy().tobytes(), []).append(index)
        for alike in alike_in_gaps.values():
            yield rows.with_columns(known=alike[0].weight > 0), alike


def _of_pair(
    hours: Hours,
    values: pl.DataFrame,
    asked: Comparison,
    pair: Pair,
    measures: list[Measure],
    masking: Masking,
) -> list[Contrast]:
    blanks = [Contrast(measure, asked, pair.level, pair.reference, span=pair.span) for measure in measures]
    matched = _design(pair, asked)
    if isinstance(matched, Obstacle):
        return [replace(blank, obstacle=matched) for blank in blanks]
    values = values[matched.rows["row"]]
    basis = _basis(matched, pair, asked)
    noise = {
        name: values.select(pl.col(f"about:{name}") / pl.col("recorded_s"))
        .to_series()
        .to_numpy()
        .astype(float)
        for name in (hours.noises if measures[0].of_windows else ())
    }
    coefficients = matched.estimator.regression.coefficients
    noise = {name: share for name, share in noise.items() if abs(coefficients @ share) >= _NOISIER}
    found = []
    for blank in blanks:
        measured = values.select(blank.measure.mean).to_series().to_numpy().astype(float)
        hiding = {name: share for name, share in noise.items() if _can_hide(hours, name, blank)}
        found.append(_estimated(replace(blank, basis=basis), matched, pair, measured, hiding, masking))
    return found


def _design(pair: Pair, asked: Comparison) -> Design | Obstacle:
    if asked.across and len(pair.periods) < 2:
        return Obstacle.ONE_PERIOD
    if asked.kind == "year" and pair.reference is None:
        return Obstacle.NO_TIMES
    rows = pair.rows.filter("known") if "known" in pair.rows.columns else pair.rows
    if rows["x"].n_unique() < min(pair.rows["x"].n_unique(), 2):
        return Obstacle.NO_INDEX
    if asked.across and rows["period"].n_unique() < 2:
        return Obstacle.ONE_PERIOD
    matched = design(rows, pair.plan)
    if asked.kind != "sound":
        return matched
    if isinstance(matched, Obstacle):
        return Obstacle.RARE if matched in _TOO_FEW else matched
    least_s = matched.rows.group_by("x").agg(pl.sum("recorded_s")).select(pl.min("recorded_s")).item()
    return matched if least_s >= _LEAST_SOUND_S else Obstacle.RARE


def _basis(matched: Design, pair: Pair, asked: Comparison) -> Basis:
    rows = matched.rows
    sites = rows.group_by("x").agg(pl.col("site").n_unique()).sort("x")["site"]
    return Basis(
        plan=matched.plan,
        all_sites=rows["site"].n_unique(),
        sites=() if asked.kind == "numbers" or matched.plan.paired else tuple(sites),
        days=rows["date"].n_unique(),
        dates=rows.select(first=pl.min("date"), last=pl.max("date")).row(0),
        periods=tuple(pair.periods[each] for each in sorted(rows["period"].unique()) if pair.periods),
        recorded_s=float(rows["recorded_s"].cast(pl.Float64).sum()),
    )


def _can_hide(hours: Hours, noise: str, contrast: Contrast) -> bool:
    """Animals are hidden by any noise. A sound that is compared by can hide anything but itself."""
    name, asked = contrast.measure.name, contrast.asked
    if asked.kind == "sound" and hours.overlap(noise, asked.by):
        return noise == asked.by
    return hours.is_animal(name) and not hours.overlap(noise, name)


def _estimated(
    blank: Contrast,
    matched: Design,
    pair: Pair,
    values: Values,
    noise: Mapping[str, Values],
    masking: Masking,
) -> Contrast:
    """Each share is first scaled up by what its hour's noise hides."""
    c = matched.estimator.regression.coefficients
    hidden = {name: masking(name).get(blank.measure.name) if values.any() else None for name in noise}
    known = {name: each for name, each in hidden.items() if each and each.share <= _MOST_HIDDEN}
    for name, each in known.items():
        values = values / (1 - each.share * noise[name])
    result = estimate_of(matched, blank.measure, values)
    for name, each in known.items():
        sensitivity = c @ (values * noise[name] / (1 - each.share * noise[name]))
        result = result.with_variance(float(sensitivity**2 * each.variance), each.tried - 1)
    margin = result.margin
    blank = replace(blank, masking={name: known.get(name) for name in hidden})
    unknown = [float(c @ noise[name]) for name in hidden if name not in known]
    if values.any() and _noise_may_explain(result, margin, unknown, matched, blank.asked, values):
        return replace(blank, obstacle=Obstacle.NOISE)
    width = pair.span[1] - pair.span[0]
    return replace(
        blank,
        estimate=result.value / width,
        low=(result.value - margin) / width,
        high=(result.value + margin) / width,
        p=result.p,
        df=result.df,
        mean=float(np.average(values, weights=matched.rows["weight"])),
        means=_means(matched, pair, values),
    )


def estimate_of(matched: Design, measure: Measure, values: Values) -> Uncertain:
    """Sites that all heard nothing show no scatter, but the answer is still no finer than a window or two."""
    result, c = matched.estimator.estimate(values), matched.estimator.regression.coefficients
    if measure.of_windows:
        finest = (c**2 * WINDOW_S / matched.rows["recorded_s"].to_numpy()).sum() / np.abs(c).sum()
    else:
        finest = _ROUNDING * max(np.abs(values).max(), _ROUNDING)
    return replace(result, variance=max(result.variance, 2 * float(finest) ** 2))


def _noise_may_explain(
    result: Uncertain, margin: float, noisier: list[float], matched: Design, asked: Comparison, values: Values
) -> bool:
    """Whether a clear difference would no longer be clear if noises that were not tried hid everything."""
    if asked.kind == "sound" and any(by > 0.5 for by in noisier):
        return True
    quiet_mean = np.average(values, weights=matched.rows["weight"])
    against = sum(abs(by) for by in noisier if by * result.value < 0)
    most_hidden = min(1.0, quiet_mean / max(1 - against / 2, 0.5)) * against
    return bool(margin < abs(result.value) <= margin + most_hidden)


def _means(matched: Design, pair: Pair, values: Values) -> pl.DataFrame:
    """Each level's mean as if it had been recorded in all the compared hours, and each site's likewise."""
    regression = matched.estimator.regression
    periods = sorted(matched.rows["period"].unique())
    slopes = dict(zip(periods, regression.slopes(values).tolist(), strict=False))
    rows = matched.rows.select("period", "x", "site", "weight").with_columns(
        value=values, residual=regression.residuals(values)
    )

    def mean(name: str, weight: str) -> pl.Expr:
        return (pl.col(name) * pl.col(weight)).sum() / pl.sum(weight)

    centres = rows.group_by("period").agg(centre=mean("value", "weight"), centre_x=mean("x", "weight"))
    sites = rows.group_by("period", "x", "site").agg(mean("residual", "weight")).join(centres, on="period")
    levels = sites.unique(["period", "x"]).with_columns(site=pl.lit(None, pl.String), residual=0.0)
    fitted = pl.col("centre") + pl.col("period").replace_strict(slopes) * (pl.col("x") - pl.col("centre_x"))
    low, high = pair.span
    return (
        pl.concat([levels, sites])
        .sort("period", "x", "site")
        .select(
            pl.col("period").replace_strict(pair.periods, default=None, return_dtype=pl.String),
            x=low + pl.col("x") * (high - low),
            site="site",
            mean=fitted + pl.col("residual"),
        )
    )
