"""The papers' networks up to their last layer: Shennongjia's two, and torchvision's with random weights."""

from itertools import pairwise

from torch import Tensor, nn
from torchvision import models


def classifier_body() -> tuple[nn.Module, int]:
    """The paper's Table 4, and its number of features."""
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


def resnet1d_body(bands: int) -> tuple[nn.Module, int]:
    """The baseline, along time with the bands as channels, and its number of features.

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


def standard_body(name: str) -> tuple[nn.Module, int]:
    """The network that torchvision calls `name`, and its number of features."""
    return _for_spectrograms(models.get_model(name, weights=None))


def densenet_bc_34_body() -> tuple[nn.Module, int]:
    """A stem, three blocks of five bottleneck layers and two transitions.

    The paper gives no growth rate. 11 gives its 0.12 M parameters, and the customary 12 gives 0.14 M.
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
