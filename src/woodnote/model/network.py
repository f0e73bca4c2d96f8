"""A neural network in ONNX form."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np

from woodnote.dsp.spectrogram import Floats

INPUT = "mel_power"
OUTPUTS = ("scores", "features")


@dataclass(frozen=True, eq=False)
class Network:
    """Maps mel power (windows, frames, bands) to scores (windows, labels) and features (windows, any)."""

    onnx: bytes = field(repr=False)
    labels: tuple[str, ...]

    def run(self, mel: Floats) -> tuple[Floats, Floats]:
        session = _session(self.onnx)
        # One at a time: rounding varies with the size of a batch, and a window must always score alike.
        parts = [session.run(OUTPUTS, {INPUT: window[None]}) for window in mel]
        scores, features = (np.concatenate(output) for output in zip(*parts, strict=True))
        return scores, features


# Kept outside Network, so that a model can be sent to other processes and each starts it only once.
@lru_cache(maxsize=4)
def _session(onnx: bytes) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    # Work is spread over processes, one for each core.
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(onnx, options, providers=["CPUExecutionProvider"])
