import shutil

import pytest

from tests.annotations.projects import raven, recording, table
from woodnote.annotations.read import read_labels
from woodnote.errors import WoodnoteError
from woodnote.evaluation.agreement import compare_labels


def test_the_textbook_kappa(tmp_path):
    """Twenty both yes, five and ten split, fifteen both no: agreement 0.7 and kappa 0.4."""
    recording(tmp_path / "a.wav", 250)
    sets = []
    for name, yes in (("Owl", range(25)), ("owl", [*range(20), *range(25, 35)])):
        rows = [f"a.wav,{5 * n},{5 * n + 5},{name if n in yes else ''}" for n in range(50)]
        sets.append(read_labels(table(tmp_path / "labels.csv", "file,start_s,end_s,present", *rows)))
    agreement, differences = compare_labels(*sets)
    counts = agreement.select("label", "both", "first_only", "second_only", "neither", "agreement", "kappa")
    assert counts.row(0) == ("Owl", 20, 5, 10, 15, pytest.approx(0.7), pytest.approx(0.4))
    assert differences["start_s"].to_list() == list(range(100, 175, 5))
    assert differences.select("first", "second").row(0) == ("present", "absent")


def test_each_person_has_a_copy_of_the_audio_and_a_program_of_their_own(tmp_path):
    original = recording(tmp_path / "one" / "rec.wav", 20)
    raven(tmp_path / "one" / "rec.txt", (1, 2, "owl"), (11, 12, "owl"))
    table(tmp_path / "two" / "renamed.txt", "1.2\t2.4\towl")
    shutil.copy(original, tmp_path / "two" / "renamed.wav")

    def compare(complete):
        return compare_labels(*(read_labels(tmp_path / who, complete=complete) for who in ("one", "two")))

    agreement, differences = compare(complete=False)
    assert agreement.select("compared", "one_sided", "kappa").row(0) == (1, 1, None)
    assert differences.select("start_s", "first", "second").rows() == [(10, "present", "unknown")]
    assert compare(complete=True)[0].select("compared", "one_sided", "kappa").row(0) == (4, 0, 0.5)


def test_labels_of_other_audio_are_refused(tmp_path):
    for seed in (0, 1):
        recording(tmp_path / str(seed) / "owl" / "rec.wav", seed=seed)
    with pytest.raises(WoodnoteError, match="no clip and label in common"):
        compare_labels(read_labels(tmp_path / "0"), read_labels(tmp_path / "1"))
