import shlex
import shutil

import numpy as np
import pytest

import woodnote
from tests.results.factory import make_results, recording
from tests.reviewing.forest import ask, decide, name_of, open_client, open_session, serving, with_audio
from woodnote.annotations.read import read_labels
from woodnote.errors import WoodnoteError
from woodnote.results.defaults import Defaults, remember
from woodnote.results.labels_file import find_store, follow_recordings


def test_a_decision_is_in_the_file_beside_the_results_when_the_answer_comes(client, tmp_path):
    saved = decide(client, ask(client, "highest")[0], {"birds": "present", "rain": "absent"}, reviewer=" B  ")
    assert saved["window"]["decisions"]["birds"] == {"state": "present", "reviewer": "B"}
    [clip] = read_labels(tmp_path / "results-labels.sqlite").clips
    assert (clip.path, clip.start_s) == (tmp_path / "cards" / "oak" / "a.wav", 55)
    assert (clip.present, clip.absent) == ({"birds"}, {"rain"})


def test_typed_labels_meet_the_ones_in_use(client):
    first, second = ask(client, "time")[:2]
    decide(client, first, {"Tawny owl": "present"})
    saved = decide(client, second, {"tawny  OWL": "absent", "Bird": "present", "site": "present"})
    assert set(saved["window"]["decisions"]) == {"Tawny owl", "birds", "site_label"}


@pytest.mark.parametrize("wrong", [{"reviewer": " "}, {"states": {"birds": "present", "a;b": "present"}}])
def test_a_refused_decision_saves_nothing(client, results, wrong):
    body = name_of(ask(client, "time")[0]) | {"states": {"birds": "present"}, "reviewer": "one"}
    assert client.post("/api/decisions", json=body | wrong).status_code == 400
    assert find_store(results).decisions() == []


def test_labels_outlast_the_results_and_follow_the_audio_to_an_analysis_elsewhere(client, tmp_path):
    decide(client, ask(client, "highest")[0], {"birds": "absent"})
    shutil.rmtree(tmp_path / "results")
    shutil.rmtree(tmp_path / "cards")
    rows = with_audio(tmp_path / "drive", "oak/a.wav")
    again = make_results(tmp_path / "far" / "away", [rows])
    follow_recordings(again)
    assert [window["state"] for window in ask(open_client(again), "labelled")] == ["absent"]
    assert read_labels(tmp_path / "results-labels.sqlite").clips[0].path == tmp_path / "drive/oak/a.wav"


def test_the_audio_option_points_the_labels_at_a_moved_folder(client, tmp_path):
    decide(client, ask(client, "highest")[0], {"birds": "absent"})
    shutil.move(tmp_path / "cards", tmp_path / "drive")
    with serving(tmp_path / "results", audio=tmp_path / "drive") as app:
        assert read_labels(app.labels).clips[0].path == tmp_path / "drive/oak/a.wav"


def test_another_forest_gets_its_own_store(client, tmp_path):
    decide(client, ask(client, "highest")[0], {"birds": "absent"})
    other = make_results(tmp_path / "other", [recording()])
    assert find_store(other).path == tmp_path / "other-labels.sqlite"
    with pytest.raises(WoodnoteError, match="inside the results"):
        find_store(other, other.path / "labels.sqlite")


def test_surveys_labelled_apart_keep_all_their_labels_when_analysed_together(tmp_path):
    rows = [with_audio(tmp_path / "cards", f"{site}/a.wav") for site in ("oak", "pine")]
    for number, survey in enumerate(rows):
        client = open_client(make_results(tmp_path / f"survey{number}", [survey]))
        decide(client, ask(client, "time")[0], {"birds": "present"})
    together = make_results(tmp_path / "together", rows)
    for _ in range(2):
        assert len(find_store(together).decisions()) == 2
    assert len(read_labels(find_store(together).path).clips) == 2


def test_the_commands_name_the_store_the_audio_and_the_clock(client, tmp_path):
    remember(tmp_path / "results", Defaults(clock_offset="-05:00"))
    (tmp_path / "results-adapted").mkdir()
    adapt, analyze = map(shlex.split, client.get("/api/overview").json()["commands"])
    assert adapt[:4] == ["woodnote", "adapt", str(tmp_path / "results-labels.sqlite"), "--out"]
    assert analyze[:5] == ["woodnote", "analyze", str(tmp_path / "cards"), "--model", adapt[4]]
    assert analyze[5:] == ["--out", str(tmp_path / "results-adapted-2"), "--clock-offset", "-05:00"]


def test_an_applied_threshold_is_saved_and_beats_the_one_given(results):
    session = open_session(woodnote.open_results(results.path, thresholds={"birds": 0.3, "rain": 0.4}))
    session.apply_threshold("birds", 0.7)
    session.close()
    assert (session.threshold("birds"), session.threshold("rain")) == (0.7, 0.4)
    saved = woodnote.open_results(results.path).thresholds
    assert (saved["birds"], saved["rain"]) == (0.7, 0.5)


def test_results_with_nothing_to_hear_are_refused(tmp_path):
    results = make_results(tmp_path / "silent", [recording(scores={"birds": np.nan})])
    with pytest.raises(WoodnoteError, match="no classified windows"):
        open_session(results)
