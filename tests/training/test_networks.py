from functools import cache

import librosa
import numpy as np
import pytest
import torch
from torch import nn

from tests.training.clips import sound
from woodnote.errors import WoodnoteError
from woodnote.training.export import count_multiply_adds
from woodnote.training.networks import NETWORKS, build_network, fixed_decibels, unit_decibels
from woodnote.training.recipes import GUANGZHOU, RECIPES, SHENNONGJIA


@cache
def network(name, bands=128, outputs=7):
    return build_network(name, bands=bands, outputs=outputs, scaling=fixed_decibels).eval()


def parameters(module):
    return sum(parameter.numel() for parameter in module.parameters())


def test_the_classifier_has_the_papers_parameters():
    assert parameters(network("shennongjia-cnn", 256, 9)) == 1_717_129


@pytest.mark.parametrize(
    ("name", "millions"),
    [("resnet18", 11.17), ("resnet34", 21.28), ("mobilenet-v2", 2.23), ("densenet-bc-34", 0.12)],
)
def test_parameters_round_to_guangzhous_table(name, millions):
    assert round(parameters(network(name)) / 1e6, 2) == millions


def test_efficientnet_is_within_a_fifth_of_a_percent_of_guangzhous_table():
    assert parameters(network("efficientnet-b3")) == pytest.approx(10.72e6, rel=0.002)


def test_the_densenet_has_33_convolutions_and_one_linear_layer():
    kinds = [type(layer) for layer in network("densenet-bc-34").modules()]
    assert (kinds.count(nn.Conv2d), kinds.count(nn.Linear)) == (33, 1)


def test_the_baseline_convolves_along_time_with_bands_as_channels():
    layers = list(network("resnet1d").modules())
    stem, *blocks = (layer for layer in layers if isinstance(layer, nn.Conv1d))
    assert stem.in_channels == 128
    assert [layer.kernel_size[0] for layer in blocks[:3]] == [1, 3, 1]
    assert not any(isinstance(layer, nn.Conv2d) for layer in layers)


def test_resnet18_does_the_usual_work_for_its_input():
    # torchvision publishes 1.81 G for 224 × 224.
    expected = 1.81e9 * (128 * 216) / 224**2
    assert count_multiply_adds(network("resnet18"), GUANGZHOU.front_end) == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
@pytest.mark.parametrize("name", NETWORKS)
def test_every_network_reads_every_recipes_input(name, recipe):
    front_end = recipe.front_end
    with torch.device("meta"):
        built = build_network(name, bands=front_end.bands, outputs=3, scaling=recipe.scaling).eval()
        logits, features = built(torch.empty(2, front_end.frames, front_end.bands))
    assert logits.shape == (2, 3)
    assert features.shape[0] == 2 and features.shape[1] >= 64


def test_an_unknown_network_is_answered_with_the_choices():
    with pytest.raises(WoodnoteError, match=r"'vgg'.*resnet18"):
        build_network("vgg", bands=8, outputs=2, scaling=fixed_decibels)


def test_input_sizes_are_the_papers():
    assert (GUANGZHOU.front_end.bands, GUANGZHOU.front_end.frames) == (128, 216)
    assert (SHENNONGJIA.front_end.bands, SHENNONGJIA.front_end.frames) == (256, 235)


def test_unit_decibels_is_librosas_scale_stretched_to_one():
    mel = SHENNONGJIA.front_end.window(sound(["birds"], np.random.default_rng(0)))
    mel[:10] = 0
    level_db = librosa.power_to_db(mel, ref=np.max, amin=1e-20)
    expected = (level_db - level_db.min()) / np.ptp(level_db)
    np.testing.assert_allclose(unit_decibels(torch.from_numpy(mel)[None])[0], expected, atol=1e-5)


@pytest.mark.parametrize("scaling", [unit_decibels, fixed_decibels])
def test_digital_silence_scales_to_numbers(scaling):
    assert scaling(torch.zeros(1, 4, 4)).isfinite().all()
