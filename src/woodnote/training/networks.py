"""Every network by name. Each maps mel power (windows, frames, bands) to logits and features."""

from collections.abc import Callable
from itertools import pairwise

from torch import Tensor, nn
from torchvision import models

from woodnote.errors import WoodnoteError
from woodnote.training.soundscapes.network import SoundscapeNetwork

# From mel power to a network's input. It is part of the network, so a model file holds it.
Scaling = Callable[[Tensor], Tensor]

# Below the rounding noise of 16-bit audio in any band, and far above float32's smallest number.
_FLOOR_POWER = 1e-14
_RANGE_DB = 80


def _decibels(mel_power: Tensor) -> Tensor:
    return 10 * mel_power.clamp(min=_FLOOR_POWER).log10()


def unit_decibels(mel_power: Tensor) -> Tensor:
    """Each window's top 80 dB, as in librosa's `power_to_db`, stretched to fill 0 to 1."""
    level_db = _decibels(mel_power)
    level_db = (level_db - level_db.amax(dim=(1, 2), keepdim=True)).clamp(min=-_RANGE_DB)
    lowest_db = level_db.amin(dim=(1, 2), keepdim=True)
    return (level_db - lowest_db) / (-lowest_db).clamp(min=1e-3)


def fixed_decibels(mel_power: Tensor) -> Tensor:
    """Decibels on one scale for all windows, so that gain shows: -60 dBFS is 0, and 20 dB is 1."""
    return (_decibels(mel_power) + 60) / 20


def _classifier_body() -> tuple[nn.Module, int]:
    """The Shennongjia paper's Table 4 up to its last layer, and its number of features."""
    blocks = (
        nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU(), nn.MaxPool2d(2)
        )
        for inputs, outputs in pairwise((1, 64, 128, 256, 512))
    )
    pooled = (nn.AdaptiveAvgPool2d(1), nn.Flatten())
    return nn.Sequential(
        *blocks, *pooled, nn.Linear(512, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU()
    ), 128


def _resnet1d_body(bands: int) -> tuple[nn.Module, int]:
    """That paper's baseline, along time with the bands as channels, and its number of features.

    The paper gives neither depth nor widths. These bring it near the Classifier in parameters.
    """
    channels = 64
    layers = [nn.Flatten(1, 2), _convolution(bands, channels, 7, stride=2), nn.ReLU(), nn.MaxPool1d(3, 2, 1)]
    for width, stride in ((32, 1), (64, 2), (128, 2), (256, 2)):
        layers += [_Bottleneck(channels, width, stride), _Bottleneck(4 * width, width, 1)]
        channels = 4 * width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool1d(1), nn.Flatten()), channels


def _convolution(inputs: int, outputs: int, kernel: int, *, stride: int = 1) -> nn.Module:
    return nn.Sequential(
        nn.Conv1d(inputs, outputs, kernel, stride, kernel // 2, bias=False), nn.BatchNorm1d(outputs)
    )


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        outputs = 4 * width
        self.residual = nn.Sequential(
            _convolution(inputs, width, 1),
            nn.ReLU(),
            _convolution(width, width, 3, stride=stride),
            nn.ReLU(),
            _convolution(width, outputs, 1),
        )
        same_shape = (inputs, stride) == (outputs, 1)
        self.shortcut = nn.Identity() if same_shape else _convolution(inputs, outputs, 1, stride=stride)

    def forward(self, series: Tensor) -> Tensor:
        return nn.functional.relu(self.residual(series) + self.shortcut(series))


def _standard_body(name: str) -> tuple[nn.Module, int]:
    """The network that torchvision calls `name`, and its number of features."""
    return _for_spectrograms(models.get_model(name, weights=None))


def _densenet_bc_34_body() -> tuple[nn.Module, int]:
    """A stem, three blocks of five bottleneck layers and two transitions.

    The Guangzhou paper names no growth rate. 11 gives its 0.12 M parameters, and the usual 12 gives 0.14 M.
    """
    return _for_spectrograms(models.DenseNet(growth_rate=11, block_config=(5, 5, 5), num_init_features=22))


def _for_spectrograms(network: nn.Module) -> tuple[nn.Module, int]:
    layers = list(network.named_modules())
    stem = next(layer for _, layer in layers if isinstance(layer, nn.Conv2d))
    stem.in_channels = 1
    stem.weight = nn.Parameter(stem.weight.detach()[:, :1].clone())
    name, last = next((name, layer) for name, layer in layers[::-1] if isinstance(layer, nn.Linear))
    network.set_submodule(name, nn.Identity())
    return network, last.in_features


# From the number of bands to a module that reads (windows, 1, bands, frames), and its number of features.
_BODIES: dict[str, Callable[[int], tuple[nn.Module, int]]] = {
    "shennongjia-cnn": lambda _: _classifier_body(),
    "resnet1d": _resnet1d_body,
    "resnet18": lambda _: _standard_body("resnet18"),
    "resnet34": lambda _: _standard_body("resnet34"),
    "densenet-bc-34": lambda _: _densenet_bc_34_body(),
    "mobilenet-v2": lambda _: _standard_body("mobilenet_v2"),
    "efficientnet-b3": lambda _: _standard_body("efficientnet_b3"),
}
NETWORKS = (*_BODIES, "woodnote")


class ImageClassifier(nn.Module):
    """Reads the scaled spectrogram as a picture of one channel, bands by frames."""

    def __init__(self, scaling: Scaling, body: nn.Module, features: int, outputs: int) -> None:
        super().__init__()
        self.scaling = scaling
        self.body = body
        self.last = nn.Linear(features, outputs)

    def forward(self, mel_power: Tensor) -> tuple[Tensor, Tensor]:
        features = self.body(self.scaling(mel_power).transpose(1, 2).contiguous().unsqueeze(1))
        return self.last(features), features


def check_network(name: str) -> None:
    if name not in NETWORKS:
        raise WoodnoteError(f"There is no network called {name!r}. Choose one of {', '.join(NETWORKS)}.")


def build_network(name: str, *, bands: int, outputs: int, scaling: Scaling) -> nn.Module:
    """A network with fresh weights from torch's random generator. `woodnote` does its own scaling."""
    check_network(name)
    if name == "woodnote":
        return SoundscapeNetwork(bands, outputs)
    return ImageClassifier(scaling, *_BODIES[name](bands), outputs)
