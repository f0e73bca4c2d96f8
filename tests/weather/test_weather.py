from contextlib import suppress
from datetime import datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.reporting.surveys import schedule
from tests.results.factory import make_results
from woodnote.errors import WoodnoteError
from woodnote.stats.survey import Survey
from woodnote.stats.weather import join_weather
from woodnote.weather.station import read_station

# Each says that on 16 May 2024, at UTC+8, 2.54 mm fell from 07:00 to 08:00 in a wind of 5 m/s, and none in
# the hours before and after.
EXPORTS = {
    "plain": """time,rain (mm),wind speed (m/s)
2024-05-16 07:00,0,1
2024-05-16 08:00,2.54,5
2024-05-16 09:00,0,1""",
    "split, semicolons": """Forest station
Datum;Uhrzeit;Niederschlag [mm];Windrichtung [°];Windgeschwindigkeit [km/h]
16.05.2024;07:00;0,0;200;3,6
16.05.2024;08:00;2,54;210;18,0
16.05.2024;09:00;0,0;220;3,6""",
    "stamped with starts": """Start time,Précipitations (mm),Direction du vent,Vent moyen (km/h)
2024-05-16 06:00,0,200,3.6
2024-05-16 07:00,2.54,210,18
2024-05-16 08:00,0,220,3.6""",
    "Chinese": """观测时间,小时雨量（毫米）,极大风速（米/秒）,平均风速（米/秒）
2024/5/16 7:00,0,9,1
2024/5/16 8:00,2.54,9,5
2024/5/16 9:00,0,9,1""",
    "HOBO": """"Plot Title: Ridge"
"#","Date Time, GMT+00:00","Gust Speed, mph","Wind Speed, mph (LGR S/N: 1)","Rain, in (LGR S/N: 1)"
1,05/15/24 11:00:00 PM,9,2.2,0.00
2,05/16/24 12:00:00 AM,20,11.185,0.10
3,05/16/24 01:00:00 AM,9,2.2,0.00""",
    "Campbell": """"TOA5","Ridge","CR1000","1","CR1000.Std.32","CPU:ridge.CR1","1","Table1"
"TIMESTAMP","RECORD","WS_ms_Max","WS_ms_Avg","Rain_mm_Tot"
"TS","RN","meters/second","meters/second","mm"
"","","Max","Avg","Tot"
"2024-05-16 07:00:00",0,3,"NAN",0
"2024-05-16 07:30:00",1,9,4,2
"2024-05-16 08:00:00",2,9,6,0.54
"2024-05-16 08:30:00",3,3,1,0""",
    "Open-Meteo": """latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation
31.5,110.4,1200.0,3600,Europe/London,GMT+1

time,precipitation_probability (%),precipitation (mm),wind_speed_10m (km/h)
2024-05-16T00:00,5,0.00,3.6
2024-05-16T01:00,90,2.54,18.0
2024-05-16T02:00,5,0.00,3.6""",
    "compact UTC stamps": """STATIONS_ID;MESS_DATUM;QN_8;R1 (mm);FF (m/s);eor
44;2024051523;3;0.0;-999;eor
44;2024051600;3;2.54;5.0;eor
44;2024051601;3;0.0;1.0;eor""",
    "running total, units in cells": """Date,Time,Wind,Wind Speed,Precip. Rate.,Precip. Accum.
2024-05-16,6:00 AM,SW,1 kt,0.00 in,0.30 in
,7:00 AM,SW,1 kt,0.00 in,0.30 in
,8:00 AM,W,9.72 kt,0.52 in,0.40 in
,9:00 AM,W,1 kt,0.00 in,0.00 in""",
    "two-row header": """\t\tTemp\tWind\tHi\t\tRain
Date\tTime\tOut\tSpeed\tSpeed\tRain\tRate
\t\t°C\tm/s\tm/s\tmm\tmm/h
5/16/24\t7:00a\t12\t---\t---\t0\t0
5/16/24\t8:00a\t12\t5\t9\t2.54\t30
5/16/24\t9:00a\t12\t1\t2\t0\t0""",
    "a column for each part": """Station,Year,Month,Day,Hour,Precip. Amount (0.1 mm),Wind Spd (km/h)
OAK,2024,5,16,7,T,9999
OAK,2024,5,16,8,25.4,18
Oak,2024,5,16,9,0,M
elsewhere,2024,5,16,8,70,70
Total,,,,,95.4,""",
    "a spreadsheet's numbers": """Date,Time,Rainfall (cm),Wind speed (m/s)
45428,700,0,#DIV/0!
45428,0.333333,0.254,5
45428,0900,0,1""",
    "offsets in cells, a rate": """timestamp,Rain (mm/h),wind (m/s)
2024-05-15T23:00:00Z,0,1
2024-05-15T23:30:00Z,5.08,5
2024-05-16T00:00:00Z,0,5
2024-05-16T00:00:00Z,0,5
2024-05-16T00:30:00Z,0,1""",
}


def survey_of(folder, first=datetime(2024, 5, 16), **options):
    def heard(start):
        return {"scores": {"rain": float(start.hour == 7)}}

    recordings = schedule("oak", first=first, every_min=30, hours=(6, 7, 8), heard=heard)
    return Survey.of(make_results(folder, recordings, **options))


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return survey_of(tmp_path_factory.mktemp("results"), clock_offset="+8", timezone="Asia/Shanghai")


def station_of(folder, text):
    path = folder / "weather.csv"
    path.write_text(text, encoding="utf-8")
    return read_station(path)


@pytest.mark.parametrize("name", EXPORTS)
def test_every_export_gives_the_same_hours(tmp_path, survey, name):
    weather = join_weather(survey, station_of(tmp_path, EXPORTS[name]))
    rain, wind = (weather.periods.filter(source=source) for source in ("rain", "wind"))
    assert weather.units == {"rain": "mm/h", "wind": "m/s"}
    assert rain["time"].dt.hour().to_list() == [6, 7, 8]
    assert rain["measured"].to_list() == pytest.approx([0, 2.54, 0])
    assert rain["heard"].to_list() == [0, 1, 0]
    assert wind["measured"].max() == pytest.approx(5, abs=0.01)
    assert wind.filter(measured=wind["measured"].max())["time"].item().hour == 7


def test_daily_rows_cover_their_own_date_and_an_unnamed_unit_is_not_guessed(tmp_path, survey):
    text = "date,daily rain\n2024-05-15,1\n2024-05-16,12\n2024-05-17,3"
    weather = join_weather(survey, station_of(tmp_path, text))
    assert weather.periods.select("measured", "heard").rows() == [(12, pytest.approx(1 / 3))]
    assert weather.units == {"rain": "table’s unit/day"}


def test_a_counter_is_recognised_without_its_name(tmp_path, survey):
    levels = [10] * 4 + [11] * 4 + [14] * 4
    text = "time,rain mm\n" + "\n".join(f"2024-05-16 {hour}:00,{mm}" for hour, mm in enumerate(levels))
    assert join_weather(survey, station_of(tmp_path, text)).periods["measured"].to_list() == [0, 3, 0]


def test_a_table_that_ends_in_a_rising_storm_is_no_counter(tmp_path, survey):
    text = "time,rain mm\n" + "\n".join(f"2024-05-16 {hour}:00,{max(hour - 6, 0)}" for hour in range(10))
    assert join_weather(survey, station_of(tmp_path, text)).periods["measured"].to_list() == [1, 2, 3]


def test_readings_that_fit_no_site_are_named(tmp_path, survey):
    notes = join_weather(survey, station_of(tmp_path, EXPORTS["a column for each part"])).notes
    assert "The readings of elsewhere are not used" in notes[-1]


@pytest.mark.parametrize(("skips_an_hour", "wet_stamp"), [(True, 8), (False, 7)])
def test_local_stamps_follow_daylight_saving_only_if_the_logger_does(tmp_path, skips_an_hour, wet_stamp):
    survey = survey_of(tmp_path / "results", datetime(2024, 4, 1), clock_offset="+2", timezone="Europe/Paris")
    stamps = [
        datetime(2024, 3, 31) + timedelta(hours=hour) for hour in range(40) if hour != 2 or not skips_an_hour
    ]
    text = "time,rain mm\n" + "\n".join(f"{at},{4 * (at.hour == wet_stamp)}" for at in stamps)
    periods = join_weather(survey, station_of(tmp_path, text)).periods
    assert periods.select("measured", "heard").rows() == [(0, 0), (4, 1), (0, 0)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("time,temperature\n2024-05-16 07:00,3", "no column of rain or wind"),
        ("rain,wind\n1,2", "no column of dates"),
        ("time,rain\n05/06/2024 07:00,1", "line 2.*day or its month first"),
        ("time,rain\n2024-05-16 07:00,heavy", "line 2.*'heavy' is not a number"),
        ("time,rain\n2023-05-16 07:00,1", "2023-05-16 07:00.*match none of the recordings"),
        ("site,time,rain\na,2024-05-16 07:00,1\nb,2024-05-16 07:00,1", "'a', 'b'.*not those.*'oak'"),
        ("time,rain\n2024-05-16 07:00,1\n2024-05-16 07:00,2", "different readings with the same time"),
    ],
)
def test_a_table_that_cannot_be_used_is_explained(tmp_path, survey, text, words):
    with pytest.raises(WoodnoteError, match=f"weather.csv.*{words}"):
        join_weather(survey, station_of(tmp_path, text))


def test_utc_stamps_are_never_laid_on_a_recorder_clock(tmp_path):
    with pytest.raises(WoodnoteError, match="`clock_offset="):
        join_weather(survey_of(tmp_path / "results"), station_of(tmp_path, EXPORTS["HOBO"]))


SCRAPS = st.sampled_from(
    [*',;\t\n"-:./ 09TZ', "", "UTC+99", "1e999", "24:00", "rain", "date", "site", "9" * 30]
)


@given(
    st.sampled_from(list(EXPORTS.values())),
    st.lists(st.tuples(st.integers(0, 400), st.integers(0, 9), SCRAPS | st.text(max_size=4)), max_size=3),
)
def test_a_damaged_export_gives_a_result_or_a_message(tmp_path, survey, text, edits):
    for place, length, scrap in edits:
        text = text[: place % len(text)] + scrap + text[place % len(text) + length :]
    with suppress(WoodnoteError):
        assert join_weather(survey, station_of(tmp_path, text)).periods["measured"].min() >= 0
