"""Calibrate a trained student, store its convolutions as 8-bit integers, and write the model file."""

import argparse
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnx
import torch
from calibrate import Rendered, fit_scaling
from corpus import OUTPUTS, read_audio, read_rows
from onnxruntime import quantization
from scipy.special import logit
from torch import Tensor, nn
from train import FRONT_END, load_mixer, load_network

from woodnote.dsp.spectrogram import WINDOW_SAMPLES, Floats
from woodnote.model.file import save_model
from woodnote.model.model import Model
from woodnote.model.network import INPUT, Network
from woodnote.model.space import FeatureSpace
from woodnote.taxonomy import SOURCES
from woodnote.training.export import export_model

NAME = "woodnote-1"
MIXES = 2048
BATCH = 32


class Calibrated(nn.Module):
    def __init__(self, network: nn.Module, slopes: Floats, shifts: Floats) -> None:
        super().__init__()
        self.network, self.slopes, self.shifts = network, torch.tensor(slopes), torch.tensor(shifts)

    def forward(self, mel: Tensor) -> tuple[Tensor, Tensor]:
        logits, features = self.network(mel)
        return torch.sigmoid(logits[:, : len(SOURCES)] * self.slopes + self.shifts), features


class Examples(quantization.CalibrationDataReader):
    def __init__(self, mel: Tensor) -> None:
        self.windows = iter(mel.split(1))

    def get_next(self) -> dict[str, Floats] | None:
        window = next(self.windows, None)
        return None if window is None else {INPUT: window.numpy()}


def quantised(network: Network, mel: Tensor) -> Network:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "float.onnx"), Path(folder, "integer.onnx")
        source.write_bytes(network.onnx)
        first = next(node for node in onnx.load(source).graph.node if node.op_type == "Conv")
        quantization.quantize_static(
            source,
            target,
            Examples(mel),
            quant_format=quantization.QuantFormat.QOperator,
            op_types_to_quantize=["Conv", "Relu"],
            # Eight bits are too coarse for the spectrogram itself: faint sounds lie within a step or two.
            nodes_to_exclude=[first.name],
            activation_type=quantization.QuantType.QUInt8,
            per_channel=True,
            # Seven-bit weights cannot overflow on processors without VNNI, so all give the same sums.
            reduce_range=True,
        )
        return replace(network, onnx=target.read_bytes())


def windows(clips: Iterable[Floats]) -> Floats:
    return np.stack([FRONT_END.window(clip[:WINDOW_SAMPLES]) for clip in clips])


@torch.no_grad()
def finish(options: argparse.Namespace) -> None:
    torch.manual_seed(0)
    network, mixer = load_network(options.student).cpu(), load_mixer(options.work, options.without)
    # Sounds that no label names are left out of the landmarks, so that they stay novel.
    batches = [mixer.mix(BATCH) for _ in range(MIXES // BATCH)]
    mixes = torch.cat([batch.mel[batch.targets[:, OUTPUTS.index("other")] == 0] for batch in batches]).cpu()
    rows = [row for row in read_rows(options.corpus, "train") if row["present"] or row["kind"] == "field"]
    examples = np.concatenate([windows(read_audio(options.corpus, row) for row in rows), mixes.numpy()])

    def build(slopes: Floats, shifts: Floats) -> Model:
        scorer, features = Calibrated(network, slopes, shifts), network(mixes[:BATCH])[1].numpy()
        model = export_model(scorer, name=NAME, labels=SOURCES, front_end=FRONT_END, features=features)
        return replace(model, network=quantised(model.network, mixes[:256]))

    # Scaling and landmarks are fitted to the rounded network, which is the one that users run.
    unscaled = build(np.ones(len(SOURCES), np.float32), np.zeros(len(SOURCES), np.float32)).network
    val, val_rows = Rendered.read(options.val), read_rows(options.corpus, "val")
    recordings = {
        label: len({row["group"] for row in val_rows if label in row["present"]}) for label in SOURCES
    }
    scores = unscaled.run(windows(val.audio()))[0]
    slopes, shifts = fit_scaling(logit(scores.clip(1e-6, 1 - 1e-6)), val, recordings)
    for label, slope, shift in zip(SOURCES, slopes, shifts, strict=True):
        print(f"{label:12}{recordings[label]:4} recordings, slope {slope:.2f}, shift {shift:+.2f}")
    save_model(replace(build(slopes, shifts), space=FeatureSpace.fit(unscaled.run(examples)[1])), options.out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("student", type=Path)
    parser.add_argument("--corpus", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True, help="folder of the prepared sounds")
    parser.add_argument("--val", type=Path, required=True, help="the scoreboard's rendered val sets")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--without", nargs="*", default=[], help="source classes held out of training")
    finish(parser.parse_args())


if __name__ == "__main__":
    main()
