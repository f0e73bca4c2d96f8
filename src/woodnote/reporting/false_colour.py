"""The long-duration false-colour spectrogram: three indices of each frequency band, through time."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from woodnote.indices.presets import BAND_COLUMNS, BANDS
from woodnote.reporting.grids import cell_start, widths
from woodnote.reporting.survey import Survey

_COLUMN_MINUTES = (1, 2, 5, 10, 15, 20, 30, 60, 120, 240, 480, 1440)
# About 3 MB of the page.
_MAX_COLUMNS = 25_000
LEVELS = 32
# A level travels as one character, from this one on; none of the 32 needs escaping in JSON.
FIRST_CHARACTER = ord("0")


@dataclass(frozen=True)
class FalseColour:
    """`columns` holds, for each of BAND_COLUMNS, a text of one character a band, the lowest band first.

    `ranges` gives the stored values of the lowest and highest level, which all sites share.
    """

    columns: pl.DataFrame
    ranges: dict[str, tuple[float, float]]


def false_colour(survey: Survey) -> FalseColour:
    site_widths = widths(survey, _COLUMN_MINUTES, _MAX_COLUMNS)

    def in_columns(rows: pl.LazyFrame) -> pl.LazyFrame:
        rows = rows.filter("counted", pl.col("time").is_not_null()).join(site_widths.lazy(), on="site")
        return rows.with_columns(cell_start(pl.col("width")))

    # Flagged audio has no indices, and must not be drawn as a quiet forest.
    sound = survey.intervals.lazy().drop_nulls("aci")
    columns = in_columns(sound).select("site", "time", "width").unique().sort("site", "time").collect()
    numbered = columns.lazy().drop("width").with_row_index("column")
    bands = in_columns(survey.results.scan_bands().drop_nulls(BAND_COLUMNS)).join(
        numbered, on=["site", "time"]
    )
    sums = np.zeros((len(BAND_COLUMNS), columns.height, BANDS))
    counts = np.zeros(columns.height)
    for batch in bands.select("column", *BAND_COLUMNS).collect_batches(chunk_size=20_000):
        batch = batch.sort("column")
        filled, starts, sizes = np.unique(batch["column"].to_numpy(), return_index=True, return_counts=True)
        counts[filled] += sizes
        for name, total in zip(BAND_COLUMNS, sums, strict=True):
            total[filled] += np.add.reduceat(batch[name].to_numpy(), starts, dtype=np.uint32)

    ranges = {}
    for name, mean in zip(BAND_COLUMNS, sums / np.maximum(counts, 1)[:, None], strict=True):
        low, high = np.percentile(mean, (25, 99.5)) if mean.size else (0, 0)
        ranges[name] = (float(low), float(high := max(high, low + LEVELS - 1)))
        levels = np.rint(np.clip((mean - low) / (high - low), 0, 1) * (LEVELS - 1)).astype(np.uint8)
        texts = [row.tobytes().decode("ascii") for row in levels + FIRST_CHARACTER]
        columns = columns.with_columns(pl.Series(name, texts, pl.String))
    return FalseColour(columns, ranges)
