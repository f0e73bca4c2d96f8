import numpy as np
import pytest
import torch

from woodnote.model.front_end import FrontEnd
from woodnote.training.soundscapes.bank import Bank, Sound
from woodnote.training.soundscapes.mixer import Mixer
from woodnote.training.soundscapes.network import SoundscapeNetwork

FRONT_END = FrontEnd()
TIME_S = np.arange(6 * 24_000) / 24_000
TONES_HZ = (600, 2500)


def sound(samples, targets, certainty=(1, 1), **settings):
    arrays = (np.asarray(values, np.float32) for values in (samples, targets, certainty))
    return Sound(*arrays, max_pitch_ratio=1, **settings)


def mixes(*sounds):
    torch.manual_seed(0)
    return Mixer(sounds, Bank.build(sounds, FRONT_END, versions=2), FRONT_END).mix(200)


def hiss(seed, **settings):
    return sound(np.random.default_rng(seed).standard_normal(len(TIME_S)), **settings)


@pytest.fixture(scope="module")
def tones():
    sources = [
        sound(np.sin(2 * np.pi * hz * TIME_S), np.eye(2)[label], source_weight=1, steady=True)
        for label, hz in enumerate(TONES_HZ)
    ]
    return mixes(hiss(0, targets=(0, 0), bed_weight=1), *sources)


@pytest.mark.parametrize("label", [0, 1])
def test_a_label_is_present_exactly_where_its_sound_is(tones, label):
    band = FRONT_END.mel(np.sin(2 * np.pi * TONES_HZ[label] * TIME_S).astype("f4"))[0].argmax()
    spectrum = tones.mel.mean(1)
    stands_out = spectrum[:, band] > 1.5 * spectrum[:, [band - 4, band + 4]].mean(1)
    known = tones.certainty[:, label] == 1
    assert 50 < stands_out.sum() < 150
    assert (stands_out == (tones.targets[:, label] == 1))[known].float().mean() > 0.97


def test_a_sum_of_noises_is_as_rough_as_real_noise():
    summed = mixes(
        hiss(0, targets=(0, 0), bed_weight=1), hiss(1, targets=(1, 0), source_weight=1, steady=True)
    )
    real = torch.from_numpy(FRONT_END.mel(hiss(2, targets=(0, 0)).samples))

    def roughness(mel):
        return mel[..., 20:50].log().diff(dim=-2).abs().mean()

    # Without the restored cross terms this ratio is under 0.8.
    assert roughness(summed.mel[:17]) / roughness(real) == pytest.approx(1, abs=0.15)


def test_a_beds_doubt_stays_unless_a_source_settles_it():
    bed = hiss(0, targets=(0, 0), certainty=(0.15, 0.6), bed_weight=1)
    mixed = mixes(bed, sound(np.sin(2 * np.pi * 900 * TIME_S), (1, 0), source_weight=1))
    assert mixed.certainty[:, 1].unique().tolist() == [pytest.approx(0.6)]
    assert mixed.certainty[mixed.targets[:, 0] == 1, 0].unique().tolist() == [1]
    assert mixed.certainty[mixed.targets[:, 0] == 0, 0].max() == pytest.approx(0.15)


@torch.no_grad()
def test_the_network_ignores_gain_and_survives_silence(tones):
    network, mel = SoundscapeNetwork(FRONT_END.bands, 2).eval(), tones.mel[:3]
    torch.testing.assert_close(network(mel * 1e-9)[1], network(mel)[1], atol=1e-4, rtol=1e-3)
    assert network(torch.zeros_like(mel))[0].isfinite().all()
