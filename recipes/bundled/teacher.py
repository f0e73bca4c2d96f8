"""A network pretrained on ImageNet, made to read mel power."""

import timm
from torch import Tensor, nn

from woodnote.training.soundscapes.network import FEATURES, mean_and_max, mel_image

TEACHERS = ("resnet18.a1_in1k", "resnet34.a1_in1k")


class Teacher(nn.Module):
    def __init__(self, name: str, outputs: int, *, pretrained: bool) -> None:
        super().__init__()
        self.trunk = timm.create_model(name, pretrained=pretrained, num_classes=0, global_pool="")
        self.features = nn.Sequential(
            nn.Linear(2 * self.trunk.num_features, FEATURES), nn.BatchNorm1d(FEATURES), nn.ReLU()
        )
        self.output = nn.Linear(FEATURES, outputs)

    def forward(self, mel: Tensor) -> tuple[Tensor, Tensor]:
        return self.with_pooled(mel)[:2]

    def with_pooled(self, mel: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Also the trunk's pooled output, which keeps more of a sound than the labels need."""
        # Each band twice, or the stem's strides would lose narrow tones.
        image = mel_image(mel).permute(0, 2, 3, 1).repeat_interleave(2, 2).permute(0, 3, 1, 2)
        pooled = mean_and_max(self.trunk(image))
        features = self.features(pooled)
        return self.output(features), features, pooled
