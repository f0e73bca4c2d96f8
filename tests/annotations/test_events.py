"""Raven, Audacity, Audition and BirdNET, with the import faults that users of other tools reported."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.annotations.projects import RAVEN_HEADER, raven, recording, said, stated, table
from tests.recordings.recorders import RATE_HZ, audiomoth_info, gap_marker, noise, wav
from woodnote.annotations.read import read_labels
from woodnote.errors import WoodnoteError


@pytest.fixture
def folder(tmp_path):
    recording(tmp_path / "rec.WAV", 22)
    return tmp_path


def test_unannotated_time_is_unknown_unless_complete(folder):
    raven(folder / "rec.txt", (1, 2, "owl"), (11, 12, "frog"))
    assert stated(read_labels(folder)) == [("rec.WAV", 0, 5, "owl -frog"), ("rec.WAV", 10, 15, "frog -owl")]
    complete = read_labels(folder, complete=True)
    assert said(complete) == ["owl -frog", "-frog -owl", "frog -owl", "-frog -owl", "-frog -owl"]
    assert stated(complete)[-1][1:3] == (20, 22)


@pytest.mark.parametrize(
    ("start", "end", "windows"),
    [
        (4.9, 5.5, "?+---"),  # a scrap of an event is neither present nor absent
        (4.5, 5.5, "++---"),
        (3, 15.5, "+++?-"),
        (5, 10, "-+---"),
        (5, 5, "-+---"),
        (21, 99, "----+"),
    ],
)
def test_which_windows_hold_an_event(folder, start, end, windows):
    labels = read_labels(raven(folder / "rec.txt", (start, end, "owl")), complete=True)
    found = {clip.start_s: "+" if clip.present else "-" for clip in labels.clips}
    assert "".join(found.get(start_s, "?") for start_s in range(0, 22, 5)) == windows


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Its last 0.6 s are too short for a window of their own."""
    return recording(tmp_path_factory.mktemp("awkward") / "rec.wav", 20.6)


@given(st.lists(st.tuples(st.integers(0, 205), st.integers(0, 120), st.sampled_from("xyz")), min_size=1))
def test_no_event_is_lost_or_denied(awkward, tenths):
    events = [(start / 10, (start + length) / 10, label) for start, length, label in tenths]
    clips = read_labels(raven(awkward.with_suffix(".txt"), *events), complete=True).clips
    for start, end, label in events:
        touching = [c for c in clips if c.start_s <= start < c.end_s or start < c.start_s < end]
        assert any(label in clip.present for clip in touching)
        assert not any(label in clip.absent for clip in touching)
    for clip in clips:
        assert 0 < clip.end_s - clip.start_s <= 5
        assert clip.present <= {
            label for start, end, label in events if start < clip.end_s and end >= clip.start_s
        }


def test_doubt_and_nameless_boxes_deny_nothing(folder):
    events = [
        (1, 2, "fish"),
        (6, 7, "fish?"),
        (8, 9, "owl"),
        (11, 12, ""),
        (13, 14, "owl"),
        (15, 20, "noise"),
    ]
    labels = read_labels(raven(folder / "rec.txt", *events))
    assert said(labels) == ["fish -owl", "owl", "owl", "-fish -owl"]
    assert any("1 annotation without a label" in note for note in labels.notes)


@pytest.mark.parametrize(
    "name",
    [
        *("rec.Table.1.selections.txt", "REC.Table.12.selections.txt", "rec.wav.txt", "rec_labels.txt"),
        *("rec.BirdNET.selection.table.txt", "rec.woodnote.selections.txt", "tables/rec.selections.txt"),
    ],
)
def test_tables_pair_whatever_their_suffix_and_both_sides_list_the_unmatched(folder, name):
    """opensoundscape 519 and 880."""
    raven(folder / name, (1, 2, "owl"))
    raven(folder / "rec_2.Table.1.selections.txt", (1, 2, "owl"))
    recording(folder / "lonely.wav")
    recording(folder / "._rec.WAV")
    table(folder / "CONFIG.TXT", "Device ID : 24E144055E080032")
    labels = read_labels(folder, complete=True)
    assert {clip.path.name for clip in labels.clips} == {"rec.WAV"}
    assert len(labels.problems) == 2
    assert "rec_2.Table" in labels.problems[0] and "lonely.wav" in labels.problems[1]


def test_namesakes_pair_by_their_folders_or_not_at_all(tmp_path):
    for site, label in (("north", "owl"), ("south", "frog")):
        recording(tmp_path / "audio" / site / "0600.wav")
        raven(tmp_path / "tables" / site / "0600.txt", (1, 2, label))
    raven(tmp_path / "0600.txt", (1, 2, "bat"))
    labels = read_labels(tmp_path)
    assert {clip.path.parent.name: clip.present for clip in labels.clips} == {
        "north": {"owl"},
        "south": {"frog"},
    }
    assert labels.problems[0].startswith("Ambiguous")


@pytest.mark.parametrize("tables", ["", "tables"])
def test_a_table_whose_recording_is_missing_does_not_take_another_sites(tmp_path, tables):
    recording(tmp_path / "north" / "0500.wav")
    recording(tmp_path / "south" / "0600.wav")
    raven(tmp_path / tables / "north" / "0500.txt", (1, 2, "bat"))
    raven(tmp_path / tables / "north" / "0600.txt", (1, 2, "owl"))
    if tables:
        raven(tmp_path / tables / "south" / "0600.txt")
    labels = read_labels(tmp_path)
    assert said(labels) == ["bat -owl"]
    assert labels.problems[0].startswith("Unmatched labels")


def test_an_empty_table_is_accepted_and_rows_without_a_label_column_are_not(folder):
    """opensoundscape 1135."""
    raven(folder / "rec.txt", (1, 2, "owl"))
    recording(folder / "quiet.wav")
    table(folder / "quiet.Table.1.selections.txt", RAVEN_HEADER)
    assert not read_labels(folder).problems
    assert ("quiet.wav", 0, 5, "-owl") in stated(read_labels(folder, complete=True))
    unlabelled = table(folder / "quiet.Table.1.selections.txt", RAVEN_HEADER, "1\tWaveform 1\t1\t1\t2\t0\t9")
    with pytest.raises(WoodnoteError, match="lacks a filled column of labels"):
        read_labels(unlabelled)
    # A table that cannot be used must not turn its recording into a negative.
    labels = read_labels(folder, complete=True)
    assert {clip.path.name for clip in labels.clips} == {"rec.WAV"}
    assert labels.problems[0].startswith("Table not used")


def test_columns_are_found_by_name_and_the_choice_is_said(folder):
    """BirdNET-Analyzer 170 and opensoundscape 880."""
    header = "Notes\tEnd Time (s)\tTier\tSelection\tBegin Time (s)\tConfidence"
    path = table(folder / "rec.txt", header, "faint\t7\towl\t4\t6\tlow")
    labels = read_labels(path)
    assert stated(labels) == [("rec.WAV", 5, 10, "owl")]
    assert "'Tier'" in labels.notes[0]
    assert said(read_labels(path, label_column="notes")) == ["faint"]
    with pytest.raises(WoodnoteError, match="lacks the column 'Species'"):
        read_labels(path, label_column="Species")


def test_a_sequence_uses_each_files_own_offset(tmp_path):
    recording(tmp_path / "one.wav", 12)
    recording(tmp_path / "two.flac", 12)
    rows = [
        f"{number}\t{view} 1\t1\t{begin}\t{begin + 1}\t0\t9\tC:\\Users\\x\\{file}\t{offset}\t{label}"
        for number, begin, file, offset, label in [(7, 18, "two.wav", 6, "frog"), (2, 1, "one.wav", 1, "owl")]
        for view in ("Waveform", "Spectrogram")
    ]
    path = table(tmp_path / "all.txt", f"{RAVEN_HEADER}\tBegin Path\tFile Offset (s)\tClass", *rows)
    assert stated(read_labels(tmp_path)) == [("two.flac", 5, 10, "frog -owl"), ("one.wav", 0, 5, "owl -frog")]
    table(path, f"{RAVEN_HEADER}\tBegin Path\tOther\tClass", *rows)
    with pytest.raises(WoodnoteError, match="needs both Begin File and File Offset"):
        read_labels(tmp_path)


@pytest.mark.parametrize("named_by", ["a later selection", "End File"])
def test_a_selection_that_runs_into_the_next_file_is_in_both(tmp_path, named_by):
    recording(tmp_path / "one.wav", 10)
    recording(tmp_path / "two.wav", 10)
    lines = [
        f"{RAVEN_HEADER}\tBegin File\tFile Offset (s)\tClass\tEnd File",
        "1\tS\t1\t8\t13\t0\t9\tone.wav\t8\towl",
    ]
    if named_by == "End File":
        lines[1] += "\ttwo.wav"
    else:
        lines.append("2\tS\t1\t17\t18\t0\t9\ttwo.wav\t7\tnoise")
    labels = read_labels(table(tmp_path / "all.txt", *lines), complete=True)
    assert said(labels) == ["-owl", "owl", "owl", "-owl"]


def test_a_selection_whose_end_cannot_be_placed_is_unknown_in_its_last_file(tmp_path):
    recording(tmp_path / "one.wav", 5)
    recording(tmp_path / "three.wav", 5)
    header = f"{RAVEN_HEADER}\tBegin File\tFile Offset (s)\tClass\tEnd File"
    path = table(tmp_path / "all.txt", header, "1\tS\t1\t3\t12\t0\t9\tone.wav\t3\towl\tthree.wav")
    assert stated(read_labels(path, complete=True)) == [("one.wav", 0, 5, "owl")]


def test_ditto_marks_and_verdicts_in_a_raven_table(folder):
    events = [(1, 2, "owl\tfaint\ty"), (6, 7, '"\t"\t"'), (11, 12, "owl\t\tn"), (16, 17, 'owl\t"\ty')]
    labels = read_labels(raven(folder / "rec.txt", *events, column="Tier\tNotes\tCorrect"))
    assert said(labels) == ["owl", "owl", "-owl", "owl"]


def test_a_stale_path_does_not_take_another_sites_recording(tmp_path):
    recording(tmp_path / "south" / "0600.wav")
    lines = ("path,start,end,label", "D:/north/0600.wav,1,2,owl", "D:/south/0600.wav,1,2,frog")
    labels = read_labels(table(tmp_path / "events.csv", *lines))
    assert said(labels) == ["frog -owl"]
    assert "D:/north/0600.wav" in labels.problems[0]


def test_audacity_with_frequency_lines_decimal_commas_and_points(folder):
    """crowsetta 222 and audiomate 30."""
    lines = ("1,5\t2,25\tWarbler, Yellow", "\\\t3324,87\t-1", "16,000\t16,000\tLabel", "17\t18")
    labels = read_labels(table(folder / "rec.txt", *lines))
    assert stated(labels) == [("rec.WAV", 0, 5, "Warbler, Yellow -Label"), ("rec.WAV", 15, 20, "Label")]
    with pytest.raises(WoodnoteError, match="line 2: 'x' is not a number"):
        read_labels(table(folder / "rec.txt", "1\t2\towl", "x\t3\towl"))


def test_audition_markers(folder):
    header = "\ufeffName\tStart\tDuration\tTime Format\tType\tDescription"
    rows = (
        "owl\t0:00:06.500\t0:05.000\tdecimal\tCue\t",
        "Marker 02\t128000\t0\t8000 Hz\tCue\tfrog",
    )
    labels = read_labels(table(folder / "rec.csv", header, *rows))
    assert [(clip[1], clip[3]) for clip in stated(labels)] == [
        (5, "owl -frog"),
        (10, "owl -frog"),
        (15, "frog -owl"),
    ]
    with pytest.raises(WoodnoteError, match="'30 fps' cannot be read"):
        read_labels(table(folder / "rec.csv", header, "owl\t00:00:06:15\t00:00:00:00\t30 fps\tCue"))


@pytest.mark.parametrize(
    ("name", "header", "row"),
    [
        ("results.csv", "Start (s),End (s),Scientific name,Common name,Confidence", "{0},{1},A b,{2},{3}"),
        ("results.txt", "", "{0}\t{1}\tA b, {2}\t{3}"),
        (
            "selection.table.txt",
            f"{RAVEN_HEADER}\tCommon Name\tConfidence",
            "{0}\tS\t1\t{0}\t{1}\t0\t9\t{2}\t{3}",
        ),
    ],
)
def test_birdnets_weak_predictions_are_unknown_and_people_come_first(folder, name, header, row):
    found = [(0, 3, "Barred Owl", 0.9), (6, 9, "Barred Owl", 0.2), (6, 9, "Wren", 0.7)]
    table(folder / f"rec.BirdNET.{name}", header, *(row.format(*each) for each in found))
    assert said(read_labels(folder)) == ["Barred Owl -Wren", "Wren"]
    assert said(read_labels(folder, min_confidence=0.1))[1] == "Barred Owl Wren"
    raven(folder / "rec.txt", (1, 2, "frog"))
    assert said(read_labels(folder)) == ["frog"]


def test_a_triggered_file_is_annotated_without_its_gaps(tmp_path):
    # Two seconds of sound on each side of a gap of 60 s.
    stored = np.concatenate([noise(2 + 12 / RATE_HZ), gap_marker(60 * RATE_HZ // 256), noise(2, 1)])
    (tmp_path / "20240903_202615T.WAV").write_bytes(wav(stored, before=audiomoth_info("")))
    labels = read_labels(table(tmp_path / "20240903_202615T.txt", "2.5\t3\towl"), complete=True)
    assert [(clip[1], clip[3]) for clip in stated(labels)] == [(0, "-owl"), (60, "owl")]
