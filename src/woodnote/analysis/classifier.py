"""The analyzer that scores each window with a model."""

from dataclasses import dataclass

import numpy as np

from woodnote.analysis.interface import Rows, Source
from woodnote.analysis.rows import Columns
from woodnote.analysis.settings import Settings
from woodnote.analysis.windows import Window
from woodnote.columns import ROW_KEYS, Column, Table
from woodnote.dsp.spectrogram import RATE_HZ, Floats
from woodnote.model.model import Model
from woodnote.model.space import EMBEDDING_SIZE, RESIDUAL_SIZE

# The network runs on this many windows in a row, so that its weights are not pushed out of cache.
_BATCH = 16


def windows_table(settings: Settings) -> Table:
    scores = (
        Column(
            f"{label}_score",
            "float32",
            f"The model's score for {label}, from 0 to 1",
            label=label,
            threshold=threshold,
            group=settings.groups.get(label),
            scored_by=settings.model_fingerprint,
        )
        for label, threshold in settings.thresholds.items()
    )
    columns = (
        *ROW_KEYS,
        *scores,
        Column("novelty", "float32", "How unlike the model's training sounds it is, from 0 to 1"),
        Column("flag", "string", "The worst fault of its audio"),
        Column("embedding", "int8", "Windows that sound alike have a high dot product", size=EMBEDDING_SIZE),
        Column("residual", "uint8", "What the embedding leaves out, for `apply`", size=RESIDUAL_SIZE),
    )
    return Table("windows", f"the model {settings.model_name}, {settings.model_fingerprint}", columns)


@dataclass(frozen=True)
class Classifier:
    model: Model

    def table(self, settings: Settings) -> Table:
        return windows_table(settings)

    def start(self, source: Source) -> Rows:
        return _Scores(self.model)


class _Scores(Rows):
    """Scores windows as they come. One that is not usable keeps its row, without scores."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._rows: list[tuple[int, int, str | None, bool]] = []
        self._mels: list[Floats] = []
        self._values: list[Floats] = []
        self._embeddings: list[np.typing.NDArray[np.int8]] = []
        self._residuals: list[np.typing.NDArray[np.uint8]] = []

    def add(self, window: Window) -> None:
        if window.is_fragment:
            return
        self._rows.append((window.start, window.end, window.flag, window.usable))
        if window.usable:
            self._mels.append(self._model.front_end.window(window.samples, window.power))
        if len(self._mels) == _BATCH:
            self._predict()

    def finish(self, duration_s: float) -> Columns:
        if not self._rows:
            return {}
        if self._mels:
            self._predict()
        starts, ends, flags, usable = zip(*self._rows, strict=True)
        names = [*(f"{label}_score" for label in self._model.labels), "novelty"]
        values = np.full((len(starts), len(names)), np.nan, np.float32)
        embedding = np.zeros((len(starts), EMBEDDING_SIZE), np.int8)
        residual = np.zeros((len(starts), RESIDUAL_SIZE), np.uint8)
        if self._values:
            scored = np.array(usable)
            values[scored], embedding[scored] = np.concatenate(self._values), np.concatenate(self._embeddings)
            residual[scored] = np.concatenate(self._residuals)
        return {
            "start_s": np.array(starts) / RATE_HZ,
            "end_s": np.minimum(np.array(ends) / RATE_HZ, duration_s),
            **dict(zip(names, values.T, strict=True)),
            "flag": np.array(flags, object),
            "embedding": embedding,
            "residual": residual,
        }

    def _predict(self) -> None:
        prediction = self._model.predict_mel(np.stack(self._mels))
        self._values.append(np.column_stack([prediction.scores, prediction.novelty]))
        self._embeddings.append(prediction.embedding)
        self._residuals.append(self._model.space.residuals(prediction.features))
        self._mels = []
