"""The Shennongjia paper's two networks, up to their last layer."""

from itertools import pairwise

from torch import Tensor, nn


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
