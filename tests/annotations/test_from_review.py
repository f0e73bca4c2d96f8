from tests.annotations.projects import recording, stated
from woodnote.annotations.read import read_labels
from woodnote.annotations.store import Decision, Recording, Store
from woodnote.recordings.identity import recording_id


def test_decisions_keep_present_absent_and_unknown_apart(tmp_path):
    path = recording(tmp_path / "rec.wav", 10)
    identity = recording_id(path, None)
    words = [(0, "birds", "present"), (0, "rain", "unknown"), (5, "rain", "absent")]
    decisions = [
        Decision(identity, start, start + 5, label, state, "tester") for start, label, state in words
    ]
    store = Store(tmp_path / "results-labels.sqlite")
    store.add(Recording(identity, path, None), decisions)
    assert stated(read_labels(store.path)) == [("rec.wav", 0, 5, "birds"), ("rec.wav", 5, 10, "-rain")]
