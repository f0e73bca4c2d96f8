"""The rule for where voices may be."""

from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import woodnote
from tests.results.factory import START, make_results, make_settings, recording
from woodnote.analysis.settings import Settings
from woodnote.annotations.store import Decision
from woodnote.errors import WoodnoteError
from woodnote.exports.voices import LOWEST_THRESHOLD, measured_threshold, near_misses, voices

FAINT = 2 * LOWEST_THRESHOLD


def survey(folder, scores, **options):
    rows = recording(duration_s=5.0 * len(scores), scores={"speech": scores})
    return make_results(folder / "results", [rows], **options)


def answer(results, start_s, state, reviewer="a"):
    return Decision(results.files["recording_id"][0], start_s, start_s + 5, "speech", state, reviewer)


def spans(results, decisions=(), file_ids=None):
    return voices(results, decisions, file_ids).select("start_s", "end_s", "reason").rows()


def test_a_faint_voice_takes_its_window_and_a_margin(tmp_path):
    results = survey(tmp_path, [FAINT, 0, 0, FAINT, 0.9, 0, 0, np.nan, 0])
    assert spans(results) == [
        (0, 6, "possible voice"),
        (14, 26, "possible voice"),
        (35, 40, "not classified"),
    ]


def test_only_an_undisputed_absent_gives_audio_back(tmp_path):
    results = survey(tmp_path, [0.9, 0, 0, 0, 0, 0, 0, 0, 0, 0])
    said = [(0, "absent"), (10, "present"), (20, "unknown"), (30, "present"), (30, "absent", "b")]
    said += [(40, "present"), (40, "absent")]
    found = spans(results, [answer(results, *each) for each in said])
    assert found == [(start, start + 7, "answer in review") for start in (9, 19, 29)]


def test_a_threshold_that_the_user_raised_hides_no_voice(tmp_path):
    assert spans(survey(tmp_path, [FAINT], thresholds={"speech": 0.9})) == [(0, 5, "possible voice")]


def test_the_margin_reaches_into_the_recorders_next_file(tmp_path):
    later = START + timedelta(seconds=10)
    rows = [
        recording("oak/a.wav", duration_s=10.0, scores={"speech": [0, 0.9]}),
        recording("oak/b.wav", duration_s=10.0, start=later),
        recording("ridge/c.wav", duration_s=10.0, start=later),
    ]
    results = make_results(tmp_path / "results", rows)
    assert spans(results, file_ids=results.files["file_id"][1:]) == [(0, 1, "possible voice")]


def test_a_model_without_speech_is_refused(tmp_path):
    birds = make_settings(["birds"])
    results = make_results(tmp_path / "results", [recording(settings=birds)], birds)
    with pytest.raises(WoodnoteError, match="no label for speech"):
        voices(results, [])


@pytest.mark.parametrize("file", sorted(Path(woodnote.__file__).parent.glob("model/*.woodnote")))
def test_every_bundled_network_has_a_threshold_of_its_own(tmp_path, file):
    own = Settings.for_model(woodnote.load_model(file))
    results = make_results(tmp_path / "results", [recording(settings=own)], own)
    assert measured_threshold(results) is not None


def test_near_misses_are_the_highest_that_were_kept_and_not_answered(tmp_path):
    results = survey(tmp_path, LOWEST_THRESHOLD * np.array([0.1, 2, 0.9, 0.5, np.nan, 0.3]))
    found = near_misses(results, [answer(results, 15, "absent")], limit=2)
    assert found["start_s"].to_list() == [10, 25]


@settings(max_examples=12)
@given(st.lists(st.sampled_from([0, 0, FAINT, np.nan]), min_size=1, max_size=9))
def test_exactly_the_seconds_near_a_voice_or_without_a_score_are_silenced(tmp_path_factory, scores):
    silenced = np.zeros(5 * len(scores), int)
    for start_s, end_s, _ in spans(survey(tmp_path_factory.mktemp("survey"), scores)):
        silenced[int(start_s) : int(end_s)] += 1
    seconds = np.repeat(scores, 5)
    near = np.convolve(seconds == FAINT, np.ones(3), "same") > 0
    assert silenced.tolist() == (near | np.isnan(seconds)).tolist()
