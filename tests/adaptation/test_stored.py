"""Stored windows answer a new label, and a search, without their audio."""

import shutil

import duckdb
import numpy as np
import polars as pl
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import woodnote
from tests.adaptation.test_adapt import RATE_HZ, window, write_set
from tests.evaluation.detectors import write_detector
from tests.released.test_7a1272a import FROZEN
from woodnote.cli.main import app
from woodnote.errors import WoodnoteError
from woodnote.model.space import FeatureSpace
from woodnote.results import commit
from woodnote.results.thresholds import save_thresholds

SOUNDS = ["whoop", "shot", "shot", "whoop", "shot", "shot"]


def write_card(path, first_seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    audio = [window(first_seed + place, sound) for place, sound in enumerate(SOUNDS)]
    soundfile.write(path, np.concatenate([*audio, np.zeros(5 * RATE_HZ)]), RATE_HZ)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A survey, a model that adds `whoop`, and one that takes shots for birds."""
    folder = tmp_path_factory.mktemp("project")
    write_card(folder / "cards" / "oak" / "20240516_060000.wav", 100)
    results = woodnote.analyze(folder / "cards", folder / "results", report=False)
    labels = write_set(folder / "whoops", ["whoop", "shot"] * 4, lambda sound: sound.replace("shot", ""))
    woodnote.adapt(labels, folder / "whoop.woodnote", model=results, groups={"whoop": "biophony"})
    labels = write_set(folder / "shots", ["whoop", "shot"] * 4, lambda sound: "birds" * (sound == "shot"))
    woodnote.adapt(labels, folder / "birds.woodnote")
    return folder


@pytest.fixture
def out(project, tmp_path):
    return shutil.copytree(project / "results", tmp_path / "results")


@pytest.mark.parametrize(("name", "label"), [("whoop", "whoop"), ("birds", "birds")])
def test_apply_gives_what_a_fresh_analysis_gives(project, out, tmp_path, name, label):
    model, before = project / f"{name}.woodnote", woodnote.open_results(out)
    fresh = woodnote.analyze(project / "cards", tmp_path / "fresh", model=model, report=False)
    applied = woodnote.apply(model, out, report=False)
    assert_frame_equal(applied.windows, fresh.windows, abs_tol=1e-3)
    assert applied.windows[label].to_list() == [
        *(int((s == "whoop") == (name == "whoop")) for s in SOUNDS),
        None,
    ]
    assert applied.scored_by("rain") == before.scored_by("rain") != applied.scored_by(label)
    assert duckdb.sql(f"select count({label}_score) from '{out}/windows/*.parquet'").fetchall() == [(6,)]


def test_models_are_applied_in_turn_and_undone(project, out):
    before = woodnote.open_results(out).windows
    save_thresholds(out, {"birds": 0.99, "rain": 0.77})
    for name in ("whoop", "birds", "birds"):
        results = woodnote.apply(project / f"{name}.woodnote", out, report=False)
    assert results.windows["whoop"].sum() == 2 and "whoop" in results.groups["biophony"]
    assert (results.thresholds["birds"], results.thresholds["rain"]) == (0.5, 0.77)
    undone = woodnote.apply("bundled", out, report=False).windows
    assert_frame_equal(undone.select("birds_score"), before.select("birds_score"), abs_tol=1e-5)


def test_later_recordings_get_the_applied_labels(project, out, tmp_path):
    woodnote.apply(project / "whoop.woodnote", out, report=False)
    write_card(tmp_path / "more" / "elm" / "20240517_060000.wav", 200)
    results = woodnote.analyze(tmp_path / "more", out, report=False)
    assert results.daily["whoop_share"].to_list() == pytest.approx([1 / 3] * 2)
    assert results.scored_by("rain") == woodnote.load_model().fingerprint


def test_a_kill_leaves_the_old_results_or_the_new(project, out, monkeypatch):
    def die(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(commit, "replace", die)
        woodnote.apply(project / "whoop.woodnote", out, report=False)
    results = woodnote.open_results(out)
    assert results.windows["whoop"].sum() == 2 and "whoop" in results.load_model().labels


def test_another_network_needs_the_audio(out, tmp_path):
    with pytest.raises(WoodnoteError, match="another network"):
        woodnote.apply(write_detector(tmp_path / "tones.woodnote"), out)


def test_results_of_format_1_are_scored_roughly_and_say_so(project, tmp_path, warned):
    old = woodnote.open_results(shutil.copytree(FROZEN / "results", tmp_path / "old"))
    scores = old.windows["birds_score"]
    model = woodnote.adapt(project / "whoops" / "labels.csv", tmp_path / "m", model=old.load_model())
    results = woodnote.apply(model, old, report=False)
    assert results.windows["whoop_score"].null_count() == 0 and results.windows["birds_score"].equals(scores)
    assert any("100% of the windows" in text for text in warned)


@given(st.integers(0, 2**32 - 1), st.sampled_from([3, 96, 384, 512]))
def test_restored_directions_are_near_the_true_ones(seed, count):
    features = np.random.default_rng(seed).normal(size=(80, count)).astype(np.float32)
    space = FeatureSpace.fit(features[:70])
    restored = space.restore(space.locate(features)[0], space.residuals(features))
    assert np.sum(restored * space.directions(features), axis=1).min() > (0.85 if count <= 384 else 0.6)


def test_search_ranks_the_windows_like_a_clip_first(out, tmp_path, warned):
    soundfile.write(tmp_path / "whoop.flac", window(300, "whoop"), RATE_HZ)
    (tmp_path / "broken.wav").write_bytes(b"RIFF")
    command = ["search", out, tmp_path / "whoop.flac", "--limit", 3, "--to", tmp_path / "found.csv"]
    assert CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False).exit_code == 0
    found = pl.read_csv(tmp_path / "found.csv")
    assert sorted(found["start_s"][:2]) == [0, 15] and found["similarity"].is_sorted(descending=True)
    assert found.select("site", "time").row(0)[0] == "oak" and found.height == 3
    assert woodnote.search(out, [tmp_path / "whoop.flac", tmp_path / "broken.wav"]).height == 6
    assert "broken.wav" in warned[0]


def test_a_clip_without_sound_is_refused(out, tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(RATE_HZ), RATE_HZ)
    with pytest.raises(WoodnoteError, match=r"a\.wav: It holds no sound"):
        woodnote.search(out, tmp_path / "a.wav")
