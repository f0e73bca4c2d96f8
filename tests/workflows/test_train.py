import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import soundfile
from typer.testing import CliRunner

import woodnote
from tests.training.clips import write_table
from woodnote.annotations.clips import load_audio
from woodnote.annotations.read import read_labels
from woodnote.cli.main import app
from woodnote.errors import WoodnoteError
from woodnote.model.file import load_model

WITHOUT_TORCH = """
import sys
sys.modules["torch"] = sys.modules["torchvision"] = None
from woodnote.cli.main import main
main()
"""


def without_torch(*arguments):
    command = [sys.executable, "-c", WITHOUT_TORCH, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, encoding="utf-8", check=False)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("train")
    labels = write_table(folder / "audio")
    (folder / "audio" / "0.wav").write_bytes(b"RIFF")
    arguments = ["train", str(labels), "--recipe", "shennongjia", "--network", "resnet1d", "--epochs", "2"]
    arguments += ["--learning-rate", "0.00001"]
    result = CliRunner().invoke(
        app, [*arguments, "--out", str(folder / "new" / "m.woodnote")], catch_exceptions=False
    )
    assert result.exit_code == 0
    return folder, result.output


def test_the_labels_and_their_problems_are_printed_before_fitting(trained):
    before, _ = trained[1].split("Epoch 1 of 2")
    assert "15 clips" in before and "Clips by number of labels" in before
    assert "Unreadable" in before and "0.wav" in before


def test_the_curves_give_the_model_files_loss_on_the_held_out_labels(trained):
    folder = trained[0] / "new"
    model, curves = load_model(folder / "m.woodnote"), pl.read_csv(folder / "m-training" / "curves.csv")
    held_out, audio = load_audio(read_labels(folder / "m-training" / "held-out.csv"))
    scores, targets = model.predict_clips(audio).scores, held_out.targets(model.labels)
    loss = -np.log(np.where(targets == 1, scores, 1 - scores)).mean()
    assert len(set(held_out.groups)) == 1
    assert curves["epoch"].to_list() == [1, 2]
    assert curves["validation_loss"][-1] == pytest.approx(loss, rel=1e-3)
    assert (folder / "m-training" / "curves.png").read_bytes().startswith(b"\x89PNG")


def test_analyze_runs_the_model_without_torch(trained, tmp_path):
    model = trained[0] / "new" / "m.woodnote"
    samples = np.tile(soundfile.read(trained[0] / "audio" / "1.wav", dtype="float32")[0], 10)
    soundfile.write(tmp_path / "a.wav", samples, 24_000, "FLOAT")
    done = without_torch(
        "analyze", tmp_path / "a.wav", "--out", tmp_path / "r", "--model", model, "--no-report"
    )
    assert done.returncode == 0, done.stderr
    scores = woodnote.open_results(tmp_path / "r").windows.select("birds_score", "insects_score")
    np.testing.assert_allclose(scores.to_numpy(), load_model(model).predict(samples[None]).scores, atol=1e-3)


def test_fine_tuning_adds_a_label_to_an_adapted_model_and_keeps_the_others(tmp_path, monkeypatch):
    monkeypatch.setattr("woodnote.training.mixed_batches._NOISE_BEDS", 2)
    earlier = write_table(tmp_path / "earlier", [("insects",), ("speech",), ()], groups=3)
    earlier.write_text(earlier.read_text("utf-8").replace("insects", "Cicada"), "utf-8")
    start = woodnote.adapt(earlier, tmp_path / "start.woodnote", groups={"cicada": "biophony"})
    labels = write_table(tmp_path / "later", [("beep",), ()], groups=5, seed=1)
    arguments = [
        labels,
        "--from",
        start.model,
        "--group",
        "beep=anthrophony",
        "--out",
        tmp_path / "new.woodnote",
    ]
    result = CliRunner().invoke(app, ["train", *map(str, arguments), "--epochs", "1"], catch_exceptions=False)
    assert "Fine-tuning start" in result.output
    before, after = load_model(start), load_model(tmp_path / "new.woodnote")
    assert set(after.labels) == {*before.labels, "beep"}
    assert after.groups == {**before.groups, "beep": "anthrophony"}
    for table, label in ((earlier, before.labels[-1]), (labels, "beep")):
        clips, audio = load_audio(read_labels(table))
        scores = after.predict_clips(audio).scores[:, after.labels.index(label)]
        assert (scores >= 0.5).tolist() == (clips.targets([label])[:, 0] == 1).tolist()


@pytest.mark.parametrize("command", [("train", "--recipe", "guangzhou"), ("compare",)])
def test_without_the_extra_the_commands_say_how_to_install_it(tmp_path, command):
    done = without_torch(*command, tmp_path / "labels.csv", "--out", tmp_path / "out")
    assert done.returncode == 1
    assert 'pip install ".[train]"' in done.stderr and "Traceback" not in done.stderr


def test_a_file_that_is_no_model_is_not_overwritten(tmp_path):
    labels = write_table(tmp_path)
    before = (tmp_path / "1.wav").read_bytes()
    for out in (tmp_path / "1.wav", tmp_path):
        with pytest.raises(WoodnoteError, match="is not a model"):
            woodnote.train(labels, out, recipe="shennongjia")
    assert (tmp_path / "1.wav").read_bytes() == before


@pytest.mark.parametrize("recipe", ["shennongjia", "guangzhou"])
def test_one_class_is_answered_with_what_to_add(tmp_path, recipe):
    with pytest.raises(WoodnoteError, match="second class"):
        woodnote.train(write_table(tmp_path, [("birds",)]), tmp_path / "m", recipe=recipe)


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ({"recipe": "Beijing"}, "shennongjia, guangzhou"),
        ({"network": "vgg"}, "resnet18"),
        ({"epochs": 0}, "`epochs=`"),
        ({"batch_size": 1}, "`batch_size=`"),
        ({"learning_rate": float("nan")}, "`learning_rate=`"),
        ({"hold_out": 20}, "`hold_out=`"),
        ({"split": "random"}, "group or clip"),
        ({"seed": -1}, "`seed=`"),
        ({"workers": -1}, "`workers=`"),
        ({"from_model": "bundled"}, "leave out `recipe=`"),
        ({"from_model": "bundled", "recipe": "woodnote", "network": "resnet18"}, "keeps its network"),
        ({"from_model": "missing.woodnote", "recipe": "woodnote"}, "Cannot open the model"),
    ],
)
def test_a_wrong_option_is_refused_before_the_labels_are_read(tmp_path, option, message):
    with pytest.raises(WoodnoteError, match=message):
        woodnote.train(tmp_path / "missing.csv", tmp_path / "m", **{"recipe": "guangzhou"} | option)
