"""Where and when each species was found, in the time that was searched for it."""

from collections.abc import Collection, Mapping

import polars as pl

from woodnote.results.reading import Results
from woodnote.results.species import scores_of_windows, searched_files

_WINDOW = ["file_id", "start_s"]


def searched_windows(results: Results, labels: Collection[str]) -> pl.LazyFrame:
    """The windows that count and could have held these labels."""
    are_own = set(labels) <= set(results.manifest.thresholds)
    return results.scan_classified(None if are_own else searched_files(results))


def presences(
    results: Results, thresholds: Mapping[str, float], windows: pl.LazyFrame, answers: pl.DataFrame
) -> pl.LazyFrame:
    """A row for each `label` in each of these windows, with the window's `site` and `time`.

    A label is there if people have `confirmed` it, or if it reaches its threshold and they did not reject it.
    """
    own = [label for label in thresholds if label in results.manifest.thresholds]
    scores = [
        scores_of_windows(results, thresholds.keys() - set(own)).select(*_WINDOW, "label", "score"),
        *(windows.select(*_WINDOW, label=pl.lit(label), score=f"{label}_score") for label in own),
    ]
    threshold = pl.col("label").replace_strict(dict(thresholds), return_dtype=pl.Float32)
    status = pl.col("status")
    settled = answers.lazy().filter(
        status.is_in(["confirmed", "rejected"]), pl.col("label").is_in(list(thresholds))
    )
    unsettled = (
        pl.concat(scores)
        .filter(pl.col("score") >= threshold)
        .join(settled, on=[*_WINDOW, "label"], how="anti")
    )
    found = pl.concat(
        rows.select(*_WINDOW, "label", confirmed=is_confirmed)
        for rows, is_confirmed in ((unsettled, False), (settled.filter(status == "confirmed"), True))
    )
    return found.join(windows.select(*_WINDOW, "site", "time"), on=_WINDOW)
