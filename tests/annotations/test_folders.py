"""A folder per class, with the training faults that users of other tools reported."""

import pytest

from tests.annotations.projects import recording, said, stated, table
from woodnote.annotations.clips import load_audio
from woodnote.annotations.read import read_labels
from woodnote.annotations.summary import fittable_labels, label_counts, summary_lines
from woodnote.errors import WoodnoteError


@pytest.fixture
def read(tmp_path):
    def read(*files):
        for seed, file in enumerate(files):
            recording(tmp_path / file, 3, seed=seed)
        return read_labels(tmp_path)

    return read


def test_birdnets_conventions(read):
    labels = read("-owl/1.wav", "Background/2.wav", "frog/deep/3.WAV", "owl, frog/4.wav")
    assert said(labels) == ["-owl", "-frog -owl", "frog -owl", "frog owl"]
    assert not labels.problems


def test_only_folders_are_classes(read, tmp_path):
    """BirdNET-Analyzer 115 and 635."""
    table(tmp_path / "README.txt", "Clips from May")
    table(tmp_path / "empty.txt")
    (tmp_path / "bat").mkdir()
    labels = read("loose.wav", "owl/1.wav", "owl/._1.wav", "frog/1.wav", ".cache/1.wav")
    assert labels.labels == ("frog", "owl")
    assert len(set(labels.groups)) == len(labels.clips) == 2
    assert "loose.wav" in labels.problems[0] and "bat holds no audio" in labels.problems[1]


def test_one_class_asks_for_a_second(read):
    """BirdNET-Analyzer 604."""
    with pytest.raises(WoodnoteError, match="second class or a `background` folder"):
        fittable_labels(read("owl/1.wav", "owl/2.wav"))


def test_one_class_and_its_negatives_can_be_fitted(read):
    """BirdNET-Analyzer 354."""
    with pytest.raises(WoodnoteError, match="No label is present"):
        fittable_labels(read("-owl/1.wav"))
    assert fittable_labels(read("owl/2.wav")) == ("owl",)


def test_bad_clips_are_dropped_named_and_not_counted(read, tmp_path):
    """BirdNET-Analyzer 419 and 559."""
    table(tmp_path / "owl" / "corrupt.wav", "not audio")
    labels = read("owl/1.wav", "owl/2.wav", "frog/3.wav")
    (tmp_path / "frog" / "3.wav").unlink()
    usable, audio = load_audio(labels)
    assert [len(samples) for samples in audio] == [72_000] * len(usable.clips) == [72_000] * 2
    assert {count.label: count.present for count in label_counts(usable)} == {"frog": 0, "owl": 2}
    text = "\n".join(summary_lines(usable))
    assert "corrupt.wav" in text and "3.wav" in text and '"frog" is present in 0 clip' in text


@pytest.mark.parametrize("names", [("1", "1"), ("0.91_x_5.0s_hdumln", "0.62_x_5.0s_hdumln")])
def test_a_clip_copied_into_two_classes_holds_both(tmp_path, names):
    for file, seed in ((f"owl/{names[0]}.wav", 0), (f"frog/{names[1]}.wav", 0), (f"bat/{names[0]}.wav", 1)):
        recording(tmp_path / file, seed=seed)
    assert said(read_labels(tmp_path)) == ["bat -frog -owl", "frog owl -bat"]


def test_clips_cut_from_one_recording_share_a_group(read):
    labels = read(
        *("a/0.912_1_pond_12.0s_15.0s.wav", "b/0.455_7_pond_3.0s_6.0s.wav"),
        *("c/S4A_20190522_060000_clip1.wav", "d/S4A_20190522_060000_30-35.wav"),
        *("e/0.912_x_5.0s_hdumln.wav", "f/0.800_x_10.0s_hdumln.wav"),
        *("g/north/20190522_060000.wav", "g/south/20190522_060000.wav"),
    )
    groups = labels.groups.tolist()
    assert [groups.index(group) for group in groups] == [0, 0, 2, 2, 4, 4, 6, 7]


def test_a_long_file_is_one_stretch(tmp_path):
    recording(tmp_path / "rain" / "1.wav", 10)
    labels = read_labels(tmp_path)
    assert stated(labels) == [("1.wav", 0, 5, "rain"), ("1.wav", 5, 10, "rain")]
    assert labels.stretches.tolist() == [0, 0]


def test_sorted_exported_clips_go_by_their_folders_not_their_index(read, tmp_path):
    table(
        tmp_path / "clips.csv", "clip,label,file,start_s,end_s,clip_start_s", "birds/1.wav,birds,1.wav,0,3,0"
    )
    assert said(read("rain/1.wav")) == ["rain"]


def test_a_folder_without_labels_says_what_labels_are(read, tmp_path):
    with pytest.raises(WoodnoteError, match=r"holds no labels.*-labels\.sqlite"):
        read("loose.wav")
    with pytest.raises(WoodnoteError, match="There is no file or folder"):
        read_labels(tmp_path / "absent")
