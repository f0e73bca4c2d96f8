from dataclasses import replace

import numpy as np
import pytest
import torch

from tests.training.clips import clip_audio
from woodnote.errors import WoodnoteError
from woodnote.model import file
from woodnote.model.file import load_model
from woodnote.model.front_end import FrontEnd
from woodnote.model.head import Head
from woodnote.training.batches import plain_batch
from woodnote.training.devices import Hardware
from woodnote.training.export import export_model
from woodnote.training.fine_tuning import TaughtBatches, fine_tuning_task, starting_network, tuned_model
from woodnote.training.learner import Scorer
from woodnote.training.soundscapes.network import SoundscapeNetwork
from woodnote.training.soundscapes.recovery import recover_network
from woodnote.training.tasks import MultiLabel

BUNDLED = load_model()
AUDIO = clip_audio([("birds",), ("beep",), ()], groups=3)
EXAMPLES = AUDIO.examples(fine_tuning_task(BUNDLED, AUDIO.label_set))
MEL = plain_batch(EXAMPLES, FrontEnd()).mel


def log_odds(model):
    return torch.from_numpy(model.predict_mel(MEL.numpy()).scores).logit().clamp(-8, 8)


@torch.no_grad()
def assert_alike(network, model, within):
    """In log odds, where rounding to integers moves a score near 0 as much as any other."""
    assert (network(MEL)[0].clamp(-8, 8) - log_odds(model)).abs().mean() < within


@pytest.mark.parametrize("name", ["bundled.woodnote", "bundled-1.woodnote"])
def test_the_recovered_network_gives_the_integer_models_scores(name):
    model = load_model(file.BUNDLED.with_name(name))
    assert_alike(recover_network(model), model, 0.15)


def test_a_model_from_scratch_is_recovered_with_its_batch_norm():
    torch.manual_seed(0)
    network, labels = SoundscapeNetwork(96, 2), ("a", "b")
    for _ in range(3):
        features = network(MEL)[1].detach().numpy()
    scorer = Scorer(network, MultiLabel(labels, labels))
    model = export_model(scorer, name="mine", labels=labels, front_end=FrontEnd(), features=features)
    recovered = recover_network(model)
    assert_alike(recovered, model, 1e-4)
    recovered.cells[0].weight.data *= 3
    assert_alike(recovered, tuned_model(model, recovered, labels, ()), 1e-4)


def test_changed_weights_go_back_into_integers():
    network = recover_network(BUNDLED)
    torch.manual_seed(0)
    for weight in network.trunk[4:].parameters():
        weight.data *= 0.6 + 0.4 * torch.rand_like(weight)
    tuned = tuned_model(BUNDLED, network, BUNDLED.labels, ())
    assert_alike(network, tuned, 0.15)
    assert (log_odds(tuned) - log_odds(BUNDLED)).abs().mean() > 0.2
    assert len(tuned.network.onnx) < 1.01 * len(BUNDLED.network.onnx)


@pytest.mark.parametrize("taught", [("beep",), ("wren", "beep")])
def test_a_new_label_starts_fitted_and_an_adapted_one_is_kept_or_taught(taught):
    heard, own = BUNDLED.predict_mel(MEL.numpy()), len(BUNDLED.labels)
    is_bird = EXAMPLES.targets[:, 0] == 1
    directions = BUNDLED.space.directions(heard.features)
    towards = directions[is_bird].mean(0) - directions[~is_bird].mean(0)
    weights = np.pad(8 * towards / (towards @ towards), (own, 0))[:, None]
    middle = (directions[is_bird].mean(0) + directions[~is_bird].mean(0)) / 2
    head = Head(("wren",), weights, -middle @ weights[own:])
    adapted = replace(BUNDLED, head=head, thresholds=BUNDLED.thresholds | {"wren": 0.3})
    labels = (*BUNDLED.labels, *taught)
    targets = AUDIO.label_set.targets(labels)
    network = starting_network(adapted, labels, heard.scores, heard.features, targets)
    tuned = tuned_model(adapted, network, labels, taught)
    scores = tuned.predict_mel(MEL.numpy()).scores
    np.testing.assert_allclose(scores[:, :own], heard.scores, atol=0.03)
    said = dict(zip(tuned.labels, (scores > 0.5).T.tolist(), strict=True))
    assert (said["wren"], said["beep"]) == (is_bird.tolist(), (targets[:, -1] == 1).tolist())
    assert tuned.thresholds["wren"] == (0.5 if "wren" in taught else 0.3)


def test_the_starting_model_answers_for_the_labels_that_clips_leave_unknown(monkeypatch):
    monkeypatch.setattr("woodnote.training.mixed_batches._NOISE_BEDS", 1)
    (batch,) = TaughtBatches(BUNDLED, EXAMPLES, 16, 0).stream(range(1), Hardware.choose("cpu"))
    insects, with_beep = BUNDLED.labels.index("insects"), (batch.targets[:, -1] == 1).numpy()
    taught = BUNDLED.predict_mel(batch.mel.numpy()).scores[with_beep, insects]
    assert with_beep.any() and (batch.targets[:, 0] == 1).any()
    np.testing.assert_allclose(batch.targets[with_beep, insects], taught)


def test_a_model_of_a_papers_recipe_is_refused():
    with pytest.raises(WoodnoteError, match=r"cannot be fine-tuned.*adapt"):
        recover_network(replace(BUNDLED, front_end=FrontEnd(centred=True)))
