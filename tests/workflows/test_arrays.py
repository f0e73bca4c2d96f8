"""Arrays give the command's values."""

import math
import sys

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import woodnote
from woodnote.errors import WoodnoteError
from woodnote.simulation.deployment import SITES, soundscape

RATE = 44_100
NEEDS_A_FILE = {"file_id", "file", "site", "time", "utc_offset_s", "counted"}


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    """A stereo file with a dead left channel, and 12.3 s of dawn at a rate that must be resampled."""
    folder = tmp_path_factory.mktemp("arrays")
    dawn = np.resize(soundscape(SITES[0], 6), round(12.3 * RATE))
    path = folder / "card" / "20240516_060000.wav"
    path.parent.mkdir()
    soundfile.write(path, np.column_stack([0 * dawn, dawn]), RATE, "PCM_16")
    return path, woodnote.analyze(path, folder / "results", report=False)


def without_clock(table):
    return table.drop(NEEDS_A_FILE)


@pytest.mark.parametrize(
    "convert",
    [
        lambda pcm: pcm,
        lambda pcm: pcm.T,
        lambda pcm: pcm[:, 1] / 32_768,
        lambda pcm: pcm[:, 1].astype(np.int32) << 16,
        lambda pcm: pcm[:, 1].tolist(),
        lambda pcm: (pcm[:, 1].astype(int) + 32_768).astype(np.uint16),
    ],
)
def test_any_type_and_layout_gives_the_commands_tables(analysed, convert):
    path, results = analysed
    samples = convert(soundfile.read(path, dtype="int16")[0])
    assert_frame_equal(woodnote.classify(samples, RATE), without_clock(results.windows), check_exact=True)
    assert_frame_equal(woodnote.acoustic_indices(samples, float(RATE)), without_clock(results.indices))


def test_read_audio_gives_the_channel_that_is_analysed(analysed):
    path, _ = analysed
    truth = soundfile.read(path, dtype="float32")[0]
    samples, rate = woodnote.read_audio(str(path))
    assert rate == RATE and np.array_equal(samples, truth[:, 1])
    assert np.array_equal(woodnote.read_audio(path, start_s=1, end_s=3)[0], truth[RATE : 3 * RATE, 1])
    assert np.array_equal(woodnote.read_audio(path, start_s=10, channel=1)[0], truth[10 * RATE :, 0])
    with pytest.raises(WoodnoteError, match=r"gone\.wav"):
        woodnote.read_audio(path.with_name("gone.wav"))


@pytest.mark.parametrize("name", woodnote.indices.__all__)
def test_each_index_function_gives_its_column(analysed, name):
    path, results = analysed
    spectrogram, index = woodnote.spectrogram(*woodnote.read_audio(path)), getattr(woodnote.indices, name)
    assert index(spectrogram) == pytest.approx(results.indices[name].item(), rel=1e-5)
    assert index(spectrogram.power) == pytest.approx(index(spectrogram))
    assert math.isnan(index(woodnote.spectrogram(np.zeros(RATE), RATE)))
    assert all(word in index.__doc__ for word in (" = ", "Unit: ", "Source: "))


@settings(max_examples=8)
@given(st.floats(0.01, 16), st.sampled_from([8000, 22_050, 24_000, 96_000]))
def test_windows_cover_audio_of_any_length(seconds, rate):
    samples = np.random.default_rng(0).normal(0, 0.1, round(seconds * rate))
    windows = woodnote.classify(samples, rate)
    covered_s = (windows["end_s"] - windows["start_s"]).sum()
    assert -1e-9 <= len(samples) / rate - covered_s < 1 and "birds_score" in windows.columns


def test_audio_that_is_too_short_says_so(warned):
    assert woodnote.acoustic_indices(np.ones(100), 24_000).is_empty()
    assert "1 s is needed" in warned[0]


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (np.zeros(100), 0, "sample rate"),
        (np.zeros(100), 22_050.5, "whole number"),
        (np.zeros(100), "24000", "whole number"),
        (np.zeros((3, 3, 3)), 24_000, "shaped"),
        (np.zeros(100, complex), 24_000, "real numbers"),
        ("a.wav", 24_000, "real numbers"),
        ([], 24_000, "no samples"),
    ],
)
def test_what_is_not_audio_is_refused(samples, rate, cause):
    with pytest.raises(WoodnoteError, match=cause):
        woodnote.classify(samples, rate)


def test_a_model_drops_no_audio_and_prints_in_a_line():
    model, noise = woodnote.load_model(), np.random.default_rng(0).normal(0, 0.1, 120_001)
    assert model.predict(noise[:-1]).scores.shape == (1, len(model.labels))
    with pytest.raises(WoodnoteError, match=r"woodnote\.classify"):
        model.predict(noise[None])
    assert len(repr(model)) + len(repr(model.network)) < 600


def test_functions_take_what_others_return(analysed, tmp_path):
    path, results = analysed
    again = woodnote.analyze(path, tmp_path / "again", model=woodnote.load_model(results), report=False)
    assert_frame_equal(again.hourly, results.hourly)
    strict = woodnote.open_results(results, thresholds={"birds": 0})
    assert woodnote.open_results(strict, timezone="UTC+8").thresholds["birds"] == 0
    exported = woodnote.export(strict, "daily", tmp_path / "daily.parquet")
    assert exported.exists() and strict.daily["birds_share"].item() == 1


def test_pandas_needs_no_pyarrow_and_is_asked_for(analysed, monkeypatch):
    results = analysed[1]
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    frame = results.to_pandas()
    assert frame["birds_score"].tolist() == results.windows["birds_score"].to_list()
    assert frame["time"].dt.hour.tolist() == [6] * 3
    assert all(len(results.to_pandas(table)) == 1 for table in ("files", "sites", "indices", "hourly"))
    monkeypatch.setitem(sys.modules, "pandas", None)
    with pytest.raises(WoodnoteError, match="pip install pandas"):
        results.to_pandas()
