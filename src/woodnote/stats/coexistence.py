"""How much animals sound with and without people, compared within the same hours of the day.

People and birds are both about by day, so a plain comparison would say that birds like people. Windows
are compared only within a stratum (one site, hour of the day and month), and the strata are averaged
with Mantel and Haenszel's weights, w = n₁n₀ / (n₁ + n₀), where n is the time with and without people.
"""

from collections.abc import Sequence

import polars as pl

from woodnote.stats.estimates import with_interval
from woodnote.stats.survey import DATE, HOUR, Survey

_STRATUM = ("label", "site", "month", "hour")
# Seconds recorded with and without people, and how many of each hold the label.
_SUMS = ("with_s", "without_s", "heard_with_s", "heard_without_s")


def hours_by_company(survey: Survey) -> pl.DataFrame:
    """The _SUMS of each label, site, date and hour. A user's own labels may be species, so they count."""
    groups = survey.results.groups
    others = (*groups["geophony"], *groups["anthrophony"])
    labels = [label for label in survey.results.labels if label not in others]
    seconds = pl.col("end_s") - pl.col("start_s")
    with_s, without_s = (seconds * (pl.col("anthrophony") == present).fill_null(False) for present in (1, 0))
    sums = [with_s.sum().alias("with_s"), without_s.sum().alias("without_s")]
    for label in labels:
        sums.append((with_s * pl.col(label)).sum().alias(f"with:{label}"))
        sums.append((without_s * pl.col(label)).sum().alias(f"without:{label}"))
    windows = survey.results.scan_classified().drop_nulls("time")
    wide = windows.group_by("site", pl.col("time").dt.truncate("1h")).agg(sums).collect(engine="streaming")

    def of_label(label: str | None) -> pl.DataFrame:
        return wide.select(
            "site",
            DATE,
            HOUR,
            "with_s",
            "without_s",
            month=pl.col("time").dt.truncate("1mo"),
            label=pl.lit(label, pl.String),
            heard_with_s=pl.col(f"with:{label}" if label else "with_s"),
            heard_without_s=pl.col(f"without:{label}" if label else "without_s"),
        )

    return pl.concat(map(of_label, labels)) if labels else of_label(None).clear()


def _weighted(sums: Sequence[pl.Expr]) -> dict[str, pl.Expr]:
    """A stratum's weight, and its two shares times that weight. All are 0 if it lacks either side."""
    with_s, without_s, heard_with_s, heard_without_s = sums
    both_s = (with_s + without_s).clip(1e-9)
    return {
        "weight": with_s * without_s / both_s,
        "with_people": heard_with_s * without_s / both_s,
        "without_people": heard_without_s * with_s / both_s,
    }


def compare(hours: pl.DataFrame, by: Sequence[str]) -> pl.DataFrame:
    """For each label and value of `by`: the shares with and without people, and their `difference`.

    `low` and `high` bound the difference, by a jackknife that leaves out one date at a time.
    """
    keys = ["label", *by]
    in_stratum = [pl.col(name).sum().over(_STRATUM) for name in _SUMS]
    whole = _weighted(in_stratum)
    # A stratum has one row a date, so leaving out a date changes it by just that row.
    rest = _weighted([total - pl.col(name) for total, name in zip(in_stratum, _SUMS, strict=True)])
    rows_in_stratum = pl.len().over(_STRATUM)
    parts = hours.with_columns(
        *((part / rows_in_stratum).alias(name) for name, part in whole.items()),
        *((whole[name] - rest[name]).alias(f"lost_{name}") for name in whole),
    ).filter(pl.col("weight") > 0)
    dates = parts.group_by(*keys, "date").agg(
        pl.col("with_s", "without_s", *whole, *(f"lost_{name}" for name in whole)).sum()
    )
    kept = {name: pl.col(name).sum() - pl.col(f"lost_{name}") for name in whole}
    left_out = (kept["with_people"] - kept["without_people"]) / kept["weight"]
    n = pl.len().cast(pl.Int64)
    compared = dates.group_by(keys).agg(
        pl.col("with_s", "without_s").sum(),
        pl.col("with_people", "without_people").sum() / pl.col("weight").sum(),
        # The dates that people were heard on carry the evidence, however many others there are.
        samples=pl.min_horizontal((pl.col(side) > 0).sum() for side in ("with_s", "without_s")).cast(
            pl.Int64
        ),
        standard_error=((n - 1) * left_out.var(ddof=0)).sqrt().fill_nan(None),
    )
    compared = compared.with_columns(difference=pl.col("with_people") - pl.col("without_people"))
    return with_interval(compared, "difference").with_columns(pl.col("low", "high").clip(-1, 1)).sort(keys)
