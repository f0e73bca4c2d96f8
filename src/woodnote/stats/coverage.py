"""What was recorded where and when, and what the summaries leave out."""

from dataclasses import dataclass

import polars as pl

from woodnote.stats.survey import Survey

_START = pl.col("local_start_time")
_SKIPPED = pl.col("status") == "skipped"
_IS_COPY = pl.col("copy_of").is_not_null()


@dataclass(frozen=True)
class Amount:
    """A line of the account of the audio. `seconds` is None for files that gave no windows."""

    what: str
    files: int
    seconds: float | None


@dataclass(frozen=True)
class Account:
    """The seconds of `found` are those of `summarised` and `left_out`; `untimed` is part of `summarised`."""

    found: Amount
    summarised: Amount
    untimed: Amount
    left_out: list[Amount]


def account(survey: Survey) -> Account:
    seconds = pl.col("end_s") - pl.col("start_s")
    counted = pl.col("counted")
    classified = pl.col(f"{survey.results.labels[0]}_score").is_not_null()
    by_file = (
        survey.results.scan_windows()
        .group_by("file_id")
        .agg(
            summarised_s=(seconds * (counted & classified)).sum(),
            flagged_s=(seconds * (counted & ~classified)).sum(),
            uncounted_s=(seconds * ~counted).sum(),
        )
        .collect(engine="streaming")
    )
    files = survey.results.files.join(by_file, on="file_id", how="left")

    def amount(what: str, column: str, where: pl.Expr | bool = True) -> Amount:
        chosen = files.filter(pl.col(column) > 0, where)[column]
        return Amount(what, chosen.len(), float(chosen.sum()))

    no_windows = pl.col("summarised_s").is_null()
    summarised = amount("In the summaries", "summarised_s")
    left_out = [
        amount("Copies of other recordings", "uncounted_s", _IS_COPY),
        amount("Outside a deployment’s dates, or overlapping another file", "uncounted_s", ~_IS_COPY),
        amount("Flagged: digital silence or a dead microphone", "flagged_s"),
        Amount("Too short to analyse, or never triggered", files.filter(~_SKIPPED, no_windows).height, None),
        Amount("Could not be read", files.filter(_SKIPPED).height, None),
    ]
    return Account(
        found=Amount("Found", files.height, sum(line.seconds or 0 for line in (summarised, *left_out))),
        summarised=summarised,
        untimed=amount("With no usable time, so not in time plots", "summarised_s", _START.is_null()),
        left_out=[line for line in left_out if line.files],
    )


def troubled_files(survey: Survey) -> pl.DataFrame:
    """Every file with something to say about it, the worst first."""
    kinds = {
        "skipped": _SKIPPED,
        "partial": pl.col("status") == "partial",
        "clock": pl.col("clock_problem").is_not_null() | _START.is_null(),
        "flagged": pl.col("flags").is_not_null(),
        "left out": ~pl.col("counted"),
        "note": pl.col("problem").is_not_null(),
    }
    rank = pl.coalesce(pl.when(test).then(rank) for rank, test in enumerate(kinds.values()))
    no_time = pl.when(_START.is_null() & ~_SKIPPED & pl.col("clock_problem").is_null()).then(
        pl.lit("No usable time")
    )
    notes = (
        # A file's problem ends with its clock's, unless that is an overlap.
        pl.coalesce("problem", "clock_problem"),
        no_time,
        pl.col("flags").str.replace_all(";", ", "),
        pl.when(~_SKIPPED).then("excluded"),
    )
    return (
        survey.results.files.with_columns(rank=rank)
        .drop_nulls("rank")
        .sort("rank", "site", "file")
        .select(
            "site",
            "file",
            date=_START.dt.date(),
            kind=pl.col("rank").replace_strict(dict(enumerate(kinds)), return_dtype=pl.String),
            note=pl.concat_str(
                (note.cast(pl.String).str.strip_chars_end(".") for note in notes),
                separator=". ",
                ignore_nulls=True,
            ),
        )
    )


def site_coverage(survey: Survey) -> pl.DataFrame:
    """One row for each site of the files, in order, even if none of its audio could be used."""
    date = pl.col("date")
    recorded = survey.daily.group_by("site").agg(
        first=date.min(), last=date.max(), days=date.count(), recorded_s=pl.col("recorded_s").sum()
    )
    # A clock's name goes in brackets, so it has none of its own.
    clock_name = pl.col("clock_name").str.replace(r" \((.*)\)", ", $1")
    clocks = survey.results.sites.select("site", clock_name, "utc_offset_s", "latitude", "longitude")
    return (
        survey.results.files.drop_nulls("site")
        .group_by("site")
        .agg(files=pl.len())
        .join(recorded, on="site", how="left")
        .join(clocks, on="site", how="left")
        .with_columns(pl.col("days", "recorded_s").fill_null(0))
        .sort("site")
    )
