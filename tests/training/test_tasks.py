from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from tests.training.clips import PAIRS, label_set
from woodnote.annotations.clips import LabelSet
from woodnote.errors import WoodnoteError
from woodnote.evaluation.scenes import scenes_of
from woodnote.taxonomy import GUANGZHOU_SCENES
from woodnote.training.tasks import MultiLabel, Scenes

SEVEN = [*PAIRS, ("speech",), ("birds", "vehicle"), ("insects", "speech")]


def test_sources_become_the_papers_seven_scenes():
    labels = label_set([*SEVEN, ("rain",)], groups=1)
    task = Scenes.of(labels)
    assert task.labels == ("birds", "insects", "human")
    assert sorted(task.classes) == sorted(GUANGZHOU_SCENES)
    assert [task.classes[index] for index in task.targets(labels).argmax(axis=1)] == [
        *("silence", "bird", "insect", "bird-insect", "human", "bird-human", "insect-human", "silence")
    ]


@given(st.lists(st.integers(-200, 200), min_size=7, max_size=7, unique=True))
def test_a_threshold_of_one_half_gives_the_likeliest_scene(tenths):
    task = Scenes.of(label_set(SEVEN))
    scores = task.scores(torch.tensor([tenths]) / 10)
    assert scenes_of(scores >= 0.5, task.labels) == [task.classes[np.argmax(tenths)]]


def test_a_scene_score_is_best_with_over_best_with_plus_best_without():
    task = Scenes.of(label_set())
    chances = {"silence": 0.4, "bird": 0.3, "bird-insect": 0.2, "insect": 0.1}
    scores = task.scores(torch.tensor([[chances[name] for name in task.classes]]).log())
    np.testing.assert_allclose(scores[0], [0.3 / 0.7, 0.2 / 0.6], rtol=1e-5)


def test_other_classes_make_scenes_of_their_own():
    task = Scenes.of(label_set([("frog",), ("gunshot",), ()]))
    assert task.labels == ("frog", "gunshot")
    assert sorted(task.classes) == ["frog", "gunshot", "none"]


def test_a_folder_of_rain_beside_birds_and_insects_is_a_class_and_not_silence():
    task = Scenes.of(label_set([("birds",), ("insects",), ("rain",)]))
    assert task.labels == ("birds", "insects", "rain")
    assert sorted(task.classes) == ["birds", "insects", "rain"]


def test_a_scene_that_training_never_held_counts_as_a_mistake():
    task = Scenes.of(label_set(PAIRS[:3]))
    targets = torch.from_numpy(task.targets(label_set(groups=1)))
    assert task.measure(targets, targets) == 0.75


def test_scenes_need_known_labels():
    birds, insects = label_set([("birds",), ()]), label_set([("insects",), ()])
    with pytest.raises(WoodnoteError, match="`complete="):
        Scenes.of(LabelSet.of([*birds.clips, *insects.clips]))


def test_a_label_that_is_never_absent_is_not_fitted():
    clips = [replace(clip, present=clip.present | {"wind"}) for clip in label_set().clips]
    assert MultiLabel.of(LabelSet.of(clips)).labels == ("birds", "insects")


def test_an_unknown_label_teaches_nothing():
    logits = torch.tensor([[0.0, 3.0], [2.0, -1.0]], requires_grad=True)
    loss = MultiLabel.of(label_set()).loss(logits, torch.tensor([[1, np.nan], [0, np.nan]]))
    loss.backward()
    assert loss.item() == pytest.approx((np.log(2) + np.log1p(np.exp(2))) / 2)
    assert logits.grad[:, 0].all() and not logits.grad[:, 1].any()
