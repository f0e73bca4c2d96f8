import pytest

from tests.reporting.surveys import birds_between, schedule
from tests.results.factory import make_results
from woodnote.stats.daylight import clock_warnings, dawns
from woodnote.stats.deployments import sun_table
from woodnote.stats.survey import Survey

# On 6 May the sun rises here at about 05:50 and sets at about 19:20, Beijing time.
SHENNONGJIA = {"latitude": 31.49, "longitude": 110.36}


def warnings_of(folder, heard, *, hours=range(24), place=SHENNONGJIA, **reading):
    recordings = schedule("oak", every_min=30, duration_s=5, hours=hours, heard=heard, **place)
    survey = Survey.of(make_results(folder, recordings, **reading))
    sun = sun_table(survey.daily, survey.results.sites)
    return clock_warnings(dawns(survey, sun), survey.results.files)


@pytest.mark.parametrize(("first", "end", "words"), [(21, 11, "9 hours before"), (10, 13, "4 hours after")])
def test_a_dawn_hours_from_sunrise_is_a_wrong_clock(tmp_path, first, end, words):
    (warning,) = warnings_of(tmp_path, birds_between(first, end))
    assert "oak looks wrong" in warning and words in warning and "`clock_offset=`" in warning


def test_an_offset_that_the_files_state_needs_a_correction_instead(tmp_path):
    (warning,) = warnings_of(
        tmp_path, birds_between(21, 11), place=SHENNONGJIA | {"clock_offset_s": 8 * 3600}
    )
    assert "give a clock correction" in warning and "`clock_offset=`" not in warning


def test_giving_the_offset_ends_the_warning(tmp_path):
    assert not warnings_of(tmp_path, birds_between(21, 11), clock_offset="UTC")


def rain_until_noon(start):
    return {"scores": {"rain": float(start.hour < 12), "birds": float(12 <= start.hour < 19)}}


def dawn_and_dusk(start):
    return {"scores": {"birds": float(start.hour in (6, 7, 8, 18, 19))}}


@pytest.mark.parametrize(
    "case",
    [
        {"heard": birds_between(5, 19)},
        {"heard": birds_between(0, 0)},
        {"heard": birds_between(0, 24)},
        {"heard": rain_until_noon},
        {"heard": dawn_and_dusk, "hours": (6, 7, 8, 16, 17, 18, 19)},
        {"heard": birds_between(21, 11), "place": {}},
        {"heard": birds_between(21, 11), "place": {"latitude": 78.2, "longitude": 15.6}},
    ],
    ids=["right", "no birds", "always birds", "wet morning", "dusk chorus", "no position", "midnight sun"],
)
def test_a_clock_is_not_blamed_without_evidence(tmp_path, case):
    assert not warnings_of(tmp_path, **case)
