"""The `woodnote` network: small enough to score an hour of audio in under a second."""

import math

import torch
from torch import Tensor, nn

FEATURES = 384
_LOG_PER_DB = math.log(10) / 10


def _block(
    inputs: int, outputs: int, stride: int = 1, kernel: tuple[int, int] = (3, 3), padded: bool = True
) -> nn.Sequential:
    padding = (kernel[0] // 2, kernel[1] // 2) if padded else (0, 0)
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class _Residual(nn.Module):
    def __init__(self, channels: int, kernel: tuple[int, int] = (3, 3)) -> None:
        super().__init__()
        self.path = _block(channels, channels, kernel=kernel)[:2]

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + self.path(x))


class SoundscapeNetwork(nn.Module):
    """Maps mel power (windows, frames, bands) to logits and features, whatever the gain.

    The trunk gives a cell for each 16 frames by 16 bands. Pooling the cells finds each source
    wherever it lies; reading whole columns along time finds rhythm and harmonics.
    """

    def __init__(self, bands: int, outputs: int) -> None:
        super().__init__()
        self.trunk = nn.Sequential(
            _block(3, 32, 2),
            _block(32, 48, 2),
            _block(48, 96, 2),
            _Residual(96),
            _block(96, 160, 2),
            _Residual(160),
        )
        self.context = nn.Sequential(_block(160, 160, kernel=(1, 3)), nn.Conv2d(160, 160, 1))
        self.cells = _block(160, 384, kernel=(1, 1))
        self.columns = nn.Sequential(
            _block(160, 192, kernel=(1, math.ceil(bands / 16)), padded=False),
            _Residual(192, (3, 1)),
            _Residual(192, (3, 1)),
        )
        self.features = nn.Sequential(
            nn.Dropout(0.05), nn.Linear(2 * (384 + 192), FEATURES), nn.BatchNorm1d(FEATURES), nn.ReLU()
        )
        self.output = nn.Linear(FEATURES, outputs)

    def forward(self, mel: Tensor) -> tuple[Tensor, Tensor]:
        cells = self.trunk(mel_image(mel))
        # Each cell also hears what its bands hold in the rest of the window.
        cells = torch.relu(cells + self.context(cells.mean(2, keepdim=True)))
        features = self.features(
            torch.cat([mean_and_max(self.cells(cells)), mean_and_max(self.columns(cells))], 1)
        )
        return self.output(features), features


def mean_and_max(maps: Tensor) -> Tensor:
    return torch.cat([maps.mean((2, 3)), maps.amax((2, 3))], 1)


def mel_image(mel: Tensor) -> Tensor:
    """Three channels: the level, the level less its band's mean, and the band's place."""
    level = _relative_level(mel)
    place = torch.linspace(-1, 1, mel.shape[2], device=mel.device).expand_as(level)
    image = torch.stack([level, level - level.mean(1, keepdim=True), place], 1)
    return image.contiguous(memory_format=torch.channels_last)


def _relative_level(mel: Tensor) -> Tensor:
    """Log power about the level of the lower bands, which every recorder has, in units of 10 dB."""
    level = torch.log(mel + (1e-8 * mel.mean((1, 2), keepdim=True) + 1e-30))
    reference = level.mean(1, keepdim=True)[:, :, : mel.shape[2] * 5 // 8].mean(2, keepdim=True)
    # What lies far below is a filter's stop band or rounding, and differs between recorders.
    return (level - reference).clamp(min=-35 * _LOG_PER_DB) / (10 * _LOG_PER_DB)
