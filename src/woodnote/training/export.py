"""From a torch network to a model that runs without torch."""

import contextlib
import copy
import io
import logging
import warnings
from collections.abc import Sequence

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from woodnote.dsp.spectrogram import Floats
from woodnote.model.front_end import FrontEnd
from woodnote.model.model import Model
from woodnote.model.network import INPUT, OUTPUTS, Network
from woodnote.model.space import FeatureSpace


def export_model(
    scorer: nn.Module,
    *,
    name: str,
    labels: Sequence[str],
    front_end: FrontEnd,
    features: Floats,
) -> Model:
    """Wrap `scorer`, which maps mel power (windows, frames, bands) to (scores from 0 to 1, features).

    `features` are its features of training examples, which novelty is measured against.
    The exported network takes one window at a time, as `Network.run` gives them.
    """
    scorer = copy.deepcopy(scorer).cpu().float().eval()
    example = torch.ones(1, front_end.frames, front_end.bands)
    return Model(
        name=name,
        front_end=front_end,
        network=Network(_to_onnx(scorer, example), tuple(labels)),
        space=FeatureSpace.fit(features),
        thresholds=dict.fromkeys(labels, 0.5),
        parameters=sum(parameter.numel() for parameter in scorer.parameters()),
        multiply_adds=count_multiply_adds(scorer, front_end),
    )


def count_multiply_adds(network: nn.Module, front_end: FrontEnd) -> int:
    """The work of one window, for a network that is on the CPU and in evaluation mode."""
    with torch.no_grad(), FlopCounterMode(display=False) as counter:
        network(torch.ones(1, front_end.frames, front_end.bands))
    return int(counter.get_total_flops()) // 2


def _to_onnx(scorer: nn.Module, example: torch.Tensor) -> bytes:
    # The exporter's remarks are about torch's internals, which a user can do nothing about.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        program = torch.onnx.export(
            scorer,
            (example,),
            input_names=[INPUT],
            output_names=OUTPUTS,
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    proto = program.model_proto
    graph = proto.graph
    # These hold stack traces, and so the paths of the computer that trained the model.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]
    return bytes(proto.SerializeToString())
