import io
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import torch
import torchvision
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.training.clips import clip_audio
from woodnote.errors import WoodnoteError
from woodnote.model.front_end import FrontEnd
from woodnote.training.batches import plain_batch
from woodnote.training.devices import Hardware
from woodnote.training.examples import Split
from woodnote.training.fitting import Checkpoint, fit
from woodnote.training.learner import Learner, Scorer
from woodnote.training.networks import NETWORKS
from woodnote.training.recipes import GUANGZHOU, SHENNONGJIA, WOODNOTE

SMALL = {"front_end": FrontEnd(bands=32, fft_size=4096, hop=3600), "batch_size": 8, "epochs": 2}
RECIPE = replace(GUANGZHOU, **SMALL)
AUDIO = clip_audio(groups=5)


def start(path, network="densenet-bc-34", recipe=RECIPE, seed=0, workers=0, clips="clips"):
    task = recipe.task.of(AUDIO.label_set)
    checkpoint = Checkpoint(
        path, Learner(network, recipe, task, seed=seed, hardware=Hardware.choose("cpu", workers)), clips
    )
    checkpoint.resume()
    return checkpoint


def run(*checkpoints, stop_after=np.inf):
    learner = checkpoints[0].learner
    training, held_out = Split(0.2, "group", 0).divide(AUDIO.examples(learner.task))
    validation = plain_batch(held_out, learner.recipe.front_end)

    def on_step(epochs):
        if epochs > stop_after:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        fit(
            checkpoints,
            learner.batches(training),
            validation=validation,
            test=validation,
            on_step=on_step,
            on_epoch=lambda: None,
        )
    return learner


def assert_same(first, second):
    assert first.history == second.history
    torch.testing.assert_close(first.state()["network"], second.state()["network"], rtol=0, atol=0)


@pytest.mark.parametrize("recipe", [SHENNONGJIA, GUANGZHOU], ids=lambda recipe: recipe.name)
def test_each_recipe_learns_to_tell_tones_apart(tmp_path, recipe):
    learner = run(
        start(tmp_path / "c", recipe=replace(recipe, **SMALL | {"epochs": 12, "learning_rate": 0.005}))
    )
    # In which epochs the four held-out clips are all right varies with the processor's rounding.
    history, kept = learner.history, learner.history[learner.kept_epoch - 1]
    best = max(history, key=lambda each: (each.validation_score, -each.validation_loss))
    assert best.validation_score == 1
    assert min(each.training_loss for each in history) < history[0].training_loss / 2
    assert kept == (best if recipe.keeps_best else history[-1])
    assert history[-1].test_score == kept.validation_score


def test_one_step_is_enough_for_batch_norm_to_know_its_input(tmp_path):
    learner = run(start(tmp_path / "c", recipe=replace(RECIPE, epochs=1, batch_size=16, learning_rate=1e-9)))
    stem = learner.kept.body.features
    mel = plain_batch(AUDIO.examples(learner.task), RECIPE.front_end).mel
    with torch.no_grad():
        normalised = stem.norm0(stem.conv0(RECIPE.scaling(mel).transpose(1, 2)[:, None]))
    assert normalised.std().item() == pytest.approx(1, abs=0.35)


def test_a_stopped_run_ends_as_an_undisturbed_one_with_dropout_too(tmp_path):
    whole = run(start(tmp_path / "whole", "mobilenet-v2"))
    run(start(tmp_path / "cut", "mobilenet-v2"), stop_after=1.2)
    resumed = start(tmp_path / "cut", "mobilenet-v2")
    assert len(resumed.learner.history) == 1
    assert_same(run(resumed), whole)


def test_the_woodnote_recipe_learns_from_mixes_and_resumes_exactly(tmp_path, monkeypatch):
    monkeypatch.setattr("woodnote.training.mixed_batches._NOISE_BEDS", 3)
    recipe = replace(WOODNOTE, **SMALL | {"epochs": 4, "batch_size": 16})
    whole = run(start(tmp_path / "whole", "woodnote", recipe))
    assert whole.history[-1].training_loss < 0.5  # guessing earns 0.69
    assert max(epoch.validation_score for epoch in whole.history) > 0.7  # always answering yes earns 0.67
    run(start(tmp_path / "cut", "woodnote", recipe), stop_after=3.2)
    assert_same(run(start(tmp_path / "cut", "woodnote", recipe)), whole)
    # Its learning rate has fallen to zero, so more epochs are another run.
    assert start(tmp_path / "whole", "woodnote", replace(recipe, epochs=5)).learner.history == []


def test_only_the_seed_changes_a_run(tmp_path):
    alone = run(start(tmp_path / "alone"))
    assert_same(run(start(tmp_path / "workers", workers=1)), alone)
    assert_same(run(start(tmp_path / "company"), start(tmp_path / "other", "resnet1d")), alone)
    run(start(tmp_path / "longer", recipe=replace(RECIPE, epochs=1)))
    assert_same(run(start(tmp_path / "longer")), alone)
    assert run(start(tmp_path / "seed", seed=1)).history != alone.history


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"seed": 1}, "seed"),
        ({"clips": "other"}, "clips"),
        ({"recipe": replace(RECIPE, batch_size=4)}, "recipe"),
    ],
)
def test_another_runs_checkpoint_is_refused_until_that_run_is_finished(tmp_path, change, named):
    run(start(tmp_path / "c"), stop_after=1)
    with pytest.raises(WoodnoteError, match=f"1 of 2 epochs.*its {named}"):
        start(tmp_path / "c", **change)
    run(start(tmp_path / "c"))
    assert start(tmp_path / "c", **change).learner.history == []


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "touched").touch, ()

    torch.save({"format_version": Touch()}, tmp_path / "c")
    with pytest.raises(WoodnoteError, match="Delete it"):
        start(tmp_path / "c")
    assert not (tmp_path / "touched").exists()


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    checkpoint = start(tmp_path_factory.mktemp("fuzz") / "c")
    checkpoint.save()
    return checkpoint, checkpoint.path.read_bytes()


@settings(max_examples=20)
@given(st.integers(0, 30_000), st.binary(min_size=1, max_size=8))
def test_a_damaged_checkpoint_resumes_or_is_refused(saved, place, noise):
    checkpoint, content = saved
    damaged = io.BytesIO(content)
    damaged.seek(place)
    damaged.write(noise)
    checkpoint.path.write_bytes(damaged.getvalue())
    with suppress(WoodnoteError):
        checkpoint.resume()
    checkpoint.path.write_bytes(content[:place])
    with pytest.raises(WoodnoteError, match="damaged"):
        checkpoint.resume()


# Exporting is slow. resnet34 has the layers of resnet18, and the tests of `train` cover resnet1d.
@pytest.mark.parametrize("name", [name for name in NETWORKS if name not in ("resnet34", "resnet1d")])
def test_a_model_has_the_scores_it_had_in_torch(tmp_path, monkeypatch, name):
    # EfficientNet-B0 has every kind of layer that B3 has, but fewer.
    build = torchvision.models.get_model
    monkeypatch.setattr("torchvision.models.get_model", lambda n, weights: build(n.replace("_b3", "_b0")))
    # Two steps at the usual rate leave batch norm's statistics stale, and a deep network then blows up.
    changes = SMALL | {"epochs": 1, "learning_rate": 1e-6}
    recipe = replace(SHENNONGJIA if NETWORKS.index(name) % 2 else GUANGZHOU, **changes)
    learner = run(start(tmp_path / "c", name, recipe))
    examples = AUDIO.examples(learner.task).take(range(5))
    with torch.no_grad():
        scores, features = Scorer(learner.kept, learner.task)(plain_batch(examples, recipe.front_end).mel)
    prediction = learner.model(examples).predict_clips(list(examples))
    np.testing.assert_allclose(prediction.scores, scores, atol=1e-4)
    np.testing.assert_allclose(prediction.features, features, atol=1e-3 * float(features.max()))


@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_a_gpu_is_chosen_when_present(monkeypatch, cuda, mps, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: int(cuda))
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert Hardware.choose().device.type == expected
    with pytest.raises(WoodnoteError, match=r"no device 'cuda:1'.*cpu"):
        Hardware.choose("cuda:1")
