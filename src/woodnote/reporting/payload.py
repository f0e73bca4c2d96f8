"""The numbers behind the page's figures, packed for its script."""

import base64
import gzip
import json
from typing import Any

import polars as pl
import polars.selectors as cs

from woodnote.indices.presets import BANDS, BANDS_TOP_HZ
from woodnote.reporting import false_colour, titles
from woodnote.reporting.pages import PALETTE
from woodnote.reporting.parts import Parts
from woodnote.reporting.timelines import timelines
from woodnote.stats import coexistence, disagreement, grids
from woodnote.stats.daylight import is_usual


def tables(parts: Parts) -> tuple[dict[str, pl.DataFrame], dict[str, Any]]:
    """The figures' tables by name, and the few other facts that the script needs."""
    survey = parts.survey
    site_widths = grids.widths(survey, grids.CELL_MINUTES, grids.MAX_CELLS)
    picture = false_colour.false_colour(survey)
    frames = {
        "sites": parts.sites.join(site_widths, on="site", how="left", maintain_order="left"),
        "troubledFiles": parts.troubled_files,
        "overall": parts.overall,
        "rhythm": parts.rhythm,
        "timelines": timelines(survey),
        "sun": parts.sun,
        "cells": grids.cells(survey, site_widths),
        "days": grids.days(survey),
        "dailyCurves": grids.daily_curves(survey),
        "seasonalCurves": grids.seasonal_curves(survey),
        "verdictTotals": disagreement.verdict_totals(parts.verdicts),
        "verdictCells": disagreement.verdict_cells(parts.verdicts, site_widths),
        "company": pl.concat(
            [coexistence.compare(parts.company, by) for by in ([], ["site"])], how="diagonal"
        ),
        "companyByHour": coexistence.compare(parts.company, ["site", "hour"]),
        "bySite": parts.comparison.by_site,
        "byColumn": parts.comparison.by_column,
        "siteColumns": parts.comparison.columns,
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
        "wrongClocks": [site for site, dawn_h in parts.dawns_h.items() if not is_usual(dawn_h)],
        "weatherUnits": parts.weather.units if parts.weather else {},
        "bands": {"count": BANDS, "topHz": BANDS_TOP_HZ, "tops": picture.tops}
        | {"levels": false_colour.LEVELS, "firstCharacter": false_colour.FIRST_CHARACTER},
    }
    return frames, facts


def pack(frames: dict[str, pl.DataFrame], facts: dict[str, Any]) -> str:
    """JSON, gzipped, in base 64: it is smaller, and no user's text can end the element that holds it."""
    columns = ",".join(f'"{name}":{_as_columns(frame)}' for name, frame in frames.items())
    text = f'{{"facts":{json.dumps(facts)},"tables":{{{columns}}}}}'
    return base64.b64encode(gzip.compress(text.encode("utf-8"), compresslevel=5, mtime=0)).decode("ascii")


def _as_columns(frame: pl.DataFrame) -> str:
    exact = (
        cs.by_name("latitude", "longitude", require_all=False)
        | cs.ends_with("_s")
        | cs.starts_with("weight:")
    )
    rounded = frame.with_columns(
        (cs.float() - exact).round(6).round_sig_figs(4), (cs.float() & exact).round(6)
    )
    return rounded.select(pl.all().implode()).write_ndjson()
