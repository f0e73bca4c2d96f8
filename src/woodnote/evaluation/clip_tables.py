"""What each model said of each clip, and where it was wrong."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from woodnote.evaluation.frames import clip_columns
from woodnote.evaluation.scoring import Scored


def predictions_table(scored: Sequence[Scored]) -> pl.DataFrame:
    """A row for each model, example and label that both the model and the labels speak of.

    `window_start_s` is the start of the example's highest-scoring window.
    """
    examples = scored[0].examples
    labels = examples.wholes.labels
    targets, places = examples.wholes.targets(), clip_columns(examples.wholes.clips)
    starts_s = np.array([clip.start_s for clip in examples.windows.clips], float)
    parts = []
    for model in scored:
        answers = model.answers(labels)
        rows, columns = np.nonzero(~np.isnan(targets) & ~np.isnan(answers.scores))
        parts.append(
            places[rows].select(
                pl.lit(model.name).alias("model"),
                pl.all(),
                label=pl.Series(labels, dtype=pl.String).gather(columns),
                truth=pl.Series(targets[rows, columns].astype(np.int8)),
                score=pl.Series(answers.scores[rows, columns]),
                decision=pl.Series(answers.decisions[rows, columns].astype(np.int8)),
                window_start_s=pl.Series(starts_s[answers.windows[rows, columns]]),
            )
        )
    return pl.concat(parts)


def mistakes_table(predictions: pl.DataFrame) -> pl.DataFrame:
    """Every wrong decision, each model's most confident first."""
    wrong = predictions.filter(pl.col("truth") != pl.col("decision"))
    mistake = pl.when(pl.col("truth") == 1).then(pl.lit("missed")).otherwise(pl.lit("false alarm"))
    error = (pl.col("score") - pl.col("truth")).abs()
    model_order = pl.int_range(pl.len()).min().over("model")
    return (
        wrong.sort(model_order, -error, maintain_order=True)
        .with_columns(mistake=mistake)
        .drop("truth", "decision")
    )
