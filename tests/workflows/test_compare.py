import json
import shutil
from contextlib import suppress
from dataclasses import replace

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

import woodnote
from tests.training.clips import write_table
from woodnote.cli.main import app
from woodnote.errors import WoodnoteError
from woodnote.model.file import load_model
from woodnote.model.front_end import FrontEnd
from woodnote.training.recipes import GUANGZHOU, RECIPES
from woodnote.training.study import load_run

STUDY = {"networks": ["densenet-bc-34"], "sizes": [2, 50, 100], "epochs": 2, "repeats": 1, "models": False}


@pytest.fixture(scope="module", autouse=True)
def small_input():
    small = replace(GUANGZHOU, front_end=FrontEnd(bands=32, fft_size=4096, hop=3600))
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(RECIPES, "guangzhou", small)
        yield


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    labels, test = write_table(folder / "spring"), write_table(folder / "autumn", groups=1, seed=1)
    woodnote.compare(labels, folder / "whole", test=test, **STUDY)
    return labels, test, folder / "whole"


def test_sizes_past_the_data_become_all_of_it(study):
    sizes = pl.read_csv(study[2] / "sizes.csv")
    assert sizes["clips_per_class"].to_list() == [2, 3]
    assert sizes["test_score"].is_between(0, 1).all() and not sizes["test_score"].has_nulls()
    assert not list(study[2].rglob("*.checkpoint"))


def test_a_stopped_study_ends_with_the_tables_of_an_undisturbed_one(study, tmp_path):
    labels, test, whole = study

    def stop(done, total):
        if done == total:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        woodnote.compare(labels, tmp_path, test=test, on_progress=stop, **STUDY)
    assert pl.read_csv(tmp_path / "sizes.csv").height == 1
    steps = []
    woodnote.compare(labels, tmp_path, test=test, on_progress=lambda *step: steps.append(step), **STUDY)
    assert len(steps) == 1
    assert (tmp_path / "history.csv").read_bytes() == (whole / "history.csv").read_bytes()


def test_the_command_adds_a_network_and_keeps_its_model(study, tmp_path):
    labels, test, whole = study
    out = shutil.copytree(whole, tmp_path / "out")
    arguments = [
        "compare",
        str(labels),
        "--test",
        str(test),
        "--out",
        str(out),
        "--epochs",
        "2",
        "--repeats",
        "1",
    ]
    result = CliRunner().invoke(app, [*arguments, "--sizes", "3", "--networks", "densenet-bc-34,resnet1d"])
    assert result.exit_code == 0 and "Test accuracy (%)" in result.output
    assert pl.read_csv(out / "networks.csv")["network"].to_list() == ["densenet-bc-34", "resnet1d"]
    (model,) = (out / "models").iterdir()
    assert load_model(model).name == "resnet1d (guangzhou recipe)"


def test_without_a_gpu_the_default_study_is_short_and_says_so(study, tmp_path):
    woodnote.compare(study[0], tmp_path, networks=["resnet1d"], models=False, device="cpu")
    history = pl.read_csv(tmp_path / "history.csv")
    assert history.select("seed", "epoch").rows() == [(0, 1), (0, 2), (0, 3), (0, 4)]
    assert "200 epochs and 3 repeats" in (tmp_path / "compare.html").read_text(encoding="utf-8")


def test_one_recording_is_no_study(tmp_path):
    with pytest.raises(WoodnoteError, match="split='clip'"):
        woodnote.compare(write_table(tmp_path, groups=1), tmp_path / "out", **STUDY)


def test_runs_on_other_clips_are_never_mixed_in(study):
    labels, _, whole = study
    before = (whole / "held-out.csv").read_bytes()
    with pytest.raises(WoodnoteError, match="another `out=`"):
        woodnote.compare(labels, whole, **STUDY | {"hold_out": 0.5})
    assert (whole / "held-out.csv").read_bytes() == before


def test_test_clips_need_the_same_labels(study, tmp_path):
    with pytest.raises(WoodnoteError, match="No test clip"):
        woodnote.compare(study[0], tmp_path, test=write_table(tmp_path, [("speech",), ()], 1), **STUDY)


@pytest.mark.parametrize(
    "option",
    [("--sizes", "ten"), ("--sizes", "0"), ("--repeats", "0"), ("--repeats", "9999"), ("--hold-out", "0")],
)
def test_an_impossible_study_is_refused(tmp_path, option):
    result = CliRunner().invoke(app, ["compare", "missing.csv", "--out", str(tmp_path), *option])
    assert isinstance(result.exception, WoodnoteError)
    assert option[0].strip("-").replace("-", "_") in str(result.exception)


def test_a_record_with_a_value_of_the_wrong_kind_is_named(study, tmp_path):
    stored = json.loads(next(study[2].glob("runs/*.json")).read_bytes())
    stored["run"]["history"][0]["training_loss"] = "low"
    (tmp_path / "run.json").write_text(json.dumps(stored), encoding="utf-8")
    with pytest.raises(WoodnoteError, match=r"run\.json.*Delete it"):
        load_run(tmp_path / "run.json")


@settings(max_examples=30)
@given(st.data())
def test_a_damaged_record_is_a_whole_run_or_a_clear_error(study, tmp_path_factory, data):
    stored = json.loads(next(study[2].glob("runs/*.json")).read_bytes())
    part = data.draw(st.sampled_from([stored, stored["run"], stored["run"]["history"][0]]))
    part[data.draw(st.sampled_from([*part, "more"]))] = data.draw(
        st.none() | st.text() | st.lists(st.integers())
    )
    path = tmp_path_factory.getbasetemp() / "damaged.json"
    path.write_text(json.dumps(stored)[: data.draw(st.none() | st.integers(0, 300))], encoding="utf-8")
    with suppress(WoodnoteError):
        run = load_run(path)
        assert run.parameters > 0 and all(epoch.training_loss > 0 for epoch in run.history)
