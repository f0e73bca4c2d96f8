from dataclasses import replace

import numpy as np
import pytest

from tests.results.factory import SETTINGS, make_results, recording
from woodnote.annotations.store import Decision, Recording
from woodnote.results.labels_file import find_store
from woodnote.results.selection import WindowTable
from woodnote.stats.precision import Sample, read_checks

SCORES = np.linspace(0.001, 0.999, 720)


@pytest.fixture
def rows(tmp_path):
    return recording(duration_s=3600, scores={"birds": SCORES}, input_folder=str(tmp_path))


@pytest.fixture
def results(tmp_path, rows):
    return make_results(tmp_path / "results", [rows])


@pytest.fixture
def windows(results):
    return WindowTable(results, ["birds_score"])


def answered(windows, rows, is_present, sample="made-up"):
    identity = windows.files["recording_id"][0]
    return [
        Decision(
            identity,
            5.0 * row,
            5.0 * row + 5,
            "birds",
            "present" if is_present(row) else "absent",
            "one",
            sample,
        )
        for row in rows
    ]


def listen(windows, count, is_present, *, threshold=0.5, before=(), model="made-up"):
    drawn = Sample(windows, "birds", model).unanswered(before, threshold, count)
    return [*before, *answered(windows, drawn, is_present, model)]


def check(windows, decisions, threshold=0.5, model="made-up"):
    return Sample(windows, "birds", model).check(decisions, threshold)


def test_the_interval_covers_the_true_precision_95_times_in_100(windows):
    truth = np.random.default_rng(0).random(720) < SCORES
    covered = 0
    for model in map(str, range(200)):
        precision = check(windows, listen(windows, 50, truth.__getitem__, model=model), model=model).precision
        covered += precision.low <= truth[SCORES >= 0.5].mean() <= precision.high
    assert 182 <= covered < 200


@pytest.mark.parametrize("truth", [0.33, 0.7])
def test_a_better_threshold_is_suggested_in_either_direction(windows, truth):
    decisions = listen(windows, 60, lambda row: SCORES[row] >= truth)
    found = check(windows, decisions)
    assert found.suggested == pytest.approx(truth, abs=0.04)
    applied = check(windows, decisions, found.suggested)
    assert applied.precision == found.suggested_precision
    assert applied.suggested in (None, found.suggested)


def test_nothing_is_suggested_from_few_answers_or_when_all_are_wrong(windows):
    few = check(windows, listen(windows, 12, lambda row: SCORES[row] > 0.8))
    assert few.suggested is None
    assert "18 more" in few.advice
    wrong = check(windows, listen(windows, 60, lambda row: False))
    assert (wrong.suggested, wrong.precision.value) == (None, 0)


def test_other_queues_neither_count_nor_remove_windows_from_the_sample(windows):
    uncertain = answered(windows, range(300, 420), lambda row: False, sample=None)
    alone = listen(windows, 60, lambda row: True)
    assert check(windows, uncertain).precision is None
    assert check(windows, listen(windows, 60, lambda row: True, before=uncertain)) == check(windows, alone)


def test_skipping_the_hard_windows_does_not_raise_the_precision(windows):
    decisions = listen(windows, 60, lambda row: SCORES[row] > 0.75)
    easy_only = [decision for decision in decisions if decision.state == "present"]
    precision = check(windows, easy_only).precision
    assert len(easy_only) > 10
    assert precision is None or precision.heard < 5


def test_a_later_correction_from_any_queue_counts(windows):
    decisions = listen(windows, 40, lambda row: True)
    slip = next(decision for decision in decisions if decision.start_s > 2000)
    precision = check(windows, [*decisions, replace(slip, state="absent", sample=None)]).precision
    assert precision.right == precision.heard - 1


def test_a_new_analysis_keeps_the_check_unless_the_model_is_another(tmp_path, rows, results, windows):
    decisions = listen(windows, 40, lambda row: True)
    find_store(results).add(Recording(decisions[0].recording_id, tmp_path / "a.wav", None), decisions)
    [found] = read_checks(make_results(tmp_path / "again", [rows]))
    assert (found.label, found.precision.value, found.reviewers) == ("birds", 1, ("one",))
    adapted = replace(SETTINGS, model_fingerprint="adapted")
    assert read_checks(make_results(tmp_path / "adapted", [rows], adapted)) == []
