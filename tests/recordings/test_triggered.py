import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tests.recordings.recorders import RATE_HZ, audiomoth_info, gap_marker, guano, noise, read_all, wav
from woodnote.errors import RecordingError
from woodnote.recordings.audio import (
    claimed_duration_s,
    elapsed_times_s,
    open_audio,
    read_clip,
    stored_times_s,
)

PLAIN = audiomoth_info("Recorded at 05:00:00 01/05/2024 (UTC) by AudioMoth 24E144055E080032.")
TRIGGERED = audiomoth_info("Recorded at 05:00:00 01/05/2024 (UTC) by AudioMoth. Amplitude threshold was 4%.")
# The header takes 244 samples of the first block. Then 2 s of sound, a 4 s gap, 2 s of sound, a 2 s gap.
STORED = np.concatenate([noise(2 + 12 / RATE_HZ), gap_marker(250), noise(2, 1), gap_marker(125)])
ELAPSED_S = 10 + 12 / RATE_HZ


@pytest.mark.parametrize(
    ("name", "chunks"),
    [
        ("20240501_050000T.WAV", {"before": PLAIN}),
        ("20240501_050000T.wav", {}),
        ("oak_20240501_050000T_copy.wav", {}),
        ("renamed.wav", {"before": TRIGGERED}),
        ("renamed.wav", {"before": PLAIN, "after": guano("Original Filename:20240501_050000T.WAV")}),
    ],
)
def test_sound_after_a_gap_has_its_true_time(tmp_path, name, chunks):
    (path := tmp_path / name).write_bytes(wav(STORED, **chunks))
    with open_audio(path) as stream:
        blocks = list(stream.blocks(24000))
    assert stream.duration_s == claimed_duration_s(path) == pytest.approx(ELAPSED_S)
    assert (stream.recorded_s, stream.problem) == (pytest.approx(ELAPSED_S - 6), None)
    recorded = np.concatenate([np.arange(start, start + len(samples)) for start, samples in blocks])
    np.testing.assert_array_equal(recorded, np.r_[0:48018, 144018:192018])


def test_a_flac_copy_keeps_its_gaps(tmp_path):
    soundfile.write(tmp_path / "20240501_050000T.flac", STORED, RATE_HZ)
    assert read_all(tmp_path / "20240501_050000T.flac")[1].duration_s == pytest.approx(ELAPSED_S)


@given(trimmed=st.integers(0, 600))
def test_markers_are_found_however_a_copy_shifts_them(tmp_path, monkeypatch, trimmed):
    monkeypatch.setattr("woodnote.recordings.decoders.base.PIECE_SAMPLES", 8000 - 60)
    (path := tmp_path / "20240501_050000T.wav").write_bytes(wav(STORED[trimmed:-256]))
    assert claimed_duration_s(path) == pytest.approx(ELAPSED_S - 2 - trimmed / RATE_HZ)


def test_without_its_header_and_its_name_nothing_gets_a_wrong_time(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav(STORED))
    samples, stream = read_all(tmp_path / "a.wav")
    np.testing.assert_array_equal(samples * 32768, STORED[:32012])
    assert "gap at 2.0 s" in stream.problem


def test_an_offset_that_fades_to_silence_is_no_marker(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav(np.repeat(np.int16([-3, -2, -1, 0, 1, 0]), 4000)))
    assert read_all(tmp_path / "a.wav")[1].problem is None


def test_times_map_between_elapsed_and_stored(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav(STORED, before=TRIGGERED))
    (tmp_path / "plain.wav").write_bytes(wav(noise(1)))
    assert stored_times_s(tmp_path / "a.wav", [1, 7]) == pytest.approx([1, 3.016])
    assert elapsed_times_s(tmp_path / "a.wav", [1, 3.016]) == pytest.approx([1, 7])
    assert stored_times_s(tmp_path / "plain.wav", [0.5, 7]).tolist() == [0.5, 7]


def test_markers_that_claim_months_are_refused(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav(np.concatenate([STORED[:12], gap_marker(2**31)]), before=TRIGGERED))
    with pytest.raises(RecordingError, match="gap markers"):
        read_all(tmp_path / "a.wav")


@given(
    parts=st.lists(st.tuples(st.sampled_from(["sound", "gap", "padding"]), st.integers(1, 700)), max_size=6),
    tail=st.integers(20, 255),
    first=st.integers(0, 200_000),
)
def test_any_file_expands_as_the_format_says(tmp_path_factory, parts, tail, first):
    stored, expanded = [noise(1)[:12]], [noise(1)[:12]]
    for seed, (kind, blocks) in enumerate([*parts, ("sound", tail / 256)]):
        expanded.append((noise(blocks * 256 / RATE_HZ, seed) | 2) * np.int16(kind == "sound"))
        stored.append(gap_marker(blocks) if kind == "gap" else expanded[-1])
    truth = np.concatenate(expanded) / 32768
    path = tmp_path_factory.mktemp("triggered") / "a.wav"
    path.write_bytes(wav(np.concatenate(stored), before=TRIGGERED))
    samples, stream = read_all(path)
    assert stream.duration_s == len(truth) / RATE_HZ
    np.testing.assert_array_equal(samples, truth[truth != 0])
    clip = read_clip(path, first / RATE_HZ, first / RATE_HZ + 5, rate_hz=RATE_HZ)
    np.testing.assert_array_equal(clip, truth[first : first + 5 * RATE_HZ])
