import csv
import struct
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr

from tests.signals import calls, noise, tone, woodland
from woodnote.analysis.analyzers import Analyzers
from woodnote.analysis.recording import analyze_recording
from woodnote.analysis.settings import Settings
from woodnote.model.file import load_model
from woodnote.recordings.discovery import find_recordings
from woodnote.results.frames import stored_frames
from woodnote.results.manifest import Manifest

INDICES = ["ndsi_max", "ndsi_sum", "aci", "adi", "aei", "bi", "ht", "hf", "h", "level_dbfs"]
STEP_16_BIT = 2**-15


@pytest.fixture(scope="module")
def model():
    return load_model(None)


@pytest.fixture
def analyze_file(model):
    def analyze_file(path, on_progress=None, **options):
        settings = Settings.for_model(model, **options)
        [found] = find_recordings([path])
        rows = analyze_recording(found, settings, Analyzers.of(model, settings).by_table, on_progress)
        frames = stored_frames([rows], Manifest.of(settings).tables.values())
        return frames["files"].row(0, named=True), frames["windows"], frames["indices"]

    return analyze_file


@pytest.fixture
def analyze(tmp_path, analyze_file):
    def analyze(samples, rate=24_000, *, name="20240501_060000.wav", subtype="FLOAT", **options):
        soundfile.write(tmp_path / name, samples, rate, subtype)
        return analyze_file(tmp_path / name, **options)

    return analyze


def spans(frame):
    return frame.select("start_s", "end_s").rows()


@pytest.mark.parametrize("rate", [24_000, 44_100])
@pytest.mark.parametrize(
    ("seconds", "expected"),
    [
        (1, [(0, 1)]),
        (5, [(0, 5)]),
        (5.01, [(0, 5)]),
        (6, [(0, 5), (5, 6)]),
        (12.5, [(0, 5), (5, 10), (10, 12.5)]),
    ],
)
def test_windows_and_intervals_report_their_true_ends(analyze, rate, seconds, expected):
    file, windows, indices = analyze(woodland(seconds, rate=rate), rate)
    assert (file["status"], file["problem"], file["duration_s"]) == ("ok", None, seconds)
    assert spans(windows) == expected
    assert spans(indices) == [(0, seconds)]
    assert windows["birds_score"].is_between(0, 1).sum() == len(expected)
    assert indices.select(INDICES).null_count().sum_horizontal().item() == 0


@pytest.mark.parametrize("seconds", [0, 0.01, 0.9])
def test_under_a_second_is_skipped_with_its_time_kept(analyze, seconds):
    file, windows, indices = analyze(noise(seconds))
    assert (file["status"], file["start_clock"].hour, len(windows), len(indices)) == ("skipped", 6, 0, 0)
    assert "audio" in file["problem"]


def test_a_window_of_a_long_file_scores_as_the_same_clip(analyze, model):
    samples = np.concatenate([noise(85) + tone(300, 85), woodland(7)])
    _, windows, _ = analyze(samples)
    scores = windows.select(f"{label}_score" for label in model.labels).to_numpy()
    clips = [samples[start_s * 24_000 :][:120_000] for start_s in (0, 85, 90)]
    np.testing.assert_allclose(scores[[0, 17, 18]], model.predict_clips(clips).scores, atol=1e-5)


def test_a_cut_file_is_partial(tmp_path, analyze_file):
    path = tmp_path / "cut.wav"
    soundfile.write(path, woodland(10), 24_000, "PCM_16")
    path.write_bytes(path.read_bytes()[: 44 + 2 * 7 * 24_000])
    file, windows, _ = analyze_file(path)
    assert (file["status"], spans(windows)) == ("partial", [(0, 5), (5, 7)])


def test_progress_adds_up_to_the_duration(analyze):
    steps = []
    analyze(noise(12), on_progress=steps.append)
    assert steps == [5, 5, 2]


def test_default_indices_agree_across_rates_and_lengths(analyze):
    samples = woodland(20, rate=48_000)
    [reference] = analyze(samples, 48_000)[2].select(INDICES).to_dicts()
    assert reference["level_dbfs"] == pytest.approx(10 * np.log10(np.mean(woodland(20) ** 2)), abs=0.1)
    for rate in (16_000, 22_050, 24_000, 44_100):
        [values] = analyze(soxr.resample(samples, 48_000, rate), rate)[2].select(INDICES).to_dicts()
        assert values == pytest.approx(reference, rel=0.02, abs=0.005), rate
    for seconds in (2, 7, 13):
        for values in analyze(samples, 48_000, index_seconds=seconds)[2].select(INDICES).to_dicts():
            assert values == pytest.approx(reference, rel=0.15, abs=0.03), seconds


@pytest.mark.parametrize("preset", ["woodnote", "soundecology"])
def test_intervals_off_the_window_grid_hear_only_their_own_sound(analyze, preset):
    samples = np.concatenate([tone(1500, 3.5, amplitude=0.9), tone(4000, 3.5, amplitude=0.01), tone(1500, 2)])
    _, _, indices = analyze(samples, index_seconds=3.5, indices=preset)
    assert spans(indices) == [(0, 3.5), (3.5, 7), (7, 9)]
    assert indices["ndsi_max"].to_list() == pytest.approx([-1, 1, -1], abs=0.01)
    assert indices["level_dbfs"].to_list() == pytest.approx([-3.93, -43.01, -23.01], abs=0.02)


@pytest.mark.parametrize("preset", ["woodnote", "soundecology"])
def test_intervals_on_the_clock_leave_all_windows_classified(analyze, preset):
    samples = tone(1500, 30) * np.float32(0.01)
    samples[8 * 24_000 : 14 * 24_000] = tone(4000, 6)
    _, windows, indices = analyze(
        samples, name="20240501_060012.wav", index_seconds=6, index_every=20, indices=preset
    )
    assert spans(indices) == [(8, 14), (28, 30)]
    assert indices["ndsi_sum"].to_list() == pytest.approx([1, -1], abs=0.01)
    assert windows["birds_score"].count() == 6


@pytest.mark.parametrize("preset", ["woodnote", "soundecology"])
def test_denoising_uncovers_calls_and_reaches_only_the_indices(analyze, preset):
    samples = tone(1500, 10) + calls(4500, 10) + noise(10)
    _, windows, plain = analyze(samples, indices=preset)
    _, denoised_windows, denoised = analyze(samples, indices=preset, denoise=True)
    assert (plain["ndsi_max"].item(), denoised["ndsi_max"].item()) == pytest.approx((-0.86, 0.97), abs=0.02)
    assert denoised_windows.equals(windows)
    assert denoised["level_dbfs"].item() == plain["level_dbfs"].item()


@pytest.mark.parametrize("preset", ["woodnote", "soundecology"])
@pytest.mark.parametrize("rate", [8000, 24_000, 48_000])
@pytest.mark.parametrize(
    ("steps", "offset", "flag"),
    [
        (0, 0, "digital silence"),
        (0, 950, "digital silence"),
        (1, 0, "dead microphone"),
        (2, 950, "dead microphone"),
    ],
)
def test_no_signal_never_reads_as_a_quiet_forest(analyze, preset, rate, steps, offset, flag):
    samples = np.random.default_rng(0).integers(offset - steps, offset + steps + 1, 7 * rate, np.int16)
    file, windows, indices = analyze(samples, rate, subtype="PCM_16", indices=preset)
    assert flag in file["flags"].split(";")
    assert windows.select("flag", "birds_score", "novelty").rows() == [(flag, None, None)] * 2
    assert indices.select(*INDICES, "problem").rows() == [(*[None] * len(INDICES), flag)]


def test_a_silent_stretch_is_left_out_of_its_interval(analyze):
    file, windows, indices = analyze(
        np.concatenate([woodland(7, rate=48_000), np.zeros(8 * 48_000), woodland(5, rate=48_000)]), 48_000
    )
    assert windows["flag"].to_list() == [None, "dropout", "digital silence", None]
    assert windows["birds_score"].is_null().to_list() == [False, False, True, False]
    assert indices["problem"].item() == "leaves out 5 s of digital silence"
    assert "5 s of digital silence" in file["problem"]


@pytest.mark.parametrize(
    "samples",
    [
        woodland(5) * 1e-4,
        noise(5, rms=STEP_16_BIT) + calls(4000, 5, amplitude=4 * STEP_16_BIT),
    ],
    ids=["very low gain", "calls at the last bits"],
)
def test_faint_sound_is_classified(analyze, samples):
    file, windows, _ = analyze(samples)
    assert file["flags"] is None
    assert windows["birds_score"].count() == 1


def test_hiss_over_a_low_sound_is_flagged_and_still_classified(analyze):
    samples = noise(5, rms=10 * STEP_16_BIT) + tone(227, 5, amplitude=10 * STEP_16_BIT)
    file, windows, _ = analyze(samples, subtype="PCM_16")
    assert (file["flags"], windows["birds_score"].count()) == ("microphone hiss", 1)
    assert "dead microphone" in file["problem"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"", (0, None, None)),
        (b"WAac\1\2" + bytes(6) + struct.pack("<II", 22_050, 44_100) + bytes(99), (2, 22_050, 2)),
        (b"WAac", (None, None, None)),
    ],
    ids=["empty", "wac", "cut wac"],
)
def test_a_skipped_file_has_what_its_header_says(tmp_path, analyze_file, content, expected):
    (tmp_path / "a.wac").write_bytes(content)
    file, _, _ = analyze_file(tmp_path / "a.wac")
    assert (file["status"], file["duration_s"], file["sample_rate"], file["channels"]) == (
        "skipped",
        *expected,
    )


def test_clipping_is_flagged_and_still_classified(analyze):
    samples = np.concatenate([woodland(5, rate=48_000), np.clip(20 * woodland(5, rate=48_000), -1, 1)])
    file, windows, _ = analyze(samples, 48_000, subtype="PCM_16")
    assert (file["status"], file["flags"], windows["flag"].to_list()) == (
        "ok",
        "clipping",
        [None, "clipping"],
    )
    assert windows["birds_score"].count() == 2


def test_narrow_and_ultrasonic_recordings_state_their_limits(analyze):
    file, windows, indices = analyze(calls(3000, 5, rate=8000) + noise(5, rate=8000), 8000)
    assert (file["flags"], windows["birds_score"].count(), indices["ndsi_sum"].item()) == (
        "narrow band",
        1,
        None,
    )
    assert "4 kHz" in file["problem"]
    assert "ends at 4 kHz" in indices["problem"].item()

    file, _, indices = analyze(
        tone(45_000, 2, rate=384_000) + tone(1500, 2, amplitude=0.01, rate=384_000), 384_000
    )
    assert (file["flags"], indices["ndsi_sum"].item()) == ("ultrasonic", pytest.approx(-1, abs=1e-3))
    assert "bats" in file["problem"]


@pytest.mark.parametrize("preset", ["woodnote", "soundecology"])
def test_windows_of_a_triggered_file_skip_its_gaps(analyze, preset):
    def pcm(samples):
        return np.int16(samples * 32_767)

    # A marker is a block of 256 samples, counted from the start of the file with its 44-byte header.
    first = 256 * 600 - 22
    marker = np.pad(np.int16([1 if 15_000 >> bit & 1 else -1 for bit in range(32)]), (0, 224))
    samples = np.concatenate([pcm(tone(1500, 7))[:first], marker, pcm(tone(4000, 3))])
    file, windows, indices = analyze(
        samples, name="20240501_060000T.WAV", subtype="PCM_16", indices=preset, index_seconds=60
    )
    resumes_s = first / 24_000 + 160
    assert (file["flags"], file["duration_s"]) == ("triggered", pytest.approx(resumes_s + 3))
    np.testing.assert_allclose(
        spans(windows), [(0, 5), (5, first / 24_000), (resumes_s, resumes_s + 3)], atol=1e-3
    )
    assert indices["start_s"].to_list() == [0, 120]
    assert indices["recorded_s"].to_list() == pytest.approx([first / 24_000, 3], abs=1e-3)
    assert indices["ndsi_sum"].to_list() == pytest.approx([-1, 1], abs=0.01)


@pytest.mark.parametrize("preset", ["woodnote", "soundecology"])
def test_memory_does_not_follow_the_length(tmp_path, analyze_file, preset):
    peaks = []
    for minutes in (2, 2, 8):
        soundfile.write(tmp_path / "long.wav", np.tile(woodland(10), 6 * minutes), 24_000, "PCM_16")
        tracemalloc.start()
        analyze_file(tmp_path / "long.wav", indices=preset)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 2**20


def test_soundecology_preset_gives_the_values_of_r(shared, analyze_file):
    with (shared / "indices/all_packages.csv").open(encoding="utf-8") as table:
        default_band = {
            row["file"]: float(row["value"])
            for row in csv.DictReader(table)
            if (row["index"], row["implementation"]) == ("NDSI_sum_default", "soundecology 1.3.3")
        }
    with (shared / "indices/soundecology.csv").open(encoding="utf-8") as table:
        rows = list(csv.DictReader(table))
    assert len(rows) == 6
    for row in rows:
        name = row.pop("file")
        expected = [*map(float, row.values()), default_band.get(name, np.nan)]
        _, _, indices = analyze_file(shared / "indices/audio" / name, indices="soundecology")
        [values] = indices.select(*row, "ndsi_sum_11k").to_numpy()
        assert values == pytest.approx(expected, rel=1e-4, abs=1e-4, nan_ok=True), name


def test_a_real_quiet_night_is_classified_and_its_dc_offset_is_no_sound(shared, analyze_file):
    for path in sorted((shared / "day/jura").glob("*_0[0-3]0000.opus")):
        file, windows, _ = analyze_file(path)
        assert (file["flags"], windows["birds_score"].count()) == (None, 2)
    _, _, indices = analyze_file(shared / "indices/audio/jura_night_16000.flac")
    assert indices["adi"].item() > 1
    assert indices["h"].item() > 0.7
