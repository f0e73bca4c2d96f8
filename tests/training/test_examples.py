from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.training.clips import PAIRS, clip_audio, label_set
from woodnote.annotations.clips import LabelSet
from woodnote.errors import WoodnoteError
from woodnote.training.examples import ClipAudio, Split
from woodnote.training.recipes import GUANGZHOU
from woodnote.training.tasks import Scenes

AUDIO = clip_audio(groups=10)
EXAMPLES = AUDIO.examples(Scenes.of(AUDIO.label_set))
SEEDS = st.integers(0, 2**32 - 1)


@given(SEEDS)
def test_a_recording_stays_on_one_side(seed):
    training, held_out = Split(0.2, "group", seed).divide(EXAMPLES)
    assert (len(training), len(held_out)) == (32, 8)
    assert not set(training.label_set.groups) & set(held_out.label_set.groups)


def test_one_recording_can_be_split_only_by_clip():
    audio = clip_audio(PAIRS * 5, groups=1)
    examples = audio.examples(EXAMPLES.task)
    assert [len(side) for side in Split(0.2, "group", 0).divide(examples)] == [20, 0]
    assert Split(0.2, "clip", 0).divide(examples)[1].class_counts.tolist() == [1, 1, 1, 1]


@given(SEEDS)
def test_the_only_recording_of_a_class_is_never_held_out(seed):
    classes = EXAMPLES.targets.argmax(axis=1)
    clips = [replace(c, group=str(kind)) for c, kind in zip(AUDIO.label_set.clips, classes, strict=True)]
    training, held_out = Split(0.2, "group", seed).divide(replace(EXAMPLES, label_set=LabelSet.of(clips)))
    assert (training.class_counts.tolist(), len(held_out)) == ([10] * 4, 0)


@given(SEEDS, st.integers(1, 12))
def test_sizes_are_per_class_and_nested(seed, size):
    smaller, larger = (EXAMPLES.per_class(clips, seed=seed) for clips in (size, size + 1))
    assert smaller.class_counts.tolist() == [min(size, 10)] * 4
    assert set(smaller.spans[:, 0]) <= set(larger.spans[:, 0])


def test_an_epoch_holds_every_clip_in_equal_batches_and_a_new_order():
    numbered = replace(EXAMPLES, targets=np.arange(40, dtype=np.float32)[:, None])
    batches = GUANGZHOU.batches(numbered, GUANGZHOU.front_end, 16, 0)
    first, second = (np.ravel([batches[step].targets for step in steps]) for steps in ((0, 1, 2), (3, 4, 5)))
    assert batches.steps_per_epoch == 3 and len(first) == 3 * 14
    assert set(first) == set(second) == set(range(40))
    assert first.tolist() != second.tolist()


def test_too_much_audio_is_refused_before_any_is_read():
    clip = replace(label_set().clips[0], end_s=5)
    with pytest.raises(WoodnoteError, match="at most 40 hours"):
        ClipAudio.read(LabelSet.of([clip] * 30_000))
