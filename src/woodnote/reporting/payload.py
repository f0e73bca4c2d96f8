"""The numbers behind the page's figures, packed for its script."""

import base64
import gzip
import io
import json
import re
from typing import Any

import polars as pl

from woodnote.indices.presets import BANDS, BANDS_TOP_HZ
from woodnote.reporting import comparisons, titles
from woodnote.reporting.pages import PALETTE
from woodnote.reporting.parts import Parts
from woodnote.stats import daylight, disagreement, false_colour, grids
from woodnote.stats.comparison import AS_RECORDED

# The columns that the page adds up, or that place a point.
_EXACT = re.compile("latitude|longitude|x|span|.*_s|weight:.*")


def tables(parts: Parts) -> tuple[dict[str, pl.DataFrame], dict[str, Any]]:
    """The figures' tables by name, and the few other facts that the script needs."""
    survey = parts.survey
    site_widths = grids.widths(survey, grids.CELL_MINUTES, grids.MAX_CELLS)
    picture = false_colour.false_colour(survey)
    days = grids.seasonal_days(survey)
    contrasts, contrast_means = comparisons.tables(parts.conclusions.contrasts)
    frames = {
        "sites": parts.sites.join(site_widths, on="site", how="left", maintain_order="left"),
        "troubledFiles": parts.account.troubled,
        "contrasts": contrasts,
        "contrastMeans": contrast_means,
        "overall": parts.overall,
        "indexMeans": parts.overall.filter(pl.col("measure").str.contains("^(index|dry):")),
        "byHour": parts.by_hour,
        "bySite": parts.by_site,
        "timelines": grids.timelines(survey),
        "sun": parts.sun,
        "cells": grids.cells(survey, site_widths),
        "days": grids.daily_means(survey, days),
        "dailyCurves": grids.daily_curves(survey),
        "seasonalCurves": grids.seasonal_curves(survey, days),
        "verdictTotals": parts.verdict_totals,
        "verdictCells": disagreement.verdict_cells(survey, site_widths),
        "falseColour": picture.columns,
    }
    if parts.weather:
        frames |= {"weatherPeriods": parts.weather.periods, "weatherClasses": parts.weather.classes}
    facts = {
        "measures": [
            {"key": m.key, "kind": m.kind, "name": m.name, "isShare": m.is_share}
            | {"title": titles.title(m), "group": m.group}
            for m in survey.measures
        ],
        "palette": PALETTE,
        "verdicts": disagreement.VERDICTS,
        "wrongClock": daylight.WRONG,
        "gainCaution": parts.gain_caution,
        "asRecorded": AS_RECORDED,
        "corrected": {
            label: vars(check.overall.corrected)
            for label, check in parts.checks.items()
            if check.overall.corrected
        },
        "weatherUnits": parts.weather.units if parts.weather else {},
        "bands": {"count": BANDS, "topHz": BANDS_TOP_HZ, "tops": picture.tops}
        | {"levels": false_colour.LEVELS, "firstCharacter": false_colour.FIRST_CHARACTER},
    }
    return frames, facts


def pack(frames: dict[str, pl.DataFrame], facts: dict[str, Any]) -> str:
    """JSON, gzipped, in base 64: it is smaller, and no user's text can end the element that holds it.

    Each column is a line that is compressed at once, as the whole text would be larger than the results.
    """
    packed = io.BytesIO()
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=3, mtime=0) as lines:
        lines.write(f"{json.dumps(facts)}\n".encode())
        for name, frame in frames.items():
            for column in frame:
                values = _rounded(column).implode().alias("values").to_frame()
                lines.write(
                    values.with_columns(table=pl.lit(name), column=pl.lit(column.name))
                    .write_ndjson()
                    .encode()
                )
    return base64.b64encode(packed.getbuffer()).decode("ascii")


def _rounded(column: pl.Series) -> pl.Series:
    if not column.dtype.is_float():
        return column
    return column.round(6) if _EXACT.fullmatch(column.name) else column.round(12).round_sig_figs(4)
