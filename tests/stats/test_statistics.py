from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.reporting.surveys import birds_between, schedule
from tests.results.factory import make_results, recording
from woodnote.stats import coexistence, disagreement
from woodnote.stats.comparison import compare_sites
from woodnote.stats.estimates import estimate
from woodnote.stats.summaries import Measure
from woodnote.stats.survey import Survey

BIRDS = Measure("source", "birds")


def days_of(shares, seconds):
    dates = [date(2024, 5, 1) + timedelta(days=n) for n in range(len(shares))]
    seconds = np.broadcast_to(seconds, len(shares)).astype(float)
    return pl.DataFrame({"date": dates, "recorded_s": seconds, "total:source:birds": shares * seconds})


def test_equal_days_give_students_interval_however_many_windows_they_hold():
    shares = np.array([0.4, 0.55, 0.5, 0.62, 0.45])
    expected = stats.ttest_1samp(shares, 0).confidence_interval()
    for seconds in (10, 86_400):
        row = estimate(days_of(shares, seconds), [BIRDS], []).row(0, named=True)
        assert (row["low"], row["high"], row["samples"]) == pytest.approx((*expected, 5))


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(1, 86_400)), min_size=1, max_size=12))
def test_an_interval_holds_the_share_of_recorded_time_and_needs_three_days(days):
    shares, seconds = map(np.array, zip(*days, strict=True))
    row = estimate(days_of(shares, seconds), [BIRDS], []).row(0, named=True)
    assert row["mean"] == pytest.approx(np.average(shares, weights=seconds))
    assert (row["low"] is None) == (len(days) < 3)
    assert row["low"] is None or 0 <= row["low"] <= row["mean"] <= row["high"] <= 1


def compared_birds(folder, recordings):
    hours = coexistence.hours_by_company(Survey.of(make_results(folder, recordings)))
    return coexistence.compare(hours, []).filter(label="birds").row(0, named=True)


def test_birds_and_people_who_only_share_the_daylight_show_no_effect(tmp_path):
    def heard(start):
        people = np.arange(12) < (8 if start.hour == 12 else 4)
        birds = np.arange(12) % 4 < (3 if start.hour == 12 else 1)
        return {"scores": {"speech": people, "birds": birds}}

    row = compared_birds(tmp_path, schedule("oak", days=4, hours=(2, 12), heard=heard))
    # Pooled over both hours, birds would be 7/12 with people and 5/12 without.
    assert (row["with_people"], row["without_people"]) == pytest.approx((0.5, 0.5))


def test_the_difference_and_its_interval_are_those_of_leaving_out_each_date(tmp_path):
    rng = np.random.default_rng(3)
    people = rng.random((6, 3, 12)) < 0.4
    birds = rng.random((6, 3, 12)) < np.where(people, 0.3, 0.7)

    def difference(days):
        sides = [(birds[days, h][people[days, h]], birds[days, h][~people[days, h]]) for h in range(3)]
        weights = [1 / (1 / len(a) + 1 / len(b)) for a, b in sides]
        return np.average([a.mean() - b.mean() for a, b in sides], weights=weights)

    def heard(start):
        at = (start.day - 6, start.hour)
        return {"scores": {"vehicle": people[at], "birds": birds[at]}}

    row = compared_birds(tmp_path, schedule("oak", days=6, hours=range(3), heard=heard))
    left_out = [difference(np.arange(6) != day) for day in range(6)]
    margin = stats.t.ppf(0.975, 5) * np.sqrt(5 * np.var(left_out))
    whole = difference(np.arange(6))
    assert (row["difference"], row["low"], row["high"]) == pytest.approx(
        (whole, whole - margin, whole + margin)
    )


def test_each_interval_below_zero_gets_what_was_heard_in_it(tmp_path):
    minutes = {"speech": [1, 0, 0, 0, 0, 0], "wind": [1, 1, 1, 0, 0, 1], "mammals": [0, 0, 1, 1, 0, 0]}
    scores = {label: np.repeat(heard, 12) for label, heard in minutes.items()}
    rows = recording(duration_s=360, scores=scores, indices={"ndsi_max": [-0.5] * 5 + [0.1]})
    verdicts = disagreement.verdicts(Survey.of(make_results(tmp_path, [rows]))).sort("time")
    assert verdicts.filter(index="ndsi_max")["verdict"].to_list() == [
        *("People", "Wind or rain", "Animals, with wind or rain", "Animals", "None of these"),
        "NDSI at or above 0",
    ]


def test_a_dawn_only_schedule_does_not_make_a_site_look_richer(tmp_path):
    dawn = birds_between(5, 9)
    recordings = [*schedule("all day", heard=dawn), *schedule("dawn only", hours=range(4, 12), heard=dawn)]
    comparison = compare_sites(Survey.of(make_results(tmp_path, recordings)))
    birds = comparison.by_site.filter(measure=BIRDS.key)
    assert birds.filter(hours="all")["mean"].to_list() == pytest.approx([1 / 6, 0.5])
    assert birds.filter(hours=comparison.fair_hours)["mean"].to_list() == [0.5, 0.5]


def test_sites_are_the_samples_of_a_habitat(tmp_path):
    table = tmp_path / "sites.csv"
    table.write_text("site,habitat\na,beech\nb,beech\nc,beech\nd,spruce\n")
    recordings = [
        rows
        for site, windows in zip("abcd", (5, 6, 7, 1), strict=True)
        for rows in schedule(site, days=4, hours=[6], scores={"birds": np.arange(12) < windows})
    ]
    comparison = compare_sites(Survey.of(make_results(tmp_path / "results", recordings, sites=table)))
    beech, spruce = comparison.by_column.filter(measure=BIRDS.key).rows(named=True)
    expected = stats.ttest_1samp(np.array([5, 6, 7]) / 12, 0).confidence_interval()
    assert (beech["low"], beech["high"]) == pytest.approx(expected)
    assert (spruce["samples"], spruce["low"]) == (1, None)
