"""Files written by the real programs."""

import shutil

import pytest

from tests.annotations.projects import recording
from woodnote.annotations.formats.columns import Choices
from woodnote.annotations.formats.detection import read_sheet
from woodnote.annotations.read import read_labels
from woodnote.errors import WoodnoteError


@pytest.fixture
def real(shared):
    return shared / "recorders" / "files" / "annotations"


@pytest.mark.parametrize(
    ("file", "count", "start_s", "end_s", "name"),
    [
        ("raven/MSD-0003_20180427_2minstart00.Table.1.selections.txt", 10, 1.898, 4.111, "WOTH"),
        ("raven/raven_with_Annotation_col.txt", 1, 1.898, 4.111, "CSWA"),
        ("raven/Recording_1_Segment_02.Table.1.selections.txt", 6, 154.388, 154.912, "EATO"),
        ("audacity/spinetail.txt", 18, 0.101, 0.368, "SP"),
        ("audacity/cold_forest_daylight_label.txt", 160, 0.595, 1.053, "1"),
        ("audacity/Audacity_labels.txt", 2, 0, 1, "Test Label 1"),
        ("audition/example_markers.csv", 2, 76.655, 76.655, "First chapter in the list"),
        ("birdnet/test_example_1.csv", 73, 12, 15, "Barred Owl"),
        ("birdnet/soundscape.BirdNET.selection.table.txt", 25, 0, 3, "Black-capped Chickadee"),
        ("birdnet/soundscape.BirdNET.results.txt", 33, 0, 3, "Black-capped Chickadee?"),
        ("birdnet/soundscape.BirdNET.results.csv", 33, 0, 3, "Black-capped Chickadee?"),
        ("csv/annotations.csv", 37, 0, 5, "Tree Pipit"),
    ],
)
def test_each_format(real, file, count, start_s, end_s, name):
    marks = read_sheet(real / file, Choices()).marks
    assert len(marks) == count
    assert (marks[0].start_s, marks[0].end_s) == pytest.approx((start_s, end_s), abs=1e-3)
    assert marks[0].names == (name,)


def test_an_empty_raven_table(real):
    assert read_sheet(real / "raven" / "EmptyExample.Table.1.selections.txt", Choices()).marks == []


def test_a_raven_sequence(real):
    folder = real / "raven_multifile"
    with pytest.raises(WoodnoteError, match="lacks a filled column of labels"):
        read_labels(folder)
    marks = read_sheet(folder / "LBH multiple selection table warbleR.txt", Choices("Channel")).marks
    assert len(marks) == 11
    assert marks[3].file.endswith("Phae.long2.wav")
    assert (marks[3].start_s, marks[3].end_s) == pytest.approx((0.160, 0.293), abs=1e-3)
    labels = read_labels(folder, label_column="Channel")
    assert sorted(clip.path.name for clip in labels.clips) == [f"Phae.long{n}.wav" for n in (1, 2, 3, 4)]
    assert not labels.problems


def test_birdnets_windows_paths_find_the_recording(real, tmp_path):
    recording(tmp_path / "audio" / "14_01_20210213_210000.wav", 20)
    labels = read_labels(shutil.copy(real / "birdnet" / "test_example_1.csv", tmp_path))
    assert [(clip.start_s, clip.present) for clip in labels.clips] == [(10, {"Barred Owl"})]
