from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.training.clips import clip_audio
from woodnote.training.devices import Hardware
from woodnote.training.mixed_batches import MixedBatches, clip_sounds
from woodnote.training.recipes import WOODNOTE
from woodnote.training.tasks import MultiLabel

AUDIO = clip_audio([("birds",), ("birds",), ("birds",), ("speech",), ()], groups=1)
EXAMPLES = AUDIO.examples(MultiLabel.of(AUDIO.label_set))


def test_rare_labels_and_clips_without_one_are_drawn_as_often_as_common_labels():
    assert [sound.source_weight for sound in clip_sounds(EXAMPLES)] == pytest.approx([1 / 3] * 3 + [1, 1])


def test_an_unknown_label_is_a_doubtful_absent():
    targets = EXAMPLES.targets.copy()
    targets[0, 1] = targets[3, 0] = np.nan
    bird, *_, voice, _ = clip_sounds(replace(EXAMPLES, targets=targets))
    assert (bird.targets.tolist(), voice.targets.tolist()) == ([1, 0], [0, 1])
    np.testing.assert_allclose([bird.certainty, voice.certainty], [[1, 0.6], [0.15, 1]])


def test_digital_silence_and_the_shortest_clips_mix_to_numbers(monkeypatch):
    monkeypatch.setattr("woodnote.training.mixed_batches._NOISE_BEDS", 1)
    audio = EXAMPLES.audio.clone()
    audio[:12_000] = 0
    odd = replace(EXAMPLES, audio=audio, spans=EXAMPLES.spans[:, :1] + [0, 1200])
    (batch,) = MixedBatches(odd, WOODNOTE.front_end, 64, 0).stream(range(1), Hardware.choose("cpu"))
    assert torch.isfinite(batch.mel).all() and (batch.targets.sum(1) == 2).any()
