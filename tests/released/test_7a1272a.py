"""What users stored with the release 7a1272a opens whole, and its series go on. freeze.py made the files."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import duckdb
import polars as pl
import pytest
import soundfile
from polars.testing import assert_frame_equal

import woodnote
from tests.released.audio import write_recording, write_recordings
from woodnote.annotations.read import read_labels
from woodnote.annotations.store import Decision
from woodnote.columns import Column
from woodnote.indices.presets import PRESETS
from woodnote.results.audio_paths import as_analysed
from woodnote.results.labels_file import find_store

FROZEN = Path(__file__).with_name("7a1272a")


@pytest.fixture
def survey(tmp_path, monkeypatch):
    """The survey, moved from where it was made, with its audio."""
    monkeypatch.chdir(shutil.copytree(FROZEN, tmp_path / "survey"))
    write_recordings(Path("recordings"))


def expected(name, table):
    return pl.read_parquet(FROZEN / "expected" / f"{name}-{table}.parquet")


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*.parquet")}


@pytest.mark.parametrize("name", ["results", "adapted"])
def test_results_open_with_equal_tables(survey, name):
    before, results = contents(name), woodnote.open_results(name)
    tables = {table: getattr(results, table) for table in ("files", "sites", "windows", "indices")}
    for table, frame in (tables | {"embeddings": results.scan_embeddings().collect()}).items():
        assert_frame_equal(frame.select(expected(name, table).columns), expected(name, table))
    assert woodnote.report(name).stat().st_size > 100_000
    assert contents(name) == before


def test_the_labels_open_whole(survey):
    def rows(path):
        table = pl.read_csv(path).with_columns(pl.col("file").str.extract(r"recordings.(.*)"))
        return table.drop("group").sort("file", "start_s")

    woodnote.export("results", "labels", "labels.csv")
    assert_frame_equal(rows("labels.csv"), rows(FROZEN / "expected" / "labels.csv"))
    labels = read_labels("results-labels.sqlite")
    assert (len(labels.clips), set(labels.labels)) == (10, {"birds", "chainsaw"})


def test_the_labels_follow_recordings_that_were_converted_before_any_later_release_saw_them(survey):
    for wav in Path("recordings").rglob("2*.wav"):
        soundfile.write(wav.with_suffix(".flac"), *soundfile.read(wav, dtype="int16"))
        wav.unlink()
    for out in ("results", "new"):
        results = woodnote.analyze("recordings", out, index_seconds=10, report=False)
        decisions = find_store(results).decisions()
        assert results.files["counted"].sum() == expected("results", "files")["counted"].sum()
        assert decisions and {d.recording_id for d in decisions} <= set(results.files["recording_id"])
        assert len(read_labels("results-labels.sqlite").clips) == 10


def test_a_new_analysis_keeps_the_ids_that_ordered_a_random_sample(survey):
    released = woodnote.open_results("adapted")
    file, model = released.files.filter("counted").row(0, named=True), released.settings.model_fingerprint
    answer = Decision(file["recording_id"], 0, 5, "birds", "present", "one", model)
    find_store(released).add(as_analysed(released, file), [answer])
    again = woodnote.analyze("recordings", "again", model="adapted.woodnote", report=False)
    assert again.files["recording_id"].to_list() == released.files["recording_id"].to_list()


def test_an_adapted_model_gives_the_scores_that_it_gave(survey):
    model = woodnote.load_model("adapted.woodnote")
    assert model.fingerprint == woodnote.open_results("adapted").settings.model_fingerprint
    stored = expected("adapted", "windows").filter(file="oak/20240516_060000.wav")
    scored = woodnote.classify(*woodnote.read_audio("recordings/oak/20240516_060000.wav"), model=model)
    assert_frame_equal(scored, stored.select(scored.columns), abs_tol=1e-3)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("results", {"sites": "sites.csv", "index_seconds": 10}),
        ("adapted", {"model": "adapted.woodnote", "indices": "soundecology"}),
    ],
)
def test_the_same_command_continues_the_series(survey, name, options):
    write_recording(Path("recordings/oak/20240601_060000.wav"), 7)
    summaries = []
    results = woodnote.analyze("recordings", name, report=False, on_summary=summaries.append, **options)
    assert summaries[0].new == 1
    for table in ("windows", "indices"):
        old = expected(name, table).drop("file_id")
        kept = getattr(results, table).filter(pl.col("file") != "oak/20240601_060000.wav")
        assert_frame_equal(kept.select(old.columns), old)
    assert results.model_path.parent == results.path
    assert json.loads(Path(name, "woodnote.json").read_bytes())["format_version"] == 2


def test_an_index_that_a_later_release_adds_joins_old_results(survey, monkeypatch):
    preset = PRESETS["woodnote"]
    columns = (*preset.columns, Column("new", title="New"))
    monkeypatch.setitem(PRESETS, "woodnote", replace(preset, columns=columns))
    assert "new" not in woodnote.open_results("results").indices.columns
    monkeypatch.setattr("woodnote.results.writing.PART_FILES", 1)
    write_recording(Path("recordings/oak/20240601_060000.wav"), 7)
    results = woodnote.analyze("recordings", "results", index_seconds=10, report=False)
    assert results.indices["new"].null_count() == results.indices.height == 12
    assert duckdb.sql("select count(aci), count(new) from 'results/indices/*.parquet'").fetchall() == [
        (12, 0)
    ]
    monkeypatch.setitem(PRESETS, "woodnote", preset)
    assert woodnote.open_results("results").index_columns["new"].title == "New"
