from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from woodnote.tables.dates import has_time_of_day, parse_times
from woodnote.tables.values import CellError

DAYS = ["2024-05-02", "2024/5/2", "20240502", "2.5.2024", "2 May 2024", "02-May-24", "May 2nd, 2024"]
MORE_DAYS = ["Thursday, 2 May 2024", "2024-May-02", "2024年5月2日", "45414"]
TIMES = ["2024-05-02T18:00", "2024-05-02 6:00 PM", "2.5.2024 18h00", "2 May 2024 at 6 p.m.", "45414.75"]
MORE_TIMES = ["2024050218", "202405021800", "20240502_180000", "2024年5月2日18:00", "2024/05/02 18:00:00,0"]


@pytest.mark.parametrize("cell", DAYS + MORE_DAYS + TIMES + MORE_TIMES)
def test_spellings_of_one_day(cell):
    timed = cell in TIMES + MORE_TIMES
    assert (parse_times([cell]), has_time_of_day(cell)) == ([datetime(2024, 5, 2, 18 * timed)], timed)


@pytest.mark.parametrize(
    ("cell", "iso"),
    [
        ("2024-05-02 24:00", "2024-05-03T00:00:00"),
        ("2024-05-02 12:30 AM", "2024-05-02T00:30:00"),
        ("2024-05-02T18:00Z", "2024-05-02T18:00:00+00:00"),
        ("2 May 2024 18:00 UTC+8", "2024-05-02T18:00:00+08:00"),
        ("2024/05/02 18:00:00 -0330", "2024-05-02T18:00:00-03:30"),
        ("1714672800", "2024-05-02T18:00:00+00:00"),
    ],
)
def test_midnights_and_offsets(cell, iso):
    assert parse_times([cell])[0].isoformat() == iso


def test_the_column_decides_between_day_first_and_month_first():
    assert parse_times(["02/05/2024", "", "13/05/2024"])[:2] == [datetime(2024, 5, 2), None]
    assert parse_times(["02/05/2024", "05/13/2024"])[0] == datetime(2024, 2, 5)
    assert parse_times(["05/05/2024"]) == [datetime(2024, 5, 5)]


def test_a_short_year_is_read_where_its_place_is_certain():
    assert parse_times(["24-05-13"], ["ymd"]) == parse_times(["24年5月13日"]) == [datetime(2024, 5, 13)]
    assert parse_times(["13/5/24", "2/6/24"]) == parse_times(["05/13/24", "06/02/24"])


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["2024-05-01", "02/05/2024"], "day or its month first"),
        (["", "13/05/2024", "05/13/2024"], "mixes"),
        (["", "2024-02-30"], "not a date"),
        (["", "24-05-01", "24-05-30"], "its day or its year first"),
        (["", "24.05.13"], "its day or its year first"),
        (["", "11/05/12"], "its day, its month or its year first"),
        (["", "2024-05-02 25:00"], "not a date"),
        (["", "May 2024"], "not a date"),
    ],
)
def test_doubt_is_never_guessed_away(cells, message):
    with pytest.raises(CellError, match=message) as raised:
        parse_times(cells)
    assert raised.value.index == 1


PIECES = [
    "2024",
    "05",
    "13",
    "0",
    "9" * 12,
    "-",
    "/",
    ".",
    ":",
    " ",
    "T",
    "Z",
    "+",
    "pm",
    "May",
    "²",
    "٣",
    "年",
]


@settings(max_examples=500)
@given(cell=st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_cell_gives_a_plausible_time_or_a_message(cell):
    try:
        (time,) = parse_times([cell])
    except CellError as error:
        assert error.index == 0
    else:
        assert time is None or 1900 <= time.year <= 2201
