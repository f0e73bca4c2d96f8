"""Copies with silences, read back by libsndfile."""

import struct

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from tests.recordings.recorders import (
    RATE_HZ,
    chunk,
    guano,
    level_db,
    metadata_of,
    noise,
    read_all,
    tone,
    wamd,
    wav,
    write_with_ffmpeg,
)
from woodnote.recordings.copying import name_of_copy, write_copy
from woodnote.recordings.silences import in_frames, inside, outside
from woodnote.recordings.tags import flac_blocks

AUDIO = noise(3)
HIDDEN = noise(1, seed=1).tobytes()


def copied(path, folder, spans=((1, 2),), length_s=1000, *, keep_position=True):
    copy = folder / f"copy-{name_of_copy(path.name)}"
    write_copy(path, copy, list(spans), length_s, channel=1, keep_position=keep_position)
    return copy


@pytest.mark.parametrize(
    ("name", "subtype"),
    [
        *(("a.wav", each) for each in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW")),
        *(("a.flac", each) for each in ("PCM_S8", "PCM_16", "PCM_24")),
        *((name, "PCM_24") for name in ("a.rf64", "a.aiff", "a.w64", "a.caf")),
    ],
)
def test_every_other_sample_stays(tmp_path, name, subtype):
    samples = np.random.default_rng(0).uniform(-1.1, 1.1, (3 * RATE_HZ, 3)).clip(-1, 1)
    soundfile.write(tmp_path / name, samples, RATE_HZ, subtype)
    expected = soundfile.read(tmp_path / name)[0]
    expected[RATE_HZ : 2 * RATE_HZ] = 0
    np.testing.assert_array_equal(soundfile.read(copied(tmp_path / name, tmp_path))[0], expected)
    found = write_copy(tmp_path / name, tmp_path / f"b{name}", [(0, 1)], 3, channel=2, keep_position=True)
    analysed = read_all(tmp_path / name, channel=2)[1]
    assert found == (analysed.checksum, analysed.duration_s, False)


@pytest.mark.parametrize(("name", "codec"), [("a.mp3", "mp3"), ("a.opus", "libopus"), ("a.m4a", "aac")])
def test_lossy_audio_is_silent_at_the_right_time(tmp_path, name, codec):
    write_with_ffmpeg(tmp_path / name, tone(1000, 3, 48000), 48000, codec)
    copy = copied(tmp_path / name, tmp_path)
    assert copy.name == f"copy-{name}{'.flac' * (codec == 'aac')}"
    samples = read_all(copy, 8000)[0]
    assert (
        level_db(samples[8400:15600]) < -60 < -12 < level_db(np.r_[samples[7200:7800], samples[16200:16800]])
    )


@pytest.mark.parametrize(
    "content",
    [
        wav(AUDIO, after=chunk(b"data", HIDDEN)),
        wav(AUDIO, before=chunk(b"JUNK", HIDDEN)),
        wav(AUDIO, after=guano("Note:12") + HIDDEN),
        wav(AUDIO, after=wamd({2: b"S4A03895", 13: HIDDEN})),
        wav(AUDIO) + wav(np.frombuffer(HIDDEN, "<i2")),
        wav(AUDIO) + b"ID3\3\0\0\0\0\0\0" + HIDDEN,
        wav(AUDIO) + HIDDEN,
    ],
    ids=range(7),
)
def test_audio_beside_the_analysed_samples_is_not_copied(tmp_path, content):
    (path := tmp_path / "a.wav").write_bytes(content)
    copy = copied(path, tmp_path, [], length_s=3)
    assert HIDDEN[1000:1016] not in copy.read_bytes()
    assert AUDIO.tobytes() in copy.read_bytes()
    assert metadata_of(copy) == metadata_of(path)


def test_flac_keeps_its_comments_and_can_lose_its_position(tmp_path):
    soundfile.write(path := tmp_path / "a.flac", AUDIO, RATE_HZ)
    # The second length is 45, the byte of a minus sign.
    comments = [b"SensorLocation=+44.72053-062.80072", b"RecordingStart=2021-06-22T16:00:00-0300".ljust(45)]
    body = struct.pack("<II", 0, 2) + b"".join(struct.pack("<I", len(each)) + each for each in comments)
    with path.open("rb") as file:
        *_, (_, start, size) = flac_blocks(file, 0)
    block = b"\x84" + len(body).to_bytes(3) + body
    path.write_bytes(path.read_bytes()[:42] + block + path.read_bytes()[start + size :])
    assert block in copied(path, tmp_path).read_bytes()
    copy = copied(path, tmp_path, keep_position=False)
    assert (metadata_of(copy).latitude, metadata_of(copy).utc_offset_s) == (None, -3 * 3600)
    assert soundfile.info(copy).frames == len(AUDIO)


@pytest.mark.parametrize(
    "header",
    [
        guano(
            "Loc Position:52.14619 4.47477",
            "Loc Elevation:4747.7",
            "Original Filename:a [52.14619 4.47477].wav",
        ),
        wamd({6: b"WGS84,52.14619,N,4.47477,E", 16: b"\0\x014747\0", 10: b"at 52.14619, 4.47477"}),
        chunk(b"LIST", b"INFO" + chunk(b"ICMT", b'{"latitude": 52.14619, "lon": 4.47477}')),
        chunk(b"iXML", b"<LOCATION_GPS>52.14619</LOCATION_GPS>"),
    ],
    ids=range(4),
)
def test_no_position_is_left_in_a_header(tmp_path, header):
    (path := tmp_path / "a.wav").write_bytes(wav(AUDIO, after=header))
    assert header in copied(path, tmp_path).read_bytes()
    copy = copied(path, tmp_path, [], keep_position=False)
    head = copy.read_bytes().replace(AUDIO.tobytes(), b"")
    assert b"4619" not in head
    assert b"4747" not in head
    np.testing.assert_array_equal(soundfile.read(copy, dtype="int16")[0], AUDIO)


def test_real_recorders_files_differ_in_nothing_else(shared, tmp_path):
    files = shared / "recorders" / "files"
    for path in files.glob("[aow]*/*.[wW][aA][vV]"):
        if path.stat().st_size:
            assert copied(path, tmp_path, []).read_bytes() == path.read_bytes(), path
            hidden = metadata_of(copied(path, tmp_path, keep_position=False))
            assert (hidden.latitude, hidden.start_clock) == (None, metadata_of(path).start_clock)


@given(st.lists(st.tuples(st.integers(0, 30), st.integers(1, 9))), st.integers(0, 20), st.integers(20, 40))
def test_inside_and_outside_share_out_a_range(spans, start, stop):
    ranges = in_frames([(first, first + length) for first, length in spans], 1)
    covered = {at for first, length in spans for at in range(first, first + length)}
    for parts, wanted in ((inside, True), (outside, False)):
        found = [at for part in parts(ranges, start, stop) for at in range(*part)]
        assert found == [at for at in range(start, stop) if (at in covered) == wanted]
