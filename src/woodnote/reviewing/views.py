"""What the page is told, as JSON."""

from dataclasses import asdict
from datetime import date, timedelta
from typing import Any

import polars as pl

from woodnote.annotations.store import standing
from woodnote.recordings.discovery import storable
from woodnote.results.presence import any_heard
from woodnote.results.selection import Selection
from woodnote.reviewing.commands import next_commands
from woodnote.reviewing.listening import surroundings_s
from woodnote.reviewing.session import Session, Window

Json = dict[str, Any]


def overview(session: Session) -> Json:
    results = session.results
    tally = session.store.tally()
    sites = results.sites.filter(pl.col("site").is_in(session.windows.files["site"].implode()))
    return {
        "name": results.path.name,
        "reviewer": session.reviewer,
        "store": storable(str(session.store.path)),
        "commands": [storable(command) for command in next_commands(session)],
        "sites": sites.select("site", "clock_name").to_dicts(),
        "labels": [
            {
                "name": label,
                "threshold": results.thresholds.get(label),
                "model_threshold": results.settings.thresholds.get(label),
                "tally": tally.get(label, {}),
            }
            for label in session.labels()
        ],
    }


def heatmap(session: Session, label: str, site: str | None) -> Json:
    """Each hour with audio as [day, hour, share of its time with the label]. A new label has no share."""
    seconds = pl.col("end_s") - pl.col("start_s")
    heard = any_heard([label], session.results.thresholds)
    share = (
        pl.col("total") / pl.col("weight") if label in session.results.labels else pl.lit(None, pl.Float64)
    )
    hours = (
        session.windows.frame.lazy()
        .filter(Selection(site=site).in_place_and_time(), pl.col("time").is_not_null())
        .group_by(hour=pl.col("time").dt.epoch("s") // 3600)
        .agg(total=(heard * seconds).sum(), weight=seconds.sum())
        .select(day=pl.col("hour") // 24, hour=pl.col("hour") % 24, share=share)
        .sort("day", "hour")
        .collect()
    )
    if hours.is_empty():
        return {"first_day": None, "cells": []}
    first = hours["day"][0]
    cells = hours.with_columns(pl.col("day") - first, pl.col("share").round(4)).rows()
    return {"first_day": date(1970, 1, 1) + timedelta(days=first), "cells": cells}


def entries(session: Session, rows: list[int], label: str) -> list[Json]:
    """The lines of a queue."""
    decisions = standing(session.store.decisions(label=label))
    states = {(decision.recording_id, decision.start_s): decision.state for decision in decisions}
    lines = []
    for values in session.windows.frame[rows].iter_rows(named=True):
        line = _place(Window(values, session.windows.files.row(values["recording"], named=True)))
        state = states.get((line["recording"], line["start_s"]))
        lines.append(line | {"score": values.get(f"{label}_score"), "state": state})
    return lines


def detail(session: Session, window: Window) -> Json:
    return _place(window) | {
        "scores": {label: window.values[f"{label}_score"] for label in session.results.labels},
        "decisions": {
            decision.label: {"state": decision.state, "reviewer": decision.reviewer}
            for decision in session.decisions_about(window)
        },
    }


def check(session: Session, label: str) -> Json:
    return asdict(session.check(label))


def _place(window: Window) -> Json:
    from_s, to_s = surroundings_s(window)
    own = {name: window.values[name] for name in ("row", "site", "time", "start_s", "end_s", "novelty")}
    return own | {
        "recording": window.file["recording_id"],
        "file": window.file["file"],
        "from_s": from_s,
        "to_s": to_s,
    }
