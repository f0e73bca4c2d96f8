"""Models whose answers are known: each label is a tone."""

import numpy as np
import soundfile
from onnx import TensorProto, helper, numpy_helper

from tests.signals import RATE, noise, tone
from woodnote.model.file import save_model
from woodnote.model.front_end import FrontEnd
from woodnote.model.model import Model
from woodnote.model.network import INPUT, OUTPUTS, Network
from woodnote.model.space import FeatureSpace

TONES_HZ = {"birds": 3000, "insects": 7000, "speech": 500, "rain": 1500}


def sound(labels, seconds=5, seed=0):
    return noise(seconds, seed=seed) + sum(tone(TONES_HZ[label], seconds) for label in labels)


def write_sound(path, *windows, seed=0):
    """Five seconds for each of `windows`, which name the labels that sound in them."""
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, np.concatenate([sound(labels.split(), seed=seed) for labels in windows]), RATE)
    return path


def write_detector(path, tones_hz=TONES_HZ):
    front_end = FrontEnd()
    weights = np.zeros((front_end.bands, len(tones_hz)), np.float32)
    for column, hz in enumerate(tones_hz.values()):
        level = front_end.window(tone(hz, 5)).mean(axis=0)
        weights[level.argmax(), column] = 8 / level.max()
    nodes = [
        helper.make_node("ReduceMean", [INPUT], ["level"], axes=[1], keepdims=0),
        helper.make_node("Gemm", ["level", "weights", "bias"], ["logits"]),
        helper.make_node("Sigmoid", ["logits"], [OUTPUTS[0]]),
        helper.make_node("Sqrt", ["level"], [OUTPUTS[1]]),
    ]
    constants = {"weights": weights, "bias": np.full(len(tones_hz), -4, np.float32)}
    graph = helper.make_graph(
        nodes,
        "tones",
        [helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, [None, None, front_end.bands])],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None]) for name in OUTPUTS],
        [numpy_helper.from_array(array, name) for name, array in constants.items()],
    )
    onnx = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    network = Network(onnx.SerializeToString(), tuple(tones_hz))
    _, features = network.run(front_end.window(np.stack([sound([label]) for label in TONES_HZ])))
    thresholds = dict.fromkeys(tones_hz, 0.5)
    save_model(Model(path.stem, front_end, network, FeatureSpace.fit(features), thresholds, 1234, 5678), path)
    return path
