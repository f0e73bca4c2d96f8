import re
from datetime import date, datetime, timedelta
from pathlib import Path
from zoneinfo import ZoneInfo

import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from woodnote.errors import WoodnoteError
from woodnote.sites.cells import parse_coordinate, parse_correction
from woodnote.sites.sun import sun_times
from woodnote.sites.table import Deployment, Site, read_sites


def read(tmp_path, text):
    (tmp_path / "sites.csv").write_text(text, encoding="utf-8")
    return read_sites(tmp_path / "sites.csv")


def test_a_table_as_typed(tmp_path):
    table = read(
        tmp_path,
        "Survey 2024\n"
        "Site name;Serial;Deployed;Start time;Retrieved;Lat.;Long (°W);"
        "Zone;UTC offset;Correction (min);Habitat\n"
        "Ridge;S4A01;02/05/2024;14:30;13/05/2024;44,5;62,75;america/halifax;-3;-1,5;oak\n"
        "ridge;S4A02;14/05/2024;;;;;;;;birch\n",
    )
    assert table.deployments == [
        Deployment(
            3, "Ridge", None, "S4A01", datetime(2024, 5, 2, 14, 30), datetime(2024, 5, 14), -10800, -90
        ),
        Deployment(4, "Ridge", None, "S4A02", datetime(2024, 5, 14), None, None, None),
    ]
    assert [row.own_columns for row in table.deployments] == [{"Habitat": "oak"}, {"Habitat": "birch"}]
    assert table.sites == {
        "Ridge": Site(44.5, -62.75, ZoneInfo("America/Halifax"), {"Habitat": "oak; birch"})
    }


@pytest.mark.parametrize(
    "text",
    [
        *(
            "31°29′35.61″ N",
            "31°29'35.61\"N",
            "N 31 29 35,61",
            "31º 29’ 35.61’’",
            "31°29.5935′",
            "31:29:35.61",
        ),
        *("31.493225", "+31,493225°", "31.493225 n", "3.1493225E+01"),
    ],
)
def test_spellings_of_one_latitude(text):
    assert parse_coordinate(text, "latitude") == pytest.approx(31.493225)


@pytest.mark.parametrize("text", ["0°30′ W", "-0°30′", "−0.5", "W0.5", "-0.5 W"])
def test_the_sign_applies_to_minutes_too(text):
    assert parse_coordinate(text, "longitude") == -0.5


@pytest.mark.parametrize(
    ("header", "offset"),
    [
        ("recorder_serial,date_start,date_end,utc_offset_hours", "5.5"),
        ("AudioMoth ID,Deployment date,Retrieval date,Offset (min)", "330"),
        ("Serial no.,Start date (local),End date (local),clock_offset_s", "19800"),
        ("device,Deployed on,Retrieved on,recorder time zone", "UTC+5:30"),
        ("device,deployment_start,deployment_end,Offset from UTC", "+5:30"),
    ],
)
def test_usual_headings_are_not_taken_for_the_users_own(tmp_path, header, offset):
    table = read(tmp_path, f"site,{header}\na,A1,2024-05-01,2024-05-02,{offset}")
    assert table.deployments == [
        Deployment(2, "a", None, "A1", datetime(2024, 5, 1), datetime(2024, 5, 3), 19800, None)
    ]


def test_the_account_names_the_columns_that_are_used_and_the_dates_that_are_not(tmp_path, warned):
    table = read(
        tmp_path, "site,from,to,Latitude_WGS84,Longitude_WGS84,offset,burned\na,,,46.5,5.9,0,2019-08-01"
    )
    assert (table.sites["a"].latitude, table.sites["a"].longitude, warned) == (46.5, 5.9, [])
    assert table.account.endswith(
        "gives the dates from 'from' and 'to'; the position from 'Latitude_WGS84' and 'Longitude_WGS84'; "
        "the recorder's clock from 'offset'. The dates in 'burned' are not used."
    )


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("set out", "2024-05-01"),
        ("start,picked up", "2024-05-01,03/06/24"),
        ("pose", "1er mai 2024"),
        ("date", "45414"),
    ],
)
def test_dates_that_may_be_the_deployments_are_asked_about(tmp_path, warned, header, row):
    read(tmp_path, f"site,{header}\na,{row}")
    assert re.search(f"dates in '{header.split(',')[-1]}'.*in the field\\?.*'end'", warned[0])


@pytest.mark.parametrize(
    ("heading", "cell", "kind"),
    [
        *(("Breite", "46.5123", "coordinates"), ("UTM east", "723456", "coordinates")),
        *(
            ("fuseau", "Europe/Paris", "time zones"),
            ("set to", "UTC", "time zones"),
            ("in", "14:30", "times of day"),
        ),
        *(
            ("area", "45414", None),
            ("slope", "12°", None),
            ("zone", "north/south", None),
            ("latest", "3", None),
        ),
    ],
)
def test_other_unused_columns_are_named_if_they_could_matter(tmp_path, warned, heading, cell, kind):
    assert read(tmp_path, f"site,{heading}\na,{cell}").sites["a"].own_columns == {heading: cell}
    assert [f"The {kind} in '{heading}' are not used" in text for text in warned] == [True] * bool(kind)


def test_spellings_of_one_habitat_are_one_group(tmp_path):
    sites = read(tmp_path, "site,habitat\na,Old oak\nb,ｏld  OAK.\nc,NA\nd,none").sites
    assert [site.own_columns["habitat"] for site in sites.values()] == ["Old oak", "Old oak", None, "none"]


@pytest.mark.parametrize("library", [pl, pd])
def test_a_data_frame_is_a_sites_table(tmp_path, library):
    frame = library.DataFrame({"site": ["a"], "end": [date(2024, 5, 31)], "lat": [46.5], "lon": [-5.9]})
    assert read_sites(frame) == read(tmp_path, "site,end,lat,lon\na,2024-05-31,46.5,-5.9")


def test_a_zone_that_is_no_time_zone_is_the_users_own_column(tmp_path):
    assert read(tmp_path, "site,zone\na,buffer").sites["a"] == Site(own_columns={"zone": "buffer"})


@pytest.mark.parametrize("pair", ["31.5, -110.25", "31.5,-110.25", "31.5 -110.25", "31°30′ N 110°15′ W"])
def test_both_coordinates_in_one_cell(tmp_path, pair):
    assert read(tmp_path, f"site\tcoordinates\na\t{pair}").sites["a"] == Site(31.5, -110.25)


@pytest.mark.parametrize(
    ("text", "seconds"), [("-1:30", -5400), ("+0:02:15", 135), ("90 s", 90), ("1 d 2h", 93600), ("0", 0)]
)
def test_corrections(text, seconds):
    assert parse_correction(text) == seconds


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("site,lat,lon\na,110.3,31.5", "line 2: .*swapped"),
        ("site,lat,lon\na,31°75′,1", "not a latitude"),
        ("site,lat,lon\na,-31 N,1", "contradict"),
        ("site,lat,lon\na,31,", "only one of"),
        ("site,timezone\na,CST", "not a time zone"),
        ("site,timezone\na,UTC\na,Asia/Tokyo", "line 3: .*another time zone"),
        ("site,correction\na,5", "no unit"),
        ("site,clock offset (s)\na,8", "is it a clock correction"),
        ("site;correction\na;1,500 s", "thousands or decimals"),
        ("site,start,end\na,2024-05-02,2024-05-01", "ends before"),
        ("site,start,end\na,2024-01-01,03/04/2024", "line 2: as the deployment's end.*month first"),
        ("site,recorder\na,S4A01\nb,s4a01", "line 3: .*at the same time"),
        ("site,folder\n,x", "no site"),
        ("site,folder", "no sites"),
        ("site\n" + "a\n" * 10_001, "10,000 deployments"),
        ("site\n" + "a\n" * 201, "200 rows"),
    ],
    ids=range(16),
)
def test_a_mistake_is_named(tmp_path, text, message):
    with pytest.raises(WoodnoteError, match=message):
        read(tmp_path, text)


HEADINGS = [
    "folder",
    "recorder",
    "start",
    "end",
    "end time",
    "lat",
    "lon",
    "gps",
    "tz",
    "offset",
    "correction",
]
PIECES = [
    "2024-05-01",
    "13/05/2024",
    "10:30",
    "31",
    "9" * 30,
    ".5",
    ",",
    "°",
    "′",
    " ",
    "N",
    "-",
    "h",
    "E+99",
    "../",
]
cells = st.lists(st.sampled_from(PIECES) | st.text(max_size=1), max_size=4).map("".join)


@settings(max_examples=400)
@given(columns=st.dictionaries(st.sampled_from(HEADINGS), st.tuples(cells, cells), max_size=3))
def test_any_cells_give_sites_or_a_message(tmp_path, columns):
    rows = [("site", *columns), *zip("ab", *columns.values(), strict=True)]
    try:
        table = read(tmp_path, "\n".join("\t".join(row) for row in rows))
    except WoodnoteError as error:
        assert "sites.csv" in str(error)
    else:
        assert all(abs(site.latitude or 0) <= 90 for site in table.sites.values())


def test_sunrise_and_sunset():
    # London at midsummer: 04:43 and 21:21 British Summer Time.
    sunrise, sunset = sun_times(date(2024, 6, 21), 51.507, -0.128, 3600)
    assert abs(sunrise - datetime(2024, 6, 21, 4, 43)) < timedelta(minutes=2)
    assert abs(sunset - datetime(2024, 6, 21, 21, 21)) < timedelta(minutes=2)
    assert sun_times(date(2024, 6, 21), 69.65, 18.96, 7200) == (None, None)  # Tromsø's midnight sun


def test_the_manuals_example(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/sites.md").read_text(encoding="utf-8")
    table = read(tmp_path, manual.split("```csv")[1].split("```")[0])
    assert [row.correction_s for row in table.deployments] == [None, -90, -90]
    assert table.sites["Ridge"].latitude == pytest.approx(31.493225)
