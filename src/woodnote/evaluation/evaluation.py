"""Everything that `evaluate` finds, as tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path

import polars as pl

from woodnote.annotations.clips import LabelSet
from woodnote.annotations.summary import label_counts
from woodnote.evaluation.projection import projection_table
from woodnote.evaluation.scoring import Scored
from woodnote.evaluation.tables import frame, label_tables, mistakes_table, predictions_table, scene_tables


@dataclass(frozen=True, eq=False)
class Evaluation:
    """Each table is also in `<its name>.csv` beside the `page`. One that does not apply is empty."""

    page: Path
    counts: pl.DataFrame
    metrics: pl.DataFrame = field(default_factory=pl.DataFrame)
    averages: pl.DataFrame = field(default_factory=pl.DataFrame)
    scenes: pl.DataFrame = field(default_factory=pl.DataFrame)
    confusion: pl.DataFrame = field(default_factory=pl.DataFrame)
    predictions: pl.DataFrame = field(default_factory=pl.DataFrame)
    mistakes: pl.DataFrame = field(default_factory=pl.DataFrame)
    projection: pl.DataFrame = field(default_factory=pl.DataFrame)
    models: pl.DataFrame = field(default_factory=pl.DataFrame)
    agreement: pl.DataFrame = field(default_factory=pl.DataFrame)
    differences: pl.DataFrame = field(default_factory=pl.DataFrame)

    @property
    def tables(self) -> dict[str, pl.DataFrame]:
        return {name: getattr(self, name) for name in TABLES}


TABLES = tuple(table.name for table in fields(Evaluation) if table.name != "page")


def counts_table(label_set: LabelSet) -> pl.DataFrame:
    return frame([vars(count) for count in label_counts(label_set)])


def model_tables(scored: Sequence[Scored], projection: str, seed: int) -> dict[str, pl.DataFrame]:
    metrics, averages = label_tables(scored, seed)
    scenes, confusion = scene_tables(scored, seed)
    predictions = predictions_table(scored)
    costs = [
        {"model": each.name, "parameters": each.model.parameters, "multiply_adds": each.model.multiply_adds}
        | {"head_parameters": head.weights.size + head.bias.size if (head := each.model.head) else 0}
        | {"labels": ";".join(each.model.labels), "fingerprint": each.model.fingerprint}
        for each in scored
    ]
    return {
        "metrics": metrics,
        "averages": averages,
        "scenes": scenes,
        "confusion": confusion,
        "predictions": predictions,
        "mistakes": mistakes_table(predictions),
        "projection": projection_table(scored, projection, seed),
        "models": frame(costs),
    }
