from datetime import datetime, timedelta
from math import inf

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from woodnote.errors import WoodnoteError
from woodnote.recordings.metadata import NAME_AND_CONFIG, UNSET_CLOCK
from woodnote.sites.deployments import AFTER, BEFORE, UNDECIDED
from woodnote.sites.placement import COPY, place

SCHEMA = {
    **dict.fromkeys(["file_id", "file", "input_folder", "recording_id", "recorder"], pl.String),
    **dict.fromkeys(["status", "problem", "clock_problem", "time_source", "edit_of", "sketch"], pl.String),
    **dict.fromkeys(["latitude", "longitude", "duration_s", "recorded_s"], pl.Float64),
    "start_clock": pl.Datetime("us"),
    "clock_offset_s": pl.Int32,
    **dict.fromkeys(["audio_checksum", "card", "sample_rate"], pl.Int64),
}
SHENNONGJIA = {"latitude": 31.49, "longitude": 110.3}


def file(name, start="2024-05-01 22:00", *, root="/cards", **fields):
    key = f"{root}/{name}"
    known = {"file_id": key, "file": name, "input_folder": root, "recording_id": key, "status": "ok"}
    return known | {"start_clock": start and datetime.fromisoformat(start), "duration_s": 60.0} | fields


@pytest.fixture
def placed(tmp_path):
    def run(*rows, sites=None, **options):
        if sites:
            (tmp_path / "sites.csv").write_text(sites, encoding="utf-8")
        frame = pl.DataFrame(rows, schema=SCHEMA)
        *tables, run.warnings = place(frame, sites=sites and tmp_path / "sites.csv", **options)
        return tables

    return run


def times(files):
    return [time and f"{time:%m-%d %H:%M}" for time in files["local_start_time"]]


@pytest.mark.parametrize(
    ("name", "site"),
    [
        ("a.wav", "cards"),
        ("Data/a.wav", "cards"),
        ("north/ridge/Data/a.wav", "ridge"),
        ("ridge/20240501/a.wav", "ridge"),
        ("ridge/2024/05/01/a.wav", "ridge"),
        ("ridge/May 2024/STEREO/FOLDER01/a.wav", "ridge"),
        ("ridge/20210617_Rec2 [-18.2656+144.5564]/a.flac", "ridge"),
        ("2024-05-01/神农架/a.wav", "神农架"),
        ("12/a.wav", "12"),
        ("garden/clips/2024/05/a.wav", "garden"),
        ("garden/Turdus merula/turdus_merula_85p_20240516T060000Z.wav", "garden"),
        ("garden/pond/turdus_merula_85p_20240516T060000Z.wav", "pond"),
        ("garden/BirdSongs/Extracted/By_Date/2024-05-16/Wren/a.mp3", "garden"),
    ],
)
def test_the_default_site_is_the_nearest_named_folder(placed, name, site):
    for root in ("/cards", "D:\\field\\cards"):
        assert placed(file(name, root=root))[0]["site"].item() == site


def test_recorders_in_one_folder_are_separate_sites_but_a_broken_file_is_not_one(placed):
    broken = file("y/c.wav", recorder="PREFIX", status="skipped")
    files, _ = placed(
        file("x/a.wav", recorder="A"), file("x/b.wav", recorder="B"), file("y/a.wav", recorder="C"), broken
    )
    assert files["site"].to_list() == ["x (A)", "x (B)", "y", "y"]
    assert files["counted"].to_list() == [True, True, True, False]


@pytest.mark.parametrize(
    ("folders", "months", "sites"),
    [
        ("oak/card1 oak/card2 ridge/card1 ridge/card2", "3456", "oak oak ridge ridge"),
        ("oak/SD_1 oak/SD_2/Data ridge/visit3", "343", "oak oak ridge"),
        ("oak/card1 oak/card2", "33", "card1 card2"),
        ("card1 card2", "34", "card1 card2"),
        ("oak/A ridge/A", "34", "oak/A ridge/A"),
        ("2023/oak/A 2024/oak/A 2024/ridge/A", "345", "oak/A oak/A ridge/A"),
        ("disk1/oak disk2/oak", "34", "oak oak"),
    ],
)
def test_default_sites_join_a_places_cards_and_never_two_places(placed, folders, months, sites):
    rows = (
        file(f"{at}/a.wav", f"2024-0{month}-01") for at, month in zip(folders.split(), months, strict=True)
    )
    assert placed(*rows)[0]["site"].to_list() == sites.split()


@pytest.mark.parametrize(
    ("fields", "sites", "source"),
    [
        ({}, "site,clock offset\ncards,2", "sites table"),
        ({"clock_offset_s": 7200}, None, "header"),
        ({"clock_offset_s": 7200, "time_source": NAME_AND_CONFIG}, None, "CONFIG.TXT"),
        ({"clock_offset_s": 0, "time_source": NAME_AND_CONFIG}, "site,clock offset\ncards,2", "sites table"),
    ],
)
def test_what_outranks_the_clock_offset_option_is_named(placed, fields, sites, source):
    files, _ = placed(file("a.wav", **fields), sites=sites, clock_offset="5", timezone="UTC")
    [warning] = placed.warnings
    assert (times(files), files["problem"].item()) == (["05-01 20:00"], None)
    assert source in warning and "UTC+02:00, which outranks it" in warning


def test_a_zone_that_cannot_be_applied_is_pointed_out(placed):
    placed(file("a.wav"), file("b/b.wav", clock_offset_s=0), timezone="Asia/Shanghai")
    assert "unknown for 1 recording at 'cards'" in placed.warnings[0]
    placed(file("a.wav"), file("b/b.wav", clock_offset_s=0), timezone="Asia/Shanghai", clock_offset="8")
    assert placed.warnings == []


def test_folders_of_one_name_are_one_site_unless_they_recorded_at_once(placed):
    files, _ = placed(
        *(file("spring/ridge/a.wav"), file("autumn/ridge/a.wav", "2024-10-01")),
        *(file("a.wav", root="/north/Data"), file("a.wav", root="/south/Data")),
    )
    assert files["site"].to_list() == ["ridge", "ridge", "north/Data", "south/Data"]


@pytest.mark.parametrize(
    ("fields", "options"),
    [
        (SHENNONGJIA, {}),
        ({"latitude": 51.5, "longitude": 0.1}, {"timezone": "Asia/Shanghai"}),
        ({}, {"sites": "site,lat,lon\ncards,31°29′35.61″ N,110°18′ E"}),
        ({}, {"sites": "site,timezone\nOnly site,Asia/Shanghai", "timezone": "UTC"}),
    ],
)
def test_a_utc_recorder_in_china_shows_its_dawn_at_dawn(placed, fields, options):
    files, sites = placed(file("a.wav", clock_offset_s=0, **fields), **options)
    assert (times(files), files["start_time"].item().hour) == (["05-02 06:00"], 22)
    assert sites.select("utc_offset_s", "clock_name").row(0) == (28800, "Asia/Shanghai (UTC+08:00)")


def test_a_clock_without_an_offset_is_shown_as_written_until_it_gets_one(placed):
    files, sites = placed(file("a.wav"), timezone="Asia/Shanghai")
    assert (times(files), files["utc_offset_s"].item()) == (["05-01 22:00"], None)
    assert sites["clock_name"].item() == "recorder clock"
    for options in ({"clock_offset": "UTC"}, {"sites": "site,clock offset\ncards,0", "clock_offset": "5"}):
        assert times(placed(file("a.wav"), timezone="Asia/Shanghai", **options)[0]) == ["05-02 06:00"]


def test_a_stated_offset_is_kept_and_a_conflict_is_reported(placed):
    files, _ = placed(file("a.wav", clock_offset_s=0), sites="site,offset,tz\ncards,2,UTC", clock_offset="5")
    assert times(files) == ["05-01 22:00"]
    assert "gives another" in files["problem"].item()


@pytest.mark.parametrize(("zone", "offset_h"), [("Europe/Paris", 1), ("Europe/Dublin", 0)])
@pytest.mark.parametrize("eve", [datetime(2024, 3, 30, 22), datetime(2024, 10, 26, 22)])
def test_daylight_saving_neither_drops_nor_doubles_an_hour(placed, zone, offset_h, eve):
    starts = [eve + timedelta(hours=hour) for hour in range(6)]
    files, sites = placed(
        *(file(f"{start}.wav", str(start), clock_offset_s=0) for start in starts), timezone=zone
    )
    assert files["local_start_time"].to_list() == [start + timedelta(hours=offset_h) for start in starts]
    assert "standard time" in sites["clock_name"].item()


def test_an_unset_clock_stays_out_of_time_until_it_is_corrected(placed):
    rows = file("a/1.wav", "2000-01-01 00:10", clock_problem=UNSET_CLOCK), file("a/2.wav", None)
    files, _ = placed(*rows)
    assert (times(files), files["counted"].all(), files["problem"][0]) == ([None, None], True, UNSET_CLOCK)
    files, _ = placed(*rows, sites="site,start,correction\na,2024-05-01,8887 d 5 h")
    assert (times(files), files["counted"].all(), files["problem"][0]) == (["05-01 05:10", None], True, None)


MOVED = """site,recorder,start,end,timezone,habitat
Ridge,S4A01,2024-05-02 06:00,2024-05-10,Asia/Shanghai,oak
Valley,S4A01,2024-05-10,2024-05-20,Asia/Shanghai,
"""


@pytest.mark.parametrize(
    ("start_utc", "site", "excluded"),
    [
        ("2024-05-01 21:00", "Ridge", BEFORE),
        ("2024-05-01 22:00", "Ridge", None),
        ("2024-05-10 04:00", "Ridge", UNDECIDED),
        ("2024-05-10 16:00", "Valley", None),
        ("2024-05-20 15:59", "Valley", None),
        ("2024-05-20 16:00", "Valley", AFTER),
        (None, "Ridge", UNDECIDED),
    ],
)
def test_a_moved_recorder_follows_its_dates_in_local_time(placed, start_utc, site, excluded):
    files, sites = placed(file("a.wav", start_utc, recorder="s4a01", clock_offset_s=0), sites=MOVED)
    assert files.select("site", "excluded", "counted").row(0) == (site, excluded, excluded is None)
    assert sites["habitat"].item() == ("oak" if site == "Ridge" else None)


def test_only_the_deployed_part_of_a_long_file_counts(placed):
    files, _ = placed(
        file("a.wav", duration_s=43200), sites="site,start,end\ncards,2024-05-01 23:00,2024-05-01"
    )
    assert files.select("counted", "counted_from_s", "counted_to_s").row(0) == (True, 3600, 7200)


@pytest.mark.parametrize(
    ("folder", "recorder", "fits"),
    [
        *(
            (folder, "", True)
            for folder in ("ridge", "North\\Ridge\\", "./north", "cards", "E:\\old\\north\\ridge")
        ),
        *(("", recorder, True) for recorder in ("8570", "00008570", "Plot7")),
        *(("rid", "", False), ("south/ridge", "", False), ("", "857", False), ("ridge", "9999", False)),
    ],
)
def test_a_row_fits_by_folder_or_recorder(placed, folder, recorder, fits):
    row = file("north/ridge/Data/PLOT7_20240501_220000.wav", recorder="00008570")
    files, _ = placed(row, sites=f"site,folder,recorder\nListed,{folder},{recorder}")
    assert files["site"].item() == ("Listed" if fits else "ridge")


def test_the_more_exact_row_wins(placed):
    rows = file("a/1.wav"), file("a/b/1.wav"), file("a/b/2.wav", recorder="R")
    files, _ = placed(*rows, sites="site,folder,recorder\nby recorder,,R\ninner,b,\nouter,a,")
    assert files["site"].to_list() == ["outer", "inner", "by recorder"]


def test_a_typing_error_in_the_table_is_pointed_out(placed):
    placed(file("ridge/a.wav"), file("valley/a.wav"), sites="site,folder\nRidge,rigde\nValley,valley")
    idle, unlisted = placed.warnings
    assert ("'Ridge'" in idle, "'ridge'" in unlisted, "Valley" in idle + unlisted) == (True, True, False)


ORIGINAL = file("ridge/a.wav", recorder="S4A00001", audio_checksum=1, recording_id="same bytes")


@pytest.mark.parametrize(
    ("other", "is_copy"),
    [
        (file("backup/a.wav", recorder="S4A00001", audio_checksum=1, recording_id="same bytes"), True),
        (file("x/a.flac", audio_checksum=1), True),
        (file("x/renamed.wav", None, audio_checksum=1), True),
        (file("x/a.mp3", recorder="S4A00001", audio_checksum=2, duration_s=60.04), True),
        (file("x/a.flac", recorder="S4A00001", audio_checksum=2, duration_s=20, status="partial"), True),
        (file("ridge/a.opus", audio_checksum=2), True),
        (file("x/a.mp3", audio_checksum=2, edit_of="same bytes"), True),
        (file("ridge/a_owl.wav", audio_checksum=2, duration_s=3), True),
        (file("ridge/a_001.wav", "2024-05-01 22:00:00.001", duration_s=30), True),
        (file("x/b.wav", "2024-05-01 22:00:30", recorder="S4A00001", duration_s=30), True),
        (file("x/b.wav", "2024-05-01 22:00:30", recorder="S4A00002", duration_s=30), False),
        (
            file("x/b.wav", "2024-05-01 22:00:30", recorder="S4A00001", duration_s=9, time_source="name"),
            False,
        ),
        (file("x/b.wav", "2024-05-01 22:00:59", recorder="S4A00001", duration_s=30), False),
        (file("ridge/a_right.wav", audio_checksum=2), False),
        (file("x/a.wav", audio_checksum=2), False),
        (file("x/a.flac", audio_checksum=2), False),
        (file("x/a.flac", recorder="S4A00002", audio_checksum=2), False),
        (file("ridge/b.wav", "2024-05-01 23:00", recorder="S4A00001", audio_checksum=1), False),
        (file("ridge/second piece.wav", recorder="S4A00001", audio_checksum=2), False),
    ],
)
def test_a_copy_counts_once_at_the_site_of_its_original(placed, other, is_copy):
    files, sites = placed(other, ORIGINAL)
    assert files["counted"].to_list() == [not is_copy, True]
    if is_copy:
        assert files.select("copy_of", "excluded").row(0) == (ORIGINAL["file_id"], COPY)
        assert sites["site"].to_list() == ["ridge"]


@pytest.mark.parametrize("backup", [{"name": "backup/oak/a.wav"}, {"name": "oak/a.wav", "root": "/backup"}])
def test_a_backup_does_not_rename_the_site(placed, backup):
    files, _ = placed(file("oak/a.wav", audio_checksum=1), file(**backup, audio_checksum=1))
    assert files["site"].to_list() == ["oak", "oak"]


def test_of_two_copies_the_one_that_the_table_places_counts(placed):
    files, _ = placed(
        file("a/1.wav", audio_checksum=1), file("b/1.wav", audio_checksum=1), sites="site,folder\nB,b"
    )
    assert files.select("site", "counted").rows() == [("B", False), ("B", True)]


def test_seconds_that_overlap_the_previous_file_count_once(placed):
    starts = ["22:00:00", "22:01:00", "22:01:57", "22:10:00"]
    files, _ = placed(*(file(f"{start}.wav", f"2024-05-01 {start}", recorder="A") for start in starts))
    assert files.select("counted_from_s", "counted_to_s").rows() == [(0, inf), (0, inf), (3, inf), (0, inf)]
    assert "3.0 s before" in files["problem"][2]


@pytest.mark.parametrize("option", [{"timezone": "Mars/Olympus"}, {"clock_offset": "Europe/Paris"}])
def test_a_wrong_option_is_named(placed, option):
    with pytest.raises(WoodnoteError, match=r"`(timezone|clock_offset)=`: '\w+/\w+' is not"):
        placed(**option)


rows = st.builds(
    file,
    st.sampled_from(
        [f"{folder}{name}" for folder in ("", "a/", "a/Data/") for name in ("1.wav", "1.flac", "2.mp3")]
    ),
    st.sampled_from([None, "2024-05-01 22:00", "2024-05-15 00:00"]),
    root=st.sampled_from(["/", "/cards"]),
    recorder=st.sampled_from([None, "S4A01", "S4A00002"]),
    audio_checksum=st.sampled_from([None, 1, 2]),
    clock_offset_s=st.sampled_from([None, 0]),
    status=st.sampled_from(["ok", "partial", "skipped"]),
)


@given(
    found=st.lists(rows, max_size=8, unique_by=lambda row: row["file_id"]),
    sites=st.sampled_from([None, MOVED]),
)
def test_every_file_is_placed_once_whatever_the_order(placed, found, sites):
    files, site_rows = placed(*found, sites=sites)
    assert files["file_id"].to_list() == [row["file_id"] for row in found]
    assert set(files["site"]) == set(site_rows["site"]) and all(files["site"])
    assert set(files["copy_of"].drop_nulls()) <= set(files.filter(pl.col("copy_of").is_null())["file_id"])
    assert placed(*reversed(found), sites=sites)[0].reverse().equals(files)
