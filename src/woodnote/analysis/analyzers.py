"""The analyzers of one run, and the tables that they declare."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from woodnote.analysis.classifier import Classifier
from woodnote.analysis.interface import Analyzer
from woodnote.analysis.own_index import OwnIndex, load_indices
from woodnote.analysis.preset import IndexPreset
from woodnote.analysis.settings import Settings
from woodnote.columns import Table
from woodnote.errors import WoodnoteError
from woodnote.model.model import Model

OwnIndices = OwnIndex | Path | str | Iterable[OwnIndex | Path | str]


@dataclass(frozen=True)
class Analyzers:
    """`further` are the tables beyond windows and indices."""

    by_table: dict[str, Analyzer]
    further: tuple[Table, ...]

    @classmethod
    def of(cls, model: Model, settings: Settings, own: OwnIndices = ()) -> Self:
        indices: list[OwnIndex] = []
        for given in [own] if callable(own) or isinstance(own, Path | str) else own:
            if not isinstance(given, OwnIndex | Path | str):
                raise WoodnoteError(
                    f"{given!r} is not an analyzer. Put @woodnote.index() above its function."
                )
            indices += [given] if isinstance(given, OwnIndex) else load_indices(Path(given).expanduser())
        further = tuple(index.table(settings) for index in indices)
        analyzers: dict[str, Analyzer] = {"windows": Classifier(model), "indices": IndexPreset()}
        return cls(analyzers | {t.name: index for t, index in zip(further, indices, strict=True)}, further)
