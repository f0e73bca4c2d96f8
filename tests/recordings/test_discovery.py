import os
import pickle
import shutil
import sys
from datetime import datetime

import pytest

from tests.recordings.recorders import noise, read_all, wav
from woodnote.errors import RecordingError, WoodnoteError
from woodnote.recordings.discovery import find_recordings, locate
from woodnote.recordings.fingerprints import bytes_id

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs links, pipes or arbitrary names")


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(wav(noise(0.1)))


def names(*inputs):
    return [found.file for found in find_recordings(inputs)]


def test_finds_audio_whatever_its_case_or_name_and_leaves_the_rest(tmp_path):
    audio = ["A.WAV", "b [1.5+2.5] $.Flac", "bar/data", "c.wac", "神农架/鸟.opus"]
    make(
        tmp_path, *audio, "._A.WAV", ".Trashes/x.wav", "__MACOSX/x.wav", "CONFIG.TXT", "wav", "x_Summary.txt"
    )
    (tmp_path / "data").write_text("not a recording")
    assert names(tmp_path) == audio


def test_overlapping_inputs_give_each_file_once_in_any_order(tmp_path):
    make(tmp_path, "a/1.wav", "a/b/2.wav")
    inputs = [tmp_path / "a/b", tmp_path / "a/b/2.wav", tmp_path / "a", tmp_path / "a/b/.."]
    assert names(*inputs) == names(*reversed(inputs)) == ["1.wav", "b/2.wav"]


def test_equal_names_in_two_inputs_stay_apart(tmp_path):
    make(tmp_path, "a/1.wav", "b/1.wav")
    assert [found.root.name for found in find_recordings([tmp_path / "b", tmp_path / "a"])] == ["a", "b"]


def test_a_single_file_is_an_input_whatever_its_suffix(tmp_path):
    make(tmp_path, "x.bak", "y.wav")
    (found,) = find_recordings([tmp_path / "x.bak"])
    assert (found.path, found.size_bytes) == (tmp_path.resolve() / "x.bak", 3244)
    assert pickle.loads(pickle.dumps(found)) == found


def test_a_missing_input_is_named(tmp_path):
    with pytest.raises(WoodnoteError, match=r"no folder or file .*absent"):
        find_recordings([tmp_path / "absent"])


@linux_only
def test_links_are_followed_once_and_never_in_circles(tmp_path):
    make(tmp_path, "cards/real/1.wav", "elsewhere/2.wav", "outside.wav")
    for name, target in {
        "alias": "real",
        "real/loop": "..",
        "up": "..",
        "me": "me",
        "far": "../elsewhere",
    }.items():
        (tmp_path / "cards" / name).symlink_to(target)
    assert names(tmp_path / "cards") == ["far/2.wav", "real/1.wav"]


@linux_only
def test_broken_links_and_pipes_are_reported_and_never_waited_for(tmp_path):
    (tmp_path / "gone.wav").symlink_to("nowhere")
    os.mkfifo(tmp_path / "pipe.wav")
    for found, cause in zip(find_recordings([tmp_path]), ["No such file", "not an ordinary"], strict=True):
        assert bytes_id(found.path, None)
        with pytest.raises(RecordingError, match=cause):
            read_all(found.path)


def test_a_folder_that_cannot_be_listed_is_reported(tmp_path, monkeypatch):
    make(tmp_path, "1.wav", "locked/2.wav")
    scandir = os.scandir
    monkeypatch.setattr(
        os, "scandir", lambda path: scandir(path / "absent" if path.name == "locked" else path)
    )
    assert names(tmp_path) == ["1.wav", "locked"]
    with pytest.raises(RecordingError, match="cannot be listed"):
        read_all(tmp_path / "locked")


@linux_only
def test_names_that_are_not_unicode_can_be_stored_and_found_again(tmp_path):
    root = tmp_path / os.fsdecode(b"for\xeat")
    make(root, os.fsdecode(b"\xe9t\xe9.wav"))
    (found,) = find_recordings([root])
    stored = found.input_folder.encode().decode(), found.file.encode().decode()
    assert len(read_all(locate(*stored))[0]) == 1600


def test_an_id_survives_a_move_but_not_another_time_or_other_audio(tmp_path):
    dawn, dusk = datetime(2024, 5, 1, 5), datetime(2024, 5, 1, 20)
    (tmp_path / "a.wav").write_bytes(wav(noise(3)))
    (tmp_path / "other.wav").write_bytes(wav(noise(3, seed=1)))
    shutil.copy(tmp_path / "a.wav", tmp_path / "moved.wav")
    first = bytes_id(tmp_path / "a.wav", dawn)
    assert first == bytes_id(tmp_path / "moved.wav", dawn)
    assert first not in (bytes_id(tmp_path / "a.wav", dusk), bytes_id(tmp_path / "other.wav", dawn))
