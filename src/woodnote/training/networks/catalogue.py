"""Every network by name. Each maps mel power (windows, frames, bands) to logits and features."""

from collections.abc import Callable

from torch import Tensor, nn

from woodnote.errors import WoodnoteError
from woodnote.training.networks.papers import (
    classifier_body,
    densenet_bc_34_body,
    resnet1d_body,
    standard_body,
)
from woodnote.training.networks.scaling import Scaling
from woodnote.training.soundscapes.network import SoundscapeNetwork

# From the number of bands to a module that reads (windows, 1, bands, frames), and its number of features.
_BODIES: dict[str, Callable[[int], tuple[nn.Module, int]]] = {
    "shennongjia-cnn": lambda _: classifier_body(),
    "resnet1d": resnet1d_body,
    "resnet18": lambda _: standard_body("resnet18"),
    "resnet34": lambda _: standard_body("resnet34"),
    "densenet-bc-34": lambda _: densenet_bc_34_body(),
    "mobilenet-v2": lambda _: standard_body("mobilenet_v2"),
    "efficientnet-b3": lambda _: standard_body("efficientnet_b3"),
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
