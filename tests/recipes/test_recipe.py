"""The bundled model's recipe in recipes/bundled, on a corpus of a few generated clips."""

import argparse
import importlib
import math

import numpy as np
import pytest
import soundfile
import torch

CLIPS = [
    ("train", "source", "birds", "crow"),
    ("train", "source", "rain", "rain"),
    ("train", "source", "", "siren"),
    ("train", "field", "mammals", ""),
    ("test", "source", "speech", "held out"),
]


@pytest.fixture
def recipe(pytestconfig, monkeypatch, tmp_path):
    monkeypatch.syspath_prepend(pytestconfig.rootpath / "recipes" / "bundled")
    train, corpus = importlib.import_module("train"), importlib.import_module("corpus")
    for module, name in ((corpus, "NOISE_BEDS"), (corpus, "BELL_BEDS"), (train, "VERSIONS")):
        monkeypatch.setattr(module, name, 2)
    rows = ["path,split,kind,present,source_class,absent,group,dataset"]
    for index, clip in enumerate(CLIPS):
        soundfile.write(
            tmp_path / f"{index}.wav", np.random.default_rng(index).normal(0, 0.1, 60_000), 24_000
        )
        rows.append(",".join([f"{index}.wav", *clip, "", str(index), "generated"]))
    (tmp_path / "clips.csv").write_text("\n".join(rows), encoding="utf-8")
    train.prepare(tmp_path, tmp_path)
    return train


def test_only_the_train_split_is_heard_and_a_class_can_be_held_out(recipe, tmp_path):
    def heard(without):
        torch.manual_seed(0)
        targets = recipe.load_mixer(tmp_path, without).mix(64).targets
        return {label for label, count in zip(recipe.OUTPUTS, targets.sum(0), strict=True) if count}

    assert heard([]) == {"birds", "rain", "mammals", "other"}
    assert heard(["siren"]) == {"birds", "rain", "mammals"}


def test_the_student_moves_towards_its_teacher(recipe, tmp_path):
    teacher = recipe.Teacher(recipe.TEACHERS[0], len(recipe.OUTPUTS), pretrained=False)
    teacher.output.bias.data[:2] = torch.tensor([20.0, -20.0])
    torch.save({"teacher": recipe.TEACHERS[0], "weights": teacher.state_dict()}, tmp_path / "teacher.pt")
    settings = {
        "stage": "student",
        "seed": 0,
        "without": [],
        "batch": 4,
        "examples": 120,
        "minutes": math.inf,
    }
    paths = {"work": tmp_path, "teachers": [tmp_path / "teacher.pt"], "out": tmp_path / "student.pt"}
    recipe.train(argparse.Namespace(**settings, **paths))
    student = recipe.load_network(tmp_path / "student.pt").cpu()
    logits = student(recipe.load_mixer(tmp_path, []).mix(8).mel.cpu())[0].mean(0)
    assert logits[0] > logits[1] + 0.2
