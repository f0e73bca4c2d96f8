import pytest
from hypothesis import given
from hypothesis import strategies as st

from woodnote.tables.values import format_offset, parse_number, parse_numbers, parse_offset


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1.5", "−2", "+3e2", "", "NA", ".5"], [1.5, -2, 300, None, None, 0.5]),
        (["1,5", "1.234,5", "1.234", "0,125"], [1.5, 1234.5, 1234, 0.125]),
        (["1.5", "1,234.5", "1,234"], [1.5, 1234.5, 1234]),
        (["1,234,567", "1,234"], [1234567, 1234]),
        (["1\u00a0234,5", "1'234"], [1234.5, 1234]),
        (["1.234", "7"], [1.234, 7]),
    ],
)
def test_numbers(cells, numbers):
    assert parse_numbers(cells) == numbers


@pytest.mark.parametrize("text", ["inf", "1e999", "1_000", "1,2,3", "3 mm", "#DIV/0!"])
def test_what_is_not_a_number(text):
    with pytest.raises(ValueError, match="not a number"):
        parse_number(text)


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("Z", 0),
        ("utc", 0),
        ("8", 8),
        ("GMT + 8", 8),
        ("−03:30", -3.5),
        ("-0:30", -0.5),
        ("+0545", 5.75),
        ("5,5", 5.5),
    ],
)
def test_offsets(text, hours):
    assert parse_offset(text) == hours * 3600


@pytest.mark.parametrize("text", ["", "+", "15", "5.30", "28800", "CST", "Europe/Paris"])
def test_what_is_not_an_offset(text):
    with pytest.raises(ValueError, match="not an offset"):
        parse_offset(text)


@given(quarters=st.integers(-56, 56))
def test_an_offset_reads_back(quarters):
    assert parse_offset(format_offset(quarters * 900)) == quarters * 900
