"""A user's own index, a label's group and a folder's model, from analysis to exports."""

import json
from dataclasses import replace

import duckdb
import numpy as np
import polars as pl
import pytest
import soundfile
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import woodnote
from tests.results.factory import SETTINGS, make_results, recording
from woodnote.analysis.rows import RecordingRows
from woodnote.cli.main import app
from woodnote.columns import ROW_KEYS, Column, Table
from woodnote.errors import WoodnoteError
from woodnote.model.file import save_model
from woodnote.results.folder import open_writer

TONES_HZ = {"oak/20240516_060000.wav": 1500, "ridge/20240516_060000.wav": 3000}


@woodnote.index(unit="Hz", title="Peak <b>")
def peak_hz(spectrogram):
    """The frequency with the most power."""
    return spectrogram.frequencies_hz[spectrogram.power.sum(axis=0).argmax()]


def write_tone(path, hz):
    time_s = np.arange(12 * 24_000) / 24_000
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(hz).normal(0, 0.001, len(time_s))
    soundfile.write(path, 0.3 * np.sin(2 * np.pi * hz * time_s) * (time_s % 1 < 0.5) + noise, 24_000)


@pytest.fixture
def analyze(tmp_path):
    for name, hz in TONES_HZ.items():
        write_tone(tmp_path / "cards" / name, hz)
    return lambda **options: woodnote.analyze(
        tmp_path / "cards", tmp_path / "results", **{"report": False} | options
    )


def test_an_own_index_reaches_exports_and_the_report(analyze, tmp_path, monkeypatch):
    monkeypatch.setattr("woodnote.runs.runners.WORKER_START_S", 1)
    results = analyze(analyzers=[peak_hz], workers=2, report=True)
    for table in ("indices", "hourly", "daily"):
        exported = pl.read_csv(woodnote.export(results.path, table, tmp_path / f"{table}.csv"))
        assert exported["peak_hz"].to_list() == [1500, 3000]
    page = (results.path / "report.html").read_text(encoding="utf-8")
    assert "Peak &lt;b&gt; (Hz)" in page and "Peak <b>" not in page
    described = results.columns.filter(column="peak_hz").select("table", "unit", "meaning").row(0)
    assert described == ("indices", "Hz", "The frequency with the most power.")
    query = f"select max(peak_hz) from '{results.path}/indices-peak_hz/*.parquet'"
    assert duckdb.sql(query).fetchall() == [(3000,)]


def test_it_joins_earlier_results_and_outlasts_runs_without_it(analyze, tmp_path):
    before = analyze().windows
    assert analyze(analyzers=peak_hz).indices["peak_hz"].to_list() == [1500, 3000]
    assert_frame_equal(analyze().windows, before)
    write_tone(tmp_path / "cards" / "ridge" / "20240517_060000.wav", 6000)
    (tmp_path / "cards" / "oak").rename(tmp_path / "cards" / "elm")
    assert analyze().indices["peak_hz"].to_list() == [1500, 3000, None]
    assert analyze(analyzers=peak_hz).indices["peak_hz"].to_list() == [1500, 3000, 6000]


def test_the_command_takes_a_file_of_indices(analyze, tmp_path):
    script = tmp_path / "mine.py"
    script.write_text("import woodnote\n@woodnote.index()\ndef frames(s):\n    return len(s.power)\n")
    command = ["analyze", tmp_path / "cards", "--out", tmp_path / "r", "--no-report", "--analyzers", script]
    assert CliRunner().invoke(app, list(map(str, command)), catch_exceptions=False).exit_code == 0
    assert woodnote.open_results(tmp_path / "r").indices["frames"].to_list() == [558, 558]


def test_a_changed_definition_is_never_mixed_in(analyze):
    def scaled(factor):
        @woodnote.index()
        def power(spectrogram):
            return factor * spectrogram.power.sum()

        return power

    first = analyze(analyzers=scaled(1)).indices
    with pytest.raises(WoodnoteError, match="it has changed"):
        analyze(analyzers=scaled(2))
    assert_frame_equal(analyze(analyzers=scaled(1)).indices, first)


def test_a_failing_index_costs_only_its_own_value(analyze):
    @woodnote.index()
    def brittle(spectrogram):
        return 1 // (len(spectrogram.clumps) - 3)

    @woodnote.index()
    def broken(spectrogram):
        return spectrogram.power

    with pytest.raises(WoodnoteError, match="broken fails on 5 s of noise"):
        analyze(analyzers=[broken])
    row = analyze(analyzers=[brittle]).indices.row(0, named=True)
    assert row["brittle"] is None and row["aci"] > 0 and "brittle: ZeroDivisionError" in row["problem"]


@pytest.mark.parametrize("name", ["aci", "ACI", "birds", "site", "problem", "rain_share", "biophony"])
def test_an_index_cannot_take_another_columns_name(analyze, name):
    def function(spectrogram):
        return 1

    function.__name__ = name
    with pytest.raises(WoodnoteError, match="cannot be called"):
        analyze(analyzers=[woodnote.index()(function)])


def test_a_folder_continues_with_its_own_model(analyze, tmp_path):
    bundled = woodnote.load_model()
    save_model(replace(bundled, thresholds=bundled.thresholds | {"rain": 0.123}), tmp_path / "m.woodnote")
    analyze(model=tmp_path / "m.woodnote")
    (tmp_path / "m.woodnote").unlink()
    write_tone(tmp_path / "cards" / "oak" / "20240517_060000.wav", 6000)
    results = analyze()
    assert results.files.height == 3 and results.load_model().thresholds["rain"] == 0.123
    with pytest.raises(WoodnoteError, match="other settings: the model"):
        analyze(model="bundled")


@pytest.mark.parametrize(
    ("label", "groups", "group"),
    [("chainsaw", None, "anthrophony"), ("axe", {"Axe": "Anthrophony"}, "anthrophony"), ("axe", None, None)],
)
def test_adapt_puts_a_label_in_its_group(analyze, tmp_path, label, groups, group):
    lines = [
        "file,present,absent",
        *(f"cards/{n},{p}" for n, p in zip(TONES_HZ, (f"{label},", f",{label}"), strict=True)),
    ]
    (tmp_path / "labels.csv").write_text("\n".join(lines))
    adapted = woodnote.adapt(tmp_path / "labels.csv", tmp_path / "m.woodnote", groups=groups)
    model = woodnote.load_model(adapted)
    assert model.groups.get(label) == group
    only = dict.fromkeys(model.labels, 1) | {label: 0}
    windows = woodnote.open_results(analyze(model=adapted), thresholds=only).windows
    is_human = group == "anthrophony"
    assert windows.select("anthrophony", "biophony", "scene").row(0) == (
        is_human,
        0,
        ("other", "human")[is_human],
    )


def test_further_labels_join_stored_windows(tmp_path):
    rows = recording(duration_s=10)
    make_results(tmp_path, [rows])
    score = Column("axe_score", "float32", label="axe", threshold=0.5, group="anthrophony")
    with open_writer(
        tmp_path, SETTINGS, further=[Table("axe", "a test", (*ROW_KEYS, score), "windows")]
    ) as writer:
        scores = {
            "start_s": np.array([0.0, 5]),
            "end_s": np.array([5.0, 10]),
            "axe_score": np.array([0.1, 0.9]),
        }
        writer.extend([RecordingRows(rows.file, {"axe": scores})])
    results = woodnote.open_results(tmp_path)
    assert results.windows.select("axe", "anthrophony").rows() == [(0, 0), (1, 1)]
    assert results.hourly["axe_share"].item() == results.indices["anthrophony_share"].item() == 0.5


@pytest.mark.parametrize(
    "tables", [None, [], [{"name": "../up", "made_by": "", "columns": []}], [{"name": 1}]]
)
def test_a_damaged_manifest_is_named(tmp_path, tables):
    manifest = make_results(tmp_path, [recording()]).path / "woodnote.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_bytes()) | {"tables": tables}))
    with pytest.raises(WoodnoteError, match=r"woodnote\.json: its list of tables is damaged"):
        woodnote.open_results(tmp_path)
