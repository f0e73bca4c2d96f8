import subprocess
import sys

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tests.recordings.recorders import RATE_HZ, guano, level_db, noise, read_all, tone, wav, write_with_ffmpeg
from woodnote.errors import RecordingError
from woodnote.recordings.audio import claimed_duration_s, elapsed_times_s, read_clip, stored_times_s

FORMATS = [
    *(("WAV", subtype) for subtype in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")),
    *(("WAVEX", "PCM_24"), ("RF64", "PCM_16"), ("W64", "PCM_16"), ("AIFF", "PCM_24"), ("CAF", "PCM_16")),
    *(("FLAC", "PCM_24"), ("OGG", "VORBIS"), ("OGG", "OPUS"), ("MP3", "MPEG_LAYER_III")),
]


@pytest.mark.parametrize(("container", "subtype"), FORMATS)
def test_every_format_gives_what_libsndfile_reads_whole(tmp_path, monkeypatch, container, subtype):
    monkeypatch.setattr("woodnote.recordings.decoders.base.PIECE_SAMPLES", 5000)
    path = tmp_path / "鸟 [1].wav"  # the content decides, not the name
    stereo = np.column_stack([tone(440, 1.5, RATE_HZ), tone(900, 1.5, RATE_HZ)])
    soundfile.write(path, stereo, RATE_HZ, subtype, format=container)
    samples, stream = read_all(path, channel=2)
    np.testing.assert_allclose(samples, soundfile.read(path)[0][:, 1], atol=1e-5)
    assert (stream.sample_rate, stream.channels, stream.channel, stream.problem) == (RATE_HZ, 2, 2, None)
    assert stream.duration_s == stream.recorded_s == claimed_duration_s(path) == 1.5


@pytest.mark.parametrize("rate_hz", [32000, 44100, 48000, 250000, 384000])
def test_resampling_is_flat_to_11_khz_and_folds_nothing_back(tmp_path, rate_hz):
    gains_db = []
    for hz in (1000, 11000, 12500):
        soundfile.write(tmp_path / "a.wav", tone(hz, 1, rate_hz), rate_hz, "FLOAT")
        samples, _ = read_all(tmp_path / "a.wav", 24000)
        assert len(samples) == 24000
        gains_db.append(level_db(samples[2400:-2400]) - level_db(0.5 / np.sqrt(2)))
    assert gains_db[:2] == pytest.approx([0, 0], abs=0.05)
    assert gains_db[2] < -100


@pytest.fixture(scope="module")
def long_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    files = []
    for name, rate_hz in {"a.wav": 44100, "b.flac": 48000, "c.wav": 8000, "d.wav": 24000}.items():
        soundfile.write(folder / name, noise(12, rate_hz=rate_hz), rate_hz)
        files.append((folder / name, read_all(folder / name, 24000)[0]))
    return files


@given(which=st.integers(0, 3), first=st.integers(0, 13 * 24000), length=st.integers(0, 48000))
def test_a_clip_equals_the_same_part_of_the_stream(long_files, which, first, length):
    path, whole = long_files[which]
    clip = read_clip(path, first / 24000, (first + length) / 24000, rate_hz=24000)
    np.testing.assert_allclose(clip, whole[first : first + length], atol=2e-5)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp3", "libmp3lame", {}),
        ("no_xing.mp3", "libmp3lame", {"write_xing": "0"}),
        ("a.m4a", "aac", {}),
        ("a.opus", "libopus", {}),
    ],
)
def test_lossy_files_from_ffmpeg_stream_and_seek(tmp_path, name, codec, options):
    sweep = 0.5 * np.sin(2 * np.pi * 150 * np.linspace(1, 7, 6 * 48000) ** 2).astype(np.float32)
    write_with_ffmpeg(tmp_path / name, sweep, 48000, codec, **options)
    whole, stream = read_all(tmp_path / name, 24000)
    assert (stream.duration_s, stream.problem) == (pytest.approx(6, abs=0.06), None)
    clip = read_clip(tmp_path / name, 4, 5, rate_hz=24000)
    assert level_db(clip - whole[96000:120000]) < level_db(clip) - 30


@pytest.mark.parametrize("mode", ["CONSTANT", "VARIABLE"])
def test_far_into_an_mp3_a_clip_is_still_the_right_one(tmp_path, monkeypatch, mode):
    monkeypatch.setattr("woodnote.recordings.decoders.mp3._NEAR_FRAMES", 40)
    samples = noise(20, rate_hz=44100) * (np.arange(20 * 44100) > 12 * 44100)
    soundfile.write(tmp_path / "a.mp3", samples, 44100, bitrate_mode=mode, compression_level=0.5)
    clip = read_clip(tmp_path / "a.mp3", 15, 16, rate_hz=44100)
    np.testing.assert_allclose(clip, soundfile.read(tmp_path / "a.mp3")[0][15 * 44100 :][:44100], atol=1e-4)


def test_a_variable_rate_mp3_without_its_index_is_read_to_the_end(tmp_path):
    path = tmp_path / "a.mp3"
    loud_then_quiet = np.concatenate([noise(1, rate_hz=44100), np.zeros(9 * 44100, np.int16)])
    soundfile.write(path, loud_then_quiet, 44100, bitrate_mode="VARIABLE", compression_level=0.1)
    path.write_bytes(path.read_bytes().replace(b"Xing", bytes(4)))
    assert soundfile.info(path).duration < 9
    assert read_all(path)[1].duration_s == pytest.approx(10, abs=0.1)


@pytest.mark.parametrize("seconds", [0.005, 0.02, 0.3, 0.99, 1.0])
def test_very_short_opus_files_from_ffmpeg_are_read(tmp_path, seconds):
    write_with_ffmpeg(tmp_path / "a.opus", tone(440, seconds, 48000), 48000, "libopus")
    assert read_all(tmp_path / "a.opus")[1].duration_s == pytest.approx(seconds, abs=0.02)


LIVE = tone(1000, 2, RATE_HZ)
HISS = noise(2) / 8e6
CHANNELS = {
    "both alike": ([LIVE, 1.2 * LIVE], 1),
    "opposed": ([LIVE, -LIVE], 1),
    "right dead": ([LIVE, 0 * LIVE], 1),
    "left dead": ([0 * LIVE, LIVE], 2),
    "left hisses": ([HISS, LIVE], 2),
    "left stuck high": ([0 * LIVE + 0.9, LIVE], 2),
    "left dies halfway": ([LIVE * (np.arange(len(LIVE)) < RATE_HZ), LIVE], 2),
    "one of four": ([HISS, HISS, LIVE, HISS], 3),
}


@pytest.mark.parametrize("suffix", ["wav", "flac"])
@pytest.mark.parametrize("case", CHANNELS)
def test_a_dead_or_opposed_channel_costs_no_level(tmp_path, case, suffix):
    channels, live = CHANNELS[case]
    soundfile.write(path := tmp_path / f"a.{suffix}", np.column_stack(channels), RATE_HZ)
    samples, stream = read_all(path)
    assert (stream.channel, level_db(samples)) == (live, pytest.approx(level_db(LIVE), abs=0.01))
    np.testing.assert_array_equal(read_clip(path, 1, 2, rate_hz=RATE_HZ), samples[RATE_HZ:])


def test_a_brief_sound_in_silence_tells_the_live_channel(tmp_path):
    frames = np.zeros((8 * RATE_HZ, 2))
    frames[RATE_HZ // 2 : RATE_HZ, 1] = LIVE[: RATE_HZ // 2]
    soundfile.write(tmp_path / "a.flac", frames, RATE_HZ)
    samples, stream = read_all(tmp_path / "a.flac")
    assert stream.channel == 2
    np.testing.assert_allclose(samples, frames[:, 1], atol=1e-4)


def test_asking_for_a_channel_suits_mono_files_and_names_one_that_is_not_there(tmp_path):
    soundfile.write(tmp_path / "mono.wav", LIVE, RATE_HZ)
    soundfile.write(tmp_path / "stereo.wav", np.column_stack([LIVE, LIVE]), RATE_HZ)
    assert read_all(tmp_path / "mono.wav", channel=2)[1].channel == 1
    with pytest.raises(RecordingError, match="no channel 3"):
        read_all(tmp_path / "stereo.wav", channel=3)


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "FLOAT"])
def test_clipping_is_counted_before_resampling(tmp_path, subtype):
    samples = LIVE.copy()
    samples[:800], samples[800:1600] = 1, -1
    soundfile.write(tmp_path / "a.wav", samples, RATE_HZ, subtype)
    assert read_all(tmp_path / "a.wav", 24000)[1].clipped_share == 0.05


def test_float_samples_beyond_full_scale_are_not_clipped(tmp_path):
    soundfile.write(tmp_path / "a.wav", noise(2) / 1000, RATE_HZ, "FLOAT")
    assert read_all(tmp_path / "a.wav")[1].clipped_share == 0


def test_samples_that_are_not_numbers_spoil_only_themselves(tmp_path):
    samples = np.column_stack([LIVE, LIVE])
    samples[[10, 20, 30, 40], 0] = np.nan, np.inf, -np.inf, 1e30
    soundfile.write(tmp_path / "a.wav", samples, RATE_HZ, "FLOAT")
    read, stream = read_all(tmp_path / "a.wav", 24000, channel=1)
    assert level_db(read) == pytest.approx(level_db(LIVE), abs=0.01)
    assert stream.problem.startswith("4 samples")
    assert np.isfinite(read_clip(tmp_path / "a.wav", 0, 1, rate_hz=24000)).all()


def test_the_checksum_follows_the_samples_and_not_the_format(tmp_path):
    audio = {"a.wav": noise(20), "a.flac": noise(20), "b.wav": noise(20, 1), "silent.wav": 0 * noise(1)}
    for name, samples in audio.items():
        soundfile.write(tmp_path / name, samples, RATE_HZ)
    original, copy, other, silent = (read_all(tmp_path / name)[1].checksum for name in audio)
    assert original == copy != other
    assert silent is None


@pytest.mark.parametrize(
    ("fields", "slowed"),
    [
        (["TE: 10", "Samplerate: 160000"], 10),
        (["TE: 10.0"], 10),
        (["TE: 2.5"], 2.5),
        (["TE: 0.5", "Samplerate: 8000"], 0.5),
        (["TE: 10", "Samplerate: 16000.0"], 1),
        *(([f"TE: {text}"], 1) for text in ("1.0", "0", "-10", "nan", "inf", "ten", "")),
    ],
)
def test_time_expanded_audio_gets_its_true_rate_and_other_programs_times(tmp_path, fields, slowed):
    (path := tmp_path / "a.wav").write_bytes(wav(noise(2), after=guano(*fields)))
    _, stream = read_all(path)
    assert (stream.sample_rate, stream.duration_s) == (RATE_HZ * slowed, 2 / slowed)
    assert stored_times_s(path, [0, stream.duration_s]) == pytest.approx([0, soundfile.info(path).duration])
    assert elapsed_times_s(path, [[1, 3]]) == pytest.approx(np.array([[1, 3]]) / slowed)


def test_workers_do_not_load_the_heavy_libraries():
    code = (
        "import sys, woodnote.recordings.audio, woodnote.recordings.metadata;"
        "print({'polars', 'av', 'scipy', 'openpyxl'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
