import csv
import json
import os
import struct
from datetime import datetime

import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.recordings.recorders import audiomoth_info, chunk, guano, metadata_of, noise, read_all, wamd, wav
from woodnote.errors import RecordingError
from woodnote.recordings.discovery import find_recordings
from woodnote.recordings.metadata import UNSET_CLOCK, read_metadata
from woodnote.recordings.names import read_name

AUDIO = noise(0.01)
SERIAL = "24E144055E080032"


def start_of(metadata):
    return f"{metadata.start_clock}", None if metadata.utc_offset_s is None else metadata.utc_offset_s / 3600


def comment(text):
    return wav(AUDIO, before=audiomoth_info(text))


@pytest.mark.parametrize(
    ("name", "start", "offset_h", "recorder"),
    [
        ("5B07C752.WAV", "2018-05-25 08:20:34", 0, None),
        ("20200404_102500.WAV", "2020-04-04 10:25:00", None, None),
        ("20240903_202615T.WAV", "2024-09-03 20:26:15", None, None),
        ("242A2604603691DD_20250503_031300.WAV", "2025-05-03 03:13:00", None, "242A2604603691DD"),
        ("S4A03895_20190522_000000.wav", "2019-05-22 00:00:00", None, "S4A03895"),
        ("Copy of S4A03895_20190522_000000 (1).wav", "2019-05-22 00:00:00", None, "S4A03895"),
        ("FNQ-RBS_20190102_044802_010.wav", "2019-01-02 04:48:02.010000", None, "FNQ-RBS"),
        ("SM304290_0+1_20211001_120004.wav", "2021-10-01 12:00:04", None, "SM304290"),
        ("SM304290__1__20211001_120004.wav", "2021-10-01 12:00:04", None, "SM304290"),
        ("PLOT_1_20211001_120004.wav", "2021-10-01 12:00:04", None, "PLOT_1"),
        ("OLONG-CH1_0+1_20171121$143444.wav", "2017-11-21 14:34:44", None, "OLONG-CH1"),
        ("SwiftOne_20220719_000000_-0400.wav", "2022-07-19 00:00:00", -4, "SwiftOne"),
        ("SwiftOne_20220719_000000(+0530).wav", "2022-07-19 00:00:00", 5.5, "SwiftOne"),
        ("SwiftOne_20220719_000000Z.wav", "2022-07-19 00:00:00", 0, "SwiftOne"),
        ("20180226_040000_Bar29 [27.2819 90.1361].wav", "2018-02-26 04:00:00", None, None),
        ("20210617T080000+0000_Rec2_-18.2656+144.5564.flac", "2021-06-17 08:00:00", 0, None),
        ("00008570_20210617T080000-0330_Rec.flac", "2021-06-17 08:00:00", -3.5, "00008570"),
        ("20150102_20210617_080000.wav", "2021-06-17 08:00:00", None, "20150102"),
        ("201906 7T095935+1000_REC.wav", "2019-06-07 09:59:35", 10, None),
        (
            "S20240815T091156.982648+1000_E20240815T091251.967555+1000.wav",
            "2024-08-15 09:11:56.982648",
            10,
            None,
        ),
        ("OWL_123456_2022-07-19_T00-00-00.WAV", "2022-07-19 00:00:00", None, "OWL_123456"),
        ("200507-224636.WAV", "2020-05-07 22:46:36", None, None),
        ("5122.240516060000.wav", "2024-05-16 06:00:00", None, "5122"),
        ("pond_2003010112.191231235959.flac", "2019-12-31 23:59:59", None, "2003010112"),
        ("2024-05-16-birdnet-06_00_15.wav", "2024-05-16 06:00:15", None, None),
        ("2024-05-16-birdnet-RTSP_2-060015.wav", "2024-05-16 06:00:15", None, "RTSP_2"),
        ("Great_Tit-85-2024-05-16-birdnet-06:00:15.mp3", "2024-05-16 06:00:15", None, None),
        ("turdus_merula_85p_20240516T060000Z.wav", "2024-05-16 06:00:00", None, None),
        ("parus_major_100p_20240516T060000Z_15s.m4a", "2024-05-16 06:00:00", None, None),
        ("20200404_102500-0001.wav", "2020-04-04 10:25:00", None, None),
        *(
            (name, "None", None, None)
            for name in ("STE-000.wav", "20200404.wav", "60000001.WAV", "DEADBEEF.wav")
        ),
        ("20201340_250000.wav", "None", None, None),
    ],
)
def test_names(tmp_path, name, start, offset_h, recorder):
    metadata = metadata_of(tmp_path / name, b"")
    assert (*start_of(metadata), metadata.recorder) == (start, offset_h, recorder)


@pytest.mark.parametrize(
    ("ending", "position"),
    [
        ("_Bar29 [27.2819 90.1361].wav", (27.2819, 90.1361)),
        ("+0000_Rec2_-18.2656+144.5564.flac", (-18.2656, 144.5564)),
        ("_x [+44.72053-062.80072].wav", (44.72053, -62.80072)),
        ("_x [0.0000 0.0000].wav", None),
        ("_x [95.0000 10.0000].wav", None),
    ],
)
def test_positions_in_names(ending, position):
    assert read_name("20180226_040000" + ending).position == position


@pytest.mark.parametrize(
    ("zone", "offset_h"),
    [
        ("", 0),
        (" (UTC)", 0),
        (" (UTC-5)", -5),
        (" (UTC+10:30)", 10.5),
        (" (UTC-0:30)", -0.5),
        (" (UTC+99)", None),
    ],
)
@pytest.mark.parametrize(
    "rest",
    [
        f"by AudioMoth {SERIAL} at gain setting 2 while battery state was < 3.6V",
        f"by AudioMoth {SERIAL} at medium gain setting while battery state was less than 2.5V and "
        "temperature was -5.8C. Recording cancelled before completion due to low voltage.",
        "during deployment 0123456789ABCDEF at low-medium gain while battery was 4.2V.",
        "in words that no firmware has used yet",
    ],
)
def test_audiomoth_comments_of_every_firmware(tmp_path, zone, offset_h, rest):
    metadata = metadata_of(tmp_path / "a.wav", comment(f"Recorded at 23:32:00 01/05/2021{zone} {rest}"))
    assert start_of(metadata) == ("2021-05-01 23:32:00", offset_h)
    assert (metadata.recorder, metadata.time_source, metadata.clock_problem) == (
        SERIAL,
        "AudioMoth comment",
        None,
    )


def test_an_audiomoth_comment_is_found_in_converted_files(tmp_path):
    text = f"Recorded at 23:32:00 01/05/2021 (UTC+1) by AudioMoth {SERIAL}"
    for name in ("a.flac", "a.ogg", "a.aiff"):
        with soundfile.SoundFile(tmp_path / name, "w", 16000, 1) as sound:
            sound.comment = text
            sound.write(AUDIO)
    (tmp_path / "id3.wav").write_bytes(wav(AUDIO, after=chunk(b"id3 ", b"ID3\3COMM" + text.encode("utf-16"))))
    (tmp_path / "opso.wav").write_bytes(comment("opso_metadata" + json.dumps({"comment": text})))
    assert [start_of(metadata_of(path)) for path in tmp_path.iterdir()] == [("2021-05-01 23:32:00", 1)] * 5


@pytest.mark.parametrize(
    ("written", "start", "offset_h"),
    [
        ("2025-05-03T03:13:00Z", "2025-05-03 03:13:00", 0),
        ("2024-09-03T20:26:15-03:30", "2024-09-03 20:26:15", -3.5),
        ("2020-10-17 13:05:00+1:00", "2020-10-17 13:05:00", 1),
        (" 2022-08-15 21:34:14+0100", "2022-08-15 21:34:14", 1),
        ("2024-05-31T22:39:11", "2024-05-31 22:39:11", None),
        ("2024-05-31 22:39:11.25+10:00", "2024-05-31 22:39:11.250000", 10),
        ("", "None", None),
    ],
)
def test_guano_and_wamd_timestamps(tmp_path, written, start, offset_h):
    for tag in (
        guano(f"Timestamp:{written}", "Serial:"),
        wamd({77: b"new", 16: bytes(99), 5: written.encode()}),
    ):
        assert start_of(metadata_of(tmp_path / "a.wav", wav(AUDIO, after=tag))) == (start, offset_h)


def test_wamd_gives_recorder_and_position_but_guano_knows_the_sign(tmp_path):
    tag = wamd({2: b"SMM01234", 6: b"WGS84,33.5,S,70.25,W"})
    metadata = metadata_of(tmp_path / "RIDGE_20240501_050000.wav", wav(AUDIO, after=tag))
    assert (metadata.recorder, metadata.latitude, metadata.longitude) == ("SMM01234", -33.5, -70.25)
    tags = guano("Loc Position: 50.7 -1.76") + wamd({6: b"WGS84,50.7,1.76,51.2"})
    assert metadata_of(tmp_path / "a.wav", wav(AUDIO, after=tags)).longitude == -1.76


def test_bext(tmp_path):
    bext = chunk(b"bext", bytes(320) + b"2023:11:0517-54-35" + bytes(264))
    metadata = metadata_of(tmp_path / "STE-000.wav", wav(AUDIO, before=bext))
    assert (*start_of(metadata), metadata.time_source) == ("2023-11-05 17:54:35", None, "bext")


def test_bar_lt_comments_borrow_the_offset_of_a_name_that_is_seconds_off(tmp_path):
    texts = [
        b"RecordingStart=2021-06-17T08:00:03",
        b"SensorUid=00008570",
        b"SensorLocation=-18.2656+144.5564",
    ]
    body = struct.pack("<II", 0, 3) + b"".join(struct.pack("<I", len(text)) + text for text in texts)
    content = b"fLaC\0\0\0\x22" + bytes(34) + b"\x84" + len(body).to_bytes(3, "big") + body
    metadata = metadata_of(tmp_path / "20210617T080000+1000_Rec.flac", content)
    assert (*start_of(metadata), metadata.clock_problem) == ("2021-06-17 08:00:03", 10, None)
    assert (metadata.recorder, metadata.latitude, metadata.longitude) == ("00008570", -18.2656, 144.5564)


@pytest.mark.parametrize(
    ("name", "start", "source"),
    [
        ("20190501_052930.WAV", "2019-05-01 05:29:30", "name"),  # firmware 1.2.2's miscalculation
        ("20190430_183000.WAV", "2019-05-01 05:00:00", "AudioMoth comment"),  # renamed to UTC
        ("20190501_070000.WAV", "2019-05-01 05:00:00", "AudioMoth comment"),
        ("20230101_000000.WAV", "2019-05-01 05:00:00", "AudioMoth comment"),
    ],
)
def test_a_disagreement_is_settled_and_reported(tmp_path, name, start, source):
    metadata = metadata_of(
        tmp_path / name, comment("Recorded at 05:00:00 01/05/2019 (UTC+10:30) by AudioMoth")
    )
    assert (*start_of(metadata), metadata.time_source) == (start, 10.5, source)
    assert "disagree" in metadata.clock_problem
    assert "05:00:00 UTC+10:30" in metadata.clock_problem


def test_guano_with_a_decimal_comma_and_whole_degrees(tmp_path):
    tag = guano("Timestamp: 2020-10-17T13:05:00,5+08:00", "Loc Position: 31 110.5")
    metadata = metadata_of(tmp_path / "a.wav", wav(AUDIO, after=tag))
    assert start_of(metadata) == ("2020-10-17 13:05:00.500000", 8)
    assert (metadata.latitude, metadata.longitude) == (31, 110.5)


def test_a_name_before_the_comment_of_recent_firmware_does_not_overrule_it(tmp_path):
    recorded = comment("Recorded at 05:30:00 01/05/2024 (UTC) by AudioMoth at medium gain while battery")
    metadata = metadata_of(tmp_path / "20240501_050000.WAV", recorded)
    assert start_of(metadata) == ("2024-05-01 05:30:00", 0)
    assert "disagree" in metadata.clock_problem
    assert metadata_of(tmp_path / "20240501_053100.WAV", recorded).start_clock.minute == 31


def test_one_instant_in_two_zones_is_no_disagreement(tmp_path):
    metadata = metadata_of(tmp_path / "5B07C752.WAV", comment("Recorded at 10:20:34 25/05/2018 (UTC+2)"))
    assert metadata.clock_problem is None


@pytest.mark.parametrize("day", ["19700101", "20000103", "20100101"])
def test_an_unset_clock_is_flagged_unless_another_source_knows_better(tmp_path, day):
    assert metadata_of(tmp_path / f"{day}_000500.wav", b"").clock_problem.startswith(UNSET_CLOCK)
    renamed = metadata_of(
        tmp_path / "20240501_050000.wav", wav(AUDIO, after=guano(f"Timestamp:{day}T000500"))
    )
    assert renamed.start_clock == datetime(2024, 5, 1, 5)


def test_the_modification_time_is_never_used(tmp_path):
    (tmp_path / "a.wav").write_bytes(wav(AUDIO))
    os.utime(tmp_path / "a.wav", (1_600_000_000, 1_600_000_000))
    metadata = metadata_of(tmp_path / "a.wav")
    assert (metadata.start_clock, metadata.time_source) == (None, "none")


@pytest.mark.parametrize("line", ["Time zone   : UTC+10:30", "Device time : 2022-01-04 09:00:00 (UTC+10:30)"])
def test_config_txt_gives_the_offset_of_audiomoth_files_only(tmp_path, line):
    (tmp_path / "CONFIG.TXT").write_text(f"Recording period 1 : 08:00 - 11:00 (UTC)\r\n{line}\r\n")
    names = [
        "20220104_183000.WAV",
        "20220104/20220104_183000.WAV",
        "S4A_20220104_183000.wav",
        "x/20220104_183000.WAV",
    ]
    assert [metadata_of(tmp_path / name, b"").utc_offset_s for name in names] == [37800, 37800, None, None]


@pytest.mark.parametrize(
    ("name", "content", "applies"),
    [
        ("20220104_183000.WAV", wav(AUDIO), True),
        (f"{SERIAL}_20220104_183000.WAV", wav(AUDIO), True),
        ("0123456789ABCDEF_20220104_183000.WAV", wav(AUDIO), False),
        ("20220104_183000.WAV", wav(AUDIO, rate_hz=44100), False),
        ("20220104_183000.WAV", wav(AUDIO).replace(b"\1\0\1\0", b"\1\0\2\0", 1), False),
        ("20220104_183000.WAV", wav(AUDIO, after=guano("Make: Titley")), False),
        ("20220104_183000.WAV", wav(AUDIO, after=wamd({2: b"S4A1"})), False),
    ],
    ids=["converted", "its id", "another id", "another rate", "stereo", "GUANO", "wamd"],
)
def test_config_txt_is_named_and_is_not_for_another_recorders_files(tmp_path, name, content, applies):
    config = tmp_path / "CONFIG.TXT"
    config.write_text(f"Device ID : {SERIAL}\nTime zone : UTC+10\nSample rate (Hz) : 16000\n")
    metadata = metadata_of(tmp_path / name, content)
    assert (metadata.utc_offset_s, metadata.time_source, metadata.recorder == SERIAL) == (
        (36000, "name and CONFIG.TXT", True) if applies else (None, "name", False)
    )
    config.unlink()
    assert metadata_of(tmp_path / name).utc_offset_s is None


@pytest.mark.parametrize(
    ("last", "position"), [("46.60,N,5.90,W", (46.6, -5.9)), ("47.90,N,5.90,W", (None, None))]
)
def test_a_song_meter_summary_gives_the_position_unless_it_moved(tmp_path, last, position):
    rows = [
        f"2021-Sep-21,10:00:00,{place},5.9,12.5,1"
        for place in ("0.00000,N,0.00000,W", "46.60,N,5.90,W", last)
    ]
    (tmp_path / "S4A1_A_Summary.txt").write_text("\n".join(["DATE,TIME,LAT,,LON,,POWER(V)", *rows]))
    metadata = metadata_of(tmp_path / "Data" / "S4A1_20210921_100000.wav", b"")
    assert (metadata.latitude, metadata.longitude) == position


PIECES = [
    "2024",
    "0501",
    "05",
    "99",
    "0000",
    "_",
    "-",
    "+",
    "T",
    "Z",
    ":",
    ".",
    " ",
    "[",
    "UTC",
    "٣",
    "5B07C752",
]
jumbles = st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=12).map("".join)


@settings(max_examples=300)
@given(start=st.sampled_from(["", "20240501_050000", "2024-05-01T05:00:00"]), jumble=jumbles)
def test_any_name_or_tag_gives_a_plausible_answer_or_none(tmp_path, start, jumble):
    text = start + jumble
    named = read_name(text + ".wav").start
    tags = wamd({5: text.encode(), 6: text.encode()}) + guano(f"Timestamp:{text}", f"Loc Position:{text}")
    metadata = metadata_of(tmp_path / "a.wav", wav(AUDIO, after=tags))
    assert abs(metadata.utc_offset_s or 0) <= 14 * 3600 >= abs((named and named.offset_s) or 0)
    assert abs(metadata.latitude or 0) <= 90


def test_real_files_have_their_true_values(shared):
    with (shared / "recorders/expected.csv").open(encoding="utf-8") as table:
        rows = [row for row in csv.DictReader(table) if row["duration_s"]]
    assert len(rows) == 16
    for row in rows:
        path = shared / "recorders/files" / row["file"]
        metadata = metadata_of(path)
        true = datetime.fromisoformat(row["start_local"] + row["utc_offset"]) if row["start_local"] else None
        assert metadata.start_clock == (true and true.replace(tzinfo=None)), path
        assert metadata.utc_offset_s == (true.utcoffset().total_seconds() if row["utc_offset"] else None), (
            path
        )
        assert metadata.clock_problem is None, path
        if not row["sample_rate"] or path.suffix == ".wac":
            with pytest.raises(RecordingError, match=r"empty|Kaleidoscope"):
                read_all(path)
            continue
        _, stream = read_all(path)
        assert (stream.sample_rate, stream.channels) == (int(row["sample_rate"]), int(row["channels"])), path
        assert (stream.duration_s, stream.problem) == (pytest.approx(float(row["duration_s"])), None), path


@pytest.mark.parametrize(
    ("header", "readings"),
    [
        (
            audiomoth_info("by AudioMoth at gain setting 1 while battery state was 4.3V"),
            ("low-medium", 4.3, None),
        ),
        (
            audiomoth_info(
                "by AudioMoth at medium-high gain while battery was 4.2V and temperature was -0.5C."
            ),
            ("medium-high", 4.2, -0.5),
        ),
        (
            audiomoth_info(
                "by AudioMoth at low gain while battery was less than 2.5V and temperature was 0.0C."
            )
            + guano("OAD|Battery Voltage:2.4"),
            ("low", None, 0.0),
        ),
        (
            guano("OAD|Recording Settings:48000 GAIN 2", "OAD|Battery Voltage:3.8", "Temperature Int:13.1"),
            ("medium", 3.8, 13.1),
        ),
        (
            guano('WA|Song Meter|Audio settings:[{"rate":48000,"gain":6},{"rate":48000,"gain":18}]'),
            ("6 dB / 18 dB", None, None),
        ),
        (guano('WA|Song Meter|Audio settings:[{"gain":"12.00"}]', "Temperature Int:"), ("12 dB", None, None)),
        (guano("ChannelGain1:50dB", "ChannelGain2:50dB", "BatteryLevel:100% 4.18V"), ("50 dB", 4.18, None)),
        (wamd({19: b"13.0,13.0", 21: b"21.25C"}), ("sensitivity 13 dBFS", None, 21.25)),
        (guano("Temperature Int:" + "9" * 400), (None, None, None)),
        (b"", (None, None, None)),
    ],
)
def test_gain_battery_and_temperature(tmp_path, header, readings):
    (tmp_path / "a.wav").write_bytes(wav(AUDIO, before=header))
    found = read_metadata(*find_recordings([tmp_path]))
    assert (found.gain, found.battery_v, found.temperature_c) == readings


def test_readings_of_real_recorders(shared):
    found = {
        file.path.name: read_metadata(file) for file in find_recordings([shared / "recorders" / "files"])
    }
    assert {name: (m.gain, m.battery_v, m.temperature_c) for name, m in found.items() if m.gain} == {
        "242A2604603691DD_20250503_031300.WAV": ("medium", 3.8, 13.1),
        "AUDIOMOTH.WAV": ("medium", 4.1, 5.8),
        "AUDIOMOTH.flac": ("medium", 4.1, 5.8),
        "STEREO.flac": ("medium", 4.1, 5.8),
        "audiomoth_gps.wav": ("medium", 3.8, 12.8),
        "AudiomothNoBatCalls.WAV": ("medium", 4.3, 18.7),
        "Echometer.wav": ("0 dB", None, None),
    }
