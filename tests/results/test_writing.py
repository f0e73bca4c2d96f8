import errno
import json
import os
from dataclasses import replace
from itertools import count

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.results.factory import SETTINGS, make_results, make_settings, recording, write_results
from tests.runs.recordings import assert_same_results, assert_sound, plain_tables
from woodnote.analysis.rows import file_id
from woodnote.errors import WoodnoteError
from woodnote.results import commit, writing
from woodnote.results.folder import open_writer
from woodnote.results.layout import TABLES
from woodnote.results.reading import open_results


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(writing, "PART_FILES", 2)


def files(*names, duration_s=10):
    return [recording(name, duration_s=duration_s) for name in names]


def test_many_saves_fill_few_parts(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "PART_WINDOWS", 20)
    with open_writer(tmp_path, SETTINGS) as writer:
        for rows in files(*map(str, range(25))):
            writer.add(rows)
            writer.save()
    assert [len(list((tmp_path / table).iterdir())) for table in TABLES] == [3, 3, 3]
    assert plain_tables(tmp_path)["windows"].height == 50


@settings(max_examples=15)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["add", "add", "remove", "move", "save"]),
            st.sampled_from("abcde"),
            st.integers(1, 12),
        ),
        min_size=4,
        max_size=12,
    )
)
def test_any_history_gives_the_tables_of_its_final_state(tmp_path_factory, steps):
    folder, expected = tmp_path_factory.mktemp("history"), {"z": recording("z")}
    with pytest.MonkeyPatch.context() as patch, open_writer(folder, SETTINGS) as writer:
        patch.setattr(writing, "PART_FILES", 2)
        writer.add(expected["z"])
        for step, (action, name, duration_s) in enumerate(steps):
            if action == "add":
                expected[name] = recording(name, duration_s=duration_s)
                writer.add(expected[name])
            elif action == "save":
                writer.save()
            elif rows := expected.pop(name, None):
                if action == "remove":
                    writer.remove([rows.file.file_id])
                else:
                    row = replace(rows.file, file=f"moved {step}", file_id=file_id("/cards", f"moved {step}"))
                    writer.move({rows.file.file_id: row})
                    expected[row.file] = replace(rows, file=row)
    assert_same_results(folder, write_results(tmp_path_factory.mktemp("final"), expected.values()))


def test_a_disk_that_fills_at_any_write_changes_nothing(tmp_path, small_parts, monkeypatch):
    before = write_results(tmp_path / "before", files("a", "b", "c"))
    folder = write_results(tmp_path / "results", files("a", "b", "c"))
    for room in count():
        writes = count()

        def fsync(_descriptor, room=room, writes=writes):
            if next(writes) >= room:
                raise OSError(errno.ENOSPC, "No space left on device")

        monkeypatch.setattr(os, "fsync", fsync)
        try:
            write_results(folder, files("a", duration_s=20))
            break
        except WoodnoteError as error:
            assert "No space left" in str(error)
        assert_same_results(folder, before)
        assert not (folder / ".staging").exists()
    assert room > 6
    assert open_results(folder).files["duration_s"].to_list() == [20, 10, 10]


@pytest.mark.parametrize("renames", range(6))
def test_a_kill_between_renames_doubles_nothing_and_is_completed(tmp_path, small_parts, monkeypatch, renames):
    folder = write_results(tmp_path / "results", files("a", "b", "c"))
    done, real = count(), commit.replace

    def rename_until_killed(staged, target):
        if next(done) >= renames:
            raise SystemExit
        real(staged, target)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(commit, "replace", rename_until_killed)
        write_results(folder, files("a", duration_s=20))
    for frame in plain_tables(folder).values():
        assert not frame.select("file_id", pl.col("^start_s$")).is_duplicated().any()
    assert open_results(folder).windows["file"].to_list() == list("aaaabbcc")
    assert_sound(folder)


def test_results_that_are_open_keep_their_files_while_a_run_adds_more(tmp_path):
    results = make_results(tmp_path, files("a"))
    write_results(tmp_path, files("b"))
    assert results.windows["file"].to_list() == ["a", "a"]


@pytest.mark.parametrize("other", ["thesis.docx", ".git", "windows"])
def test_a_folder_of_other_content_is_left_alone(tmp_path, other):
    (tmp_path / other).write_text("mine", encoding="utf-8")
    with pytest.raises(WoodnoteError, match=f"other files, such as {other}"):
        write_results(tmp_path, files("a"))
    with pytest.raises(WoodnoteError, match="is a file"):
        write_results(tmp_path / other, files("a"))
    assert [(path.name, path.read_text("utf-8")) for path in tmp_path.iterdir()] == [(other, "mine")]


def test_a_folder_that_was_only_looked_at_counts_as_empty(tmp_path):
    (tmp_path / ".DS_Store").touch()
    assert make_results(tmp_path, files("a")).files.height == 1


def test_a_newer_format_is_refused(tmp_path):
    manifest = write_results(tmp_path, files("a")) / "woodnote.json"
    manifest.write_text(
        json.dumps(json.loads(manifest.read_bytes()) | {"format_version": 3}), encoding="utf-8"
    )
    for use in (open_results, lambda folder: write_results(folder, files("b"))):
        with pytest.raises(WoodnoteError, match=r"format version 3.*Upgrade"):
            use(tmp_path)


@pytest.mark.parametrize("table", TABLES)
def test_a_damaged_part_is_named_and_the_advice_works(tmp_path, small_parts, table):
    write_results(tmp_path, files("a", "b", "c"))
    (tmp_path / table / "part-00001.parquet").write_bytes(b"PAR1 cut")
    with pytest.raises(WoodnoteError, match=rf"{table}.part-00001.*delete .*files.part-00001"):
        open_results(tmp_path)
    (tmp_path / "files" / "part-00001.parquet").unlink()
    assert make_results(tmp_path, files("a", "b")).windows["file"].to_list() == list("aabbcc")
    assert_sound(tmp_path)


@pytest.mark.parametrize("label", ["site", "birds_score", "^.*$"])
def test_a_label_cannot_take_a_columns_name(tmp_path, label):
    with pytest.raises(WoodnoteError, match="Rename it"):
        write_results(tmp_path, [], make_settings(["birds", label]))


def test_a_folder_that_polars_cannot_name_is_refused_before_any_work(tmp_path):
    with (
        pytest.raises(WoodnoteError, match="plain name"),
        open_writer(tmp_path / "caf\udce9", SETTINGS),
    ):
        pass
    assert list(tmp_path.iterdir()) == []
