"""torchvision's networks with random weights, one input channel and no last layer.

Each keeps its usual stem of stride 2.
"""

from torch import nn
from torchvision import models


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
