"""What the page is told, as JSON."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import Any

import polars as pl

from woodnote.annotations.answers import own_answers, tally, verdict, voices
from woodnote.annotations.names import in_order, tidy
from woodnote.annotations.store import Decision
from woodnote.errors import with_flags
from woodnote.recordings.discovery import storable
from woodnote.results.presence import any_heard
from woodnote.results.selection import Selection
from woodnote.reviewing.commands import next_commands
from woodnote.reviewing.fitting import Fitted
from woodnote.reviewing.listening import surroundings_s
from woodnote.reviewing.session import Session, Window
from woodnote.wording import listed

Json = dict[str, Any]


def for_page(text: object) -> str:
    return storable(with_flags(str(text)))


def overview(session: Session, reviewer: str | None) -> Json:
    """`reviewer` comes back as the labels file spells it, so that `ann` does not disagree with `Ann`."""
    results, decisions, thresholds = session.results, session.store.decisions(), session.folder.thresholds()
    name = tidy(session.reviewer if reviewer is None else reviewer)
    spellings = {decision.reviewer.casefold(): decision.reviewer for decision in reversed(decisions)}
    species = sorted(session.species, key=lambda label: (session.species[label] or label).casefold())
    sites = results.sites.filter(pl.col("site").is_in(session.windows.files["site"].implode()))
    return {
        "name": results.path.name,
        "survey": session.survey,
        "edition": session.edition,
        "reviewer": spellings.get(name.casefold(), name),
        "sites": sites.select("site", "clock_name").to_dicts(),
        "disputes": len(session.disputed_rows(decisions)),
        "labels": [
            {
                "name": label,
                "title": session.species.get(label) or label,
                "is_species": label in session.species,
                "threshold": thresholds.get(label),
                "model_threshold": session.folder.usual_thresholds.get(label),
            }
            for label in (*session.labels(decisions), *species)
        ],
    }


def to_fit(session: Session) -> Json:
    counts = tally(session.store.decisions())
    return {
        "store": storable(str(session.store.path)),
        "tally": [
            {"label": label, "is_new": not session.has_scores(label), **counts[label]}
            for label in in_order(counts)
        ],
        "commands": [storable(command) for command in next_commands(session)],
    }


def fitted(session: Session, done: Fitted) -> Json:
    """`session` has the new scores. `share` is how much of the survey's time each label now fires in."""
    labels = [trial.label for trial in done.trials if trial.label in session.results.labels]
    thresholds = session.folder.thresholds()
    shares = session.windows.frame.select(**{label: _share(label, thresholds) for label in labels})
    untried = tally(session.store.decisions()).keys() - {trial.label for trial in done.trials}
    notes = [f"{trial.label} {note}" for trial in done.trials for note in trial.notes]
    if untried:
        notes.append(f"Not fitted: {listed(in_order(untried))}.")
    return {
        "edition": session.edition,
        "model": storable(str(done.model)),
        "trials": [
            {
                "label": trial.label,
                "changed": bool(trial.lines),
                "share": shares[trial.label].item() if trial.label in labels else None,
            }
            for trial in done.trials
        ],
        "notes": [for_page(note) for note in (*notes, *done.warnings)],
    }


def _share(label: str, thresholds: Mapping[str, float]) -> pl.Expr:
    seconds = pl.col("end_s") - pl.col("start_s")
    return (any_heard([label], thresholds) * seconds).sum() / seconds.sum()


def heatmap(session: Session, label: str, site: str | None) -> Json:
    """Each hour with audio as [day, hour, share of its time with the label]. A new label has no share."""
    has_scores = session.has_scores(label)
    share = _share(label, session.folder.thresholds()) if has_scores else pl.lit(None, pl.Float64)
    hours = (
        session.frame(label)
        .lazy()
        .drop_nulls(["time", f"{label}_score"] if has_scores else "time")
        .filter(Selection(site=site).in_place_and_time())
        .group_by(hour=pl.col("time").dt.epoch("s") // 3600)
        .agg(share=share)
        .select(day=pl.col("hour") // 24, hour=pl.col("hour") % 24, share="share")
        .sort("day", "hour")
        .collect()
    )
    if hours.is_empty():
        return {"first_day": None, "cells": []}
    first = hours["day"][0]
    cells = hours.with_columns(pl.col("day") - first, pl.col("share").round(4)).rows()
    return {"first_day": date(1970, 1, 1) + timedelta(days=first), "cells": cells}


def entries(
    session: Session, rows: list[int], label: str, reviewer: str, decisions: list[Decision]
) -> list[Json]:
    """The lines of a queue. `state` is the reviewer's own answer, and `labelled` tells of anyone's."""
    labelled = {decision.question for decision in decisions}
    states = {decision.question: decision.state for decision in own_answers(decisions, reviewer)}
    lines = []
    for values in session.frame(label)[rows].iter_rows(named=True):
        line = _place(Window(values, session.windows.files.row(values["recording"], named=True)))
        question = (line["recording"], line["start_s"], label)
        answers = {"state": states.get(question), "labelled": question in labelled}
        lines.append(line | answers | {"score": values.get(f"{label}_score")})
    return lines


def detail(session: Session, window: Window, reviewer: str, label: str) -> Json:
    """`own` has the reviewer's answers, and `shared` the labels that others answered or someone settled."""
    decisions = session.decisions_about(window)
    values = session.frame(label).row(window.values["row"], named=True)
    return {
        "scores": {name: values.get(f"{name}_score") for name in (*session.results.labels, label)},
        "own": {decision.label: decision.state for decision in own_answers(decisions, reviewer)},
        "shared": {
            name: {
                "disputed": verdict(said) is None,
                "voices": [{"reviewer": d.reviewer, "state": d.state, "settles": d.settles} for d in said],
            }
            for (_, _, name), said in voices(decisions).items()
            if any(decision.settles or decision.reviewer != reviewer for decision in said)
        },
    }


def _place(window: Window) -> Json:
    from_s, to_s = surroundings_s(window)
    own = {name: window.values[name] for name in ("row", "site", "time", "start_s", "end_s", "novelty")}
    return own | {
        "recording": window.file["recording_id"],
        "file": window.file["file"],
        "from_s": from_s,
        "to_s": to_s,
    }
