import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.annotations.projects import recording, stated
from woodnote.annotations.answers import disputed, own_answers, standing, tally
from woodnote.annotations.read import read_labels
from woodnote.annotations.store import Decision, Recording, Store
from woodnote.recordings.fingerprints import bytes_id

STATES = {"p": "present", "a": "absent", "u": "unknown"}


def log(words):
    """`1p 2a 1!a`: reviewer 1 says present, 2 says absent, and 1 settles it as absent."""
    return [
        Decision("r", 0, 5, "birds", STATES[word[-1]], word[0], settles="!" in word) for word in words.split()
    ]


@pytest.mark.parametrize(
    ("words", "result"),
    [
        ("1p 1a", "absent"),
        ("1p 1u", "unknown"),
        ("1p 2p", "present"),
        ("1p 2u", "present"),
        ("1p 2a", "disputed"),
        ("1p 2a 3a", "disputed"),
        ("1p 2a 1a", "absent"),
        ("1p 2a 3!p", "present"),
        ("1p 2a 1!u", "unknown"),
        ("1p 2a 1!p 1p", "present"),
        ("1p 2a 1!p 1a", "disputed"),
        ("1p 2a 1!p 2a 2!a", "absent"),
    ],
)
def test_what_stands(words, result):
    assert tally(log(words)) == {"birds": {result: 1}}
    assert [decision.state for decision in standing(log(words))] == [result] * (result != "disputed")
    assert disputed(log(words)) == [("r", 0, "birds")] * (result == "disputed")


def test_a_settlement_changes_nobodys_own_answer():
    said = log("1a 1p 2a 1!a")
    assert [[d.state for d in own_answers(said, name)] for name in "123"] == [["present"], ["absent"], []]


@given(st.lists(st.sampled_from([name + state for name in "123" for state in STATES])))
def test_who_answered_first_makes_no_difference(words):
    by_person = sorted(words, key=lambda word: word[0])
    assert tally(log(" ".join(words))) == tally(log(" ".join(by_person)))


def test_decisions_keep_present_absent_and_unknown_apart(tmp_path):
    path = recording(tmp_path / "rec.wav", 10)
    identity = bytes_id(path, None)
    words = [(0, "birds", "present"), (0, "rain", "unknown"), (5, "rain", "absent")]
    decisions = [
        Decision(identity, start, start + 5, label, state, "tester") for start, label, state in words
    ]
    store = Store(tmp_path / "results-labels.sqlite")
    store.add(Recording(identity, path, None), decisions)
    assert stated(read_labels(store.path)) == [("rec.wav", 0, 5, "birds"), ("rec.wav", 5, 10, "-rain")]
