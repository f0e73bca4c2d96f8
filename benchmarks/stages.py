"""The share that each stage takes of one analysis, run in this process."""

import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

from woodnote.analysis import windows
from woodnote.analysis.intervals import IntervalRows
from woodnote.dsp.spectrogram import RATE_HZ
from woodnote.model.front_end import FrontEnd
from woodnote.model.model import Model
from woodnote.recordings.audio import open_audio
from woodnote.workflows.analyze import analyze

_STAGES = {
    "Spectrogram": (windows, "power_spectrogram"),
    "Quality flags": (windows, "window_flag"),
    "Mel bands": (FrontEnd, "window"),
    "Network, embedding and novelty": (Model, "predict_mel"),
    "Indices and false-colour bands": (IntervalRows, "add"),
}


def stage_seconds(folder: Path, out: Path, model: Path | None) -> dict[str, float]:
    """Processor seconds of each stage. A profiler would inflate those that make many small calls."""
    started = time.process_time()
    for path in folder.iterdir():
        with open_audio(path) as stream:
            for _ in stream.blocks(RATE_HZ):
                pass
    seconds = {"Reading": time.process_time() - started} | dict.fromkeys(_STAGES, 0.0)

    def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started = time.process_time()
            result = function(*arguments)
            seconds[stage] += time.process_time() - started
            return result

        return call

    with ExitStack() as patches:
        for stage, (owner, name) in _STAGES.items():
            patches.enter_context(patch.object(owner, name, timed(stage, getattr(owner, name))))
        started = time.process_time()
        analyze(folder, out, model=model, workers=1, report=False)
        total = time.process_time() - started
    return seconds | {"Metadata, storing and the rest": total - sum(seconds.values())}
