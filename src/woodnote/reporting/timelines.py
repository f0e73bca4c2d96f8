"""The sources within single recordings, for runs too small or too untimed for a calendar."""

import polars as pl

from woodnote.dsp.spectrogram import WINDOW_S
from woodnote.stats.survey import Survey

MAX_FILES = 12
_MAX_STEPS = 720


def timelines(survey: Survey) -> pl.DataFrame:
    """Each label's share of each step of a file: of all files if few, or of the first if none has a time."""
    files = survey.results.files.filter("counted")
    if files.height > MAX_FILES:
        files = files.head(MAX_FILES if survey.timed.is_empty() else 0)
    steps = files.select(
        "file_id", "duration_s", step_s=(pl.col("duration_s") / WINDOW_S / _MAX_STEPS).ceil() * WINDOW_S
    )
    start_s = pl.col("start_s") // pl.col("step_s") * pl.col("step_s")
    return (
        survey.results.scan_windows(files["file_id"].to_list())
        .filter("counted")
        .join(steps.lazy(), on="file_id")
        .group_by("site", "file", "file_id", "duration_s", "step_s", start_s)
        .agg(pl.col(measure.name).mean().alias(measure.key) for measure in survey.of_kind("source"))
        .sort("site", "file", "file_id", "start_s")
        .collect()
    )
