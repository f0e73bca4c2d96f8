import csv
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import woodnote
from tests.recordings.recorders import guano, wav
from tests.results.factory import make_results, make_settings, recording
from tests.reviewing.forest import noise, with_audio
from woodnote.annotations.read import read_labels
from woodnote.errors import WoodnoteError
from woodnote.recordings.fingerprints import bytes_id

BIRDS = [0.9, 0.6, 0.1, 0.7] + [0] * 8


def raven(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def column(rows, name, kind=float):
    return [kind(row[name]) for row in rows]


@pytest.fixture
def results(tmp_path):
    cards = tmp_path / "cards"
    rows = [
        with_audio(cards, "oak/a.wav", scores={"birds": BIRDS, "rain": [0, 0.8] + [0] * 10}),
        with_audio(cards, "oak/b.wav", hour=1, samples=noise(7.000125)),
        with_audio(cards, "oak/c.wav", hour=2, duration_s=12.5, scores={"birds": [0, 0.8, 0.9]}),
    ]
    return make_results(tmp_path / "results", rows)


def test_raven_gets_a_table_for_each_recording_with_adjacent_windows_merged(results, tmp_path):
    to = woodnote.export(results.path, "raven", tmp_path / "raven")
    rows = raven(to / "oak" / "a.woodnote.selections.txt")
    assert column(rows, "Selection", int) == [1, 2, 3]
    assert column(rows, "Annotation", str) == ["birds", "rain", "birds"]
    assert column(rows, "Begin Time (s)") == column(rows, "File Offset (s)") == [0, 5, 15]
    assert column(rows, "End Time (s)") == [10, 10, 20]
    assert column(rows, "Score") == [0.9, 0.8, 0.7]
    assert column(rows, "High Freq (Hz)") == [4000] * 3
    assert raven(to / "oak" / "b.woodnote.selections.txt") == []


def test_one_raven_table_counts_the_exact_length_of_files_without_detections(results, tmp_path):
    rows = raven(woodnote.export(results.path, "raven", tmp_path / "all.txt", label="Bird"))
    assert column(rows, "Selection", int) == [1, 2, 3]
    assert column(rows, "Begin Time (s)") == [0, 15, 72.000125]
    assert column(rows, "End Time (s)")[-1] == 79.500125
    assert column(rows, "File Offset (s)") == [0, 15, 5]
    assert rows[-1]["Begin Path"] == str(tmp_path / "cards" / "oak" / "c.wav")


def test_one_raven_table_leaves_out_missing_audio_and_says_so(results, tmp_path, warned):
    (tmp_path / "cards" / "oak" / "a.wav").unlink()
    rows = raven(woodnote.export(results.path, "raven", tmp_path / "all.txt"))
    assert (column(rows, "Selection", int), column(rows, "Begin Time (s)")) == ([1], [12.000125])
    assert "a.wav is not there" in warned[0]


def test_audacity_labels_are_tab_separated(results, tmp_path):
    to = woodnote.export(results.path, "audacity", tmp_path / "labels", min_score=0.75)
    text = (to / "oak" / "a.woodnote.labels.txt").read_text(encoding="utf-8")
    assert text == "0.000000\t5.000000\tbirds\n5.000000\t10.000000\train\n"
    with pytest.raises(WoodnoteError, match="one recording"):
        woodnote.export(results.path, "audacity", tmp_path / "all.txt")


@pytest.mark.parametrize("table", ["raven", "audacity"])
def test_exports_beside_the_audio_are_read_back_as_labels(results, tmp_path, table):
    clips = read_labels(woodnote.export(results.path, table, tmp_path / "cards", label="birds")).clips
    starts = [(clip.path.name, clip.start_s) for clip in clips if clip.present == {"birds"}]
    assert starts[:4] == [("a.wav", 0), ("a.wav", 5), ("a.wav", 15), ("c.wav", 5)]


def test_equal_names_get_their_own_tables_and_formulas_stay_text(tmp_path):
    settings = make_settings(labels=["=1+1"])
    places = [("/one/cards", "a.wav"), ("/two/cards", "a.wav"), ("/two/cards", "A.flac")]
    rows = [
        recording(file, input_folder=folder, start=None, scores={"=1+1": 1}, settings=settings)
        for folder, file in places
    ]
    to = woodnote.export(make_results(tmp_path / "results", rows, settings).path, "raven", tmp_path / "raven")
    tables = list(to.rglob("*.txt"))
    assert len({str(path).casefold() for path in tables}) == 3
    assert raven(tables[0])[0]["Annotation"] == "'=1+1"


def test_events_cover_exactly_the_detected_windows_and_stop_at_gaps(tmp_path):
    rng = np.random.default_rng(0)
    starts_s = np.cumsum(rng.choice([5, 5, 5, 12.25], 240))
    scores = rng.random(240).astype(np.float32)
    spans = {"start_s": starts_s, "end_s": starts_s + 5}
    rows = recording(duration_s=1200, scores={"birds": scores}, windows=spans)
    results = make_results(
        tmp_path / "results", [replace(rows, file=replace(rows.file, duration_s=3000, recorded_s=3000))]
    )

    @settings(max_examples=5)
    @given(st.integers(0, 100))
    def check(percent):
        to = woodnote.export(results, "raven", tmp_path / "raven", label="birds", min_score=percent / 100)
        rows = raven(next(to.rglob("*.txt")))
        begins_s, ends_s = column(rows, "Begin Time (s)"), column(rows, "End Time (s)")
        covered = [s for span in zip(begins_s, ends_s, strict=True) for s in np.arange(*span, 5)]
        assert covered == list(starts_s[scores >= np.float32(percent / 100)])
        assert not set(begins_s) & set(ends_s)

    check()


def test_times_in_a_triggered_file_are_those_that_raven_shows(tmp_path):
    """Five seconds of sound, 32 s removed by the recorder, and five more."""
    rate_hz, before = 8000, 157 * 256 - 22  # The marker is aligned to the file, whose header is 44 bytes.
    sound = np.random.default_rng(0).integers(-3000, 3000, before + 5 * rate_hz)
    sound //= 1 + 9 * (np.arange(len(sound)) // rate_hz % 2)  # Steady noise would be a dead microphone.
    marker = [1 if 1000 >> bit & 1 else -1 for bit in range(32)] + [0] * 224
    (tmp_path / "cards").mkdir()
    samples = np.concatenate([sound[:before], marker, sound[before:]]).astype(np.int16)
    soundfile.write(tmp_path / "cards" / "20240501_050000T.WAV", samples, rate_hz)
    results = woodnote.analyze(tmp_path / "cards", tmp_path / "results", workers=1, report=False)
    assert results.windows["start_s"][-1] == pytest.approx(before / rate_hz + 32, abs=1e-3)
    rows = raven(woodnote.export(results.path, "raven", tmp_path / "all.txt", label="birds", min_score=0))
    assert column(rows, "Begin Time (s)") == pytest.approx([0, (before + 256) / rate_hz], abs=1e-3)
    assert column(rows, "End Time (s)")[-1] == pytest.approx(len(samples) / rate_hz, abs=1e-3)


@pytest.mark.parametrize("table", ["raven", "audacity"])
def test_a_time_expanded_file_has_the_times_that_other_programs_show(tmp_path, table):
    """Ten seconds at 80 kHz, stored as 100 s at 8 kHz."""
    rows = with_audio(tmp_path / "cards", "a.wav", duration_s=10, scores={"birds": [0, 0.9]})
    (path := tmp_path / "cards" / "a.wav").write_bytes(
        wav(np.ones(800_000, np.int16), rate_hz=8000, before=guano("TE: 10"))
    )
    file = replace(
        rows.file,
        sample_rate=80_000,
        size_bytes=path.stat().st_size,
        recording_id=bytes_id(path, rows.file.start_clock),
    )
    to = woodnote.export(make_results(tmp_path / "results", [replace(rows, file=file)]), table, path.parent)
    band = "\t0\t1200" * (table == "raven")
    assert f"50.000000\t100.000000{band}\t" in next(to.glob("*.txt")).read_text()
    assert [(clip.start_s, clip.end_s) for clip in read_labels(to).clips] == [(5, 10)]
