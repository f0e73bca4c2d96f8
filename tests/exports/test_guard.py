"""An export replaces only what Woodnote wrote and nobody has changed since."""

import shutil

import polars as pl
import pytest

import woodnote
from tests.results.factory import make_results
from tests.reviewing.forest import with_audio
from woodnote.annotations.store import Decision, Recording, Store
from woodnote.errors import WoodnoteError
from woodnote.exports.guard import RECORD
from woodnote.exports.labels import write_reviewed
from woodnote.exports.request import Request
from woodnote.results.selection import Selection

# Each export, where it goes, and a file that it writes.
EXPORTS = [
    ("daily", "out.csv", "out.csv"),
    ("windows", "out.parquet", "out.parquet"),
    ("raven", "all.txt", "all.txt"),
    ("raven", "out", "out/oak/a.woodnote.selections.txt"),
    ("audacity", "out", "out/oak/a.woodnote.labels.txt"),
    ("clips", "out", "out/clips.csv"),
]


@pytest.fixture
def results(tmp_path):
    scores = {"birds": [0.6, 0.1, 0.9], "rain": [0.1, 0.9, 0.1]}
    return make_results(
        tmp_path / "results", [with_audio(tmp_path / "cards", "oak/a.wav", duration_s=15, scores=scores)]
    )


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(("table", "to", "file"), EXPORTS)
@pytest.mark.parametrize("recorded", [True, False])
def test_an_export_is_refreshed_until_someone_changes_it(results, tmp_path, table, to, file, recorded):
    first = woodnote.export(results, table, tmp_path / to) and (tmp_path / file).read_bytes()
    if not recorded:
        (results.path / RECORD).unlink()
    woodnote.export(results.path, table, tmp_path / to, thresholds={"birds": 0.8})
    second = (tmp_path / file).read_bytes()
    assert second != first
    (tmp_path / file).write_bytes(second + second.splitlines(keepends=True)[-1])
    before = contents(tmp_path)
    with pytest.raises(WoodnoteError, match="was changed after it was exported"):
        woodnote.export(results, table, tmp_path / to)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(("table", "to", "file"), EXPORTS)
def test_someones_own_file_is_never_replaced(results, tmp_path, table, to, file):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text("site,time\noak,dawn\n")
    before = contents(tmp_path)
    with pytest.raises(WoodnoteError, match="will not replace"):
        woodnote.export(results, table, tmp_path / to)
    assert contents(tmp_path) == before


def test_an_unrecorded_export_with_an_added_column_is_its_owners(results, tmp_path):
    path = woodnote.export(results, "windows", tmp_path / "w.csv")
    (results.path / RECORD).unlink()
    pl.read_csv(path).with_columns(heard=pl.lit("yes")).write_csv(path)
    with pytest.raises(WoodnoteError, match="will not replace"):
        woodnote.export(results, "windows", path)


@pytest.mark.parametrize("table", ["files", "indices", "hourly"])
def test_an_unrecorded_table_is_known_by_its_columns(results, tmp_path, table):
    path = woodnote.export(results, table, tmp_path / "t.csv")
    (results.path / RECORD).unlink()
    woodnote.export(results.path, table, path, clock_offset="+9")
    assert "+09:00" in path.read_text()


def test_two_analyses_may_take_turns_at_one_file(results, tmp_path):
    other = shutil.copytree(results.path, tmp_path / "other")
    for folder, threshold, share in [
        (results.path, 0.5, 2 / 3),
        (other, 0.8, 1 / 3),
        (results.path, 0.95, 0),
    ]:
        path = woodnote.export(folder, "daily", tmp_path / "d.csv", thresholds={"birds": threshold})
        assert pl.read_csv(path)["birds_share"].item() == pytest.approx(share)


def test_an_unrecorded_table_of_labels_is_an_export_only_if_review_said_all_of_it(results, tmp_path):
    store, path = Store(tmp_path / "results-labels.sqlite"), tmp_path / "labels.csv"
    identity = results.files["recording_id"].item()

    def answer_and_export(state):
        recording = Recording(identity, tmp_path / "cards/oak/a.wav", None)
        store.add(recording, [Decision(identity, 0, 5, "birds", state, "tester")])
        write_reviewed(Request(results, path, (), Selection(), None), store, None)
        (results.path / RECORD).unlink()

    answer_and_export("present")
    answer_and_export("absent")
    assert ',"",birds,' in path.read_text()
    path.write_text(path.read_text().replace('""', "owl"))
    with pytest.raises(WoodnoteError, match="will not replace"):
        answer_and_export("present")


@pytest.mark.parametrize("recorded", [True, False])
def test_a_clips_folder_matches_its_list_and_keeps_what_people_put_there(results, tmp_path, warned, recorded):
    to = woodnote.export(results, "clips", tmp_path / "clips")
    if not recorded:
        (results.path / RECORD).unlink()
    (to / "owl").mkdir()
    sorted_by_ear = next(to.glob("birds/0.600*")).rename(to / "owl" / "0.600_a_0.0s_abcdef.wav")
    woodnote.export(results, "clips", to, label="birds", limit=1)
    [clip] = pl.read_csv(to / "clips.csv")["clip"]
    assert set(to.glob("*/*")) == {to / clip, sorted_by_ear}
    assert not (to / "rain").exists()
    assert "1 WAV file not in the list" in warned[-1]
