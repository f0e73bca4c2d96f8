"""The statistics of contrasts, against statsmodels and in simulated surveys."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from statsmodels.regression.linear_model import WLS
from statsmodels.stats.multitest import multipletests

from tests.stats.simulated import BIRDS, COMPARISONS, claims_falsely, covers, no_audio, survey
from woodnote.stats.contrasts.conclusions import holm
from woodnote.stats.contrasts.estimates import contrasts
from woodnote.stats.contrasts.regression import Regression, Replicates


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_the_regression_is_statsmodels_with_a_term_for_each_stratum(seed):
    random = np.random.default_rng(seed)
    site, stratum = (random.permutation(np.arange(200) % count) for count in (8, 15))
    terms = np.column_stack([site % 2, random.normal(size=200)])
    weight, values = random.uniform(0.1, 1, 200), random.normal(size=200) + random.normal(size=8)[site]
    regression = Regression(terms, np.array([1.0, 0]), weight, stratum)
    model = WLS(values, np.hstack([terms, np.eye(15)[stratum]]), weight)
    fit = model.fit(cov_type="cluster", cov_kwds={"groups": site, "use_correction": False})
    scores = np.bincount(site, regression.coefficients * regression.residuals(values))
    assert regression.coefficients @ values == pytest.approx(fit.params[0])
    assert np.sqrt(scores @ scores) == pytest.approx(fit.bse[0])

    # With independent site effects of variance 1, the corrected variance is right on average.
    replicates, effects = Replicates(regression, site, site), np.eye(8)[:, site]
    expected = sum(replicates.variance(regression.coefficients * regression.residuals(e)) for e in effects)
    assert expected == pytest.approx(((effects @ regression.coefficients) ** 2).sum())


def test_unequal_groups_have_bell_and_mccaffreys_degrees_of_freedom():
    # Imbens and Kolesár (2016) give the closed form for two groups.
    few, many = 3, 27
    site = np.arange(few + many)
    regression = Regression((site < few)[:, None] * 1.0, np.ones(1), np.ones(len(site)), site * 0)
    df = (few + many) ** 2 * (few - 1) * (many - 1) / (few**2 * (few - 1) + many**2 * (many - 1))
    assert Replicates(regression, site, site).df == pytest.approx(df)


@settings(max_examples=10)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=20))
def test_equal_weights_give_holms_own_procedure(p):
    assert holm(np.array(p), np.full(len(p), 0.3)) == pytest.approx(multipletests(p, method="holm")[1])


def test_a_test_has_its_weights_part_of_the_error():
    assert holm(np.array([0.04, 0.02]), np.array([0.9, 0.1])) == pytest.approx([0.04 / 0.9, 0.04 / 0.9])


@settings(max_examples=4)
@given(st.integers(0, 1000), st.sampled_from(["habitats", "gradient", "before and after"]))
def test_what_all_sites_share_in_an_hour_changes_nothing(seed, design):
    hours, _ = survey(seed, design)
    [before] = contrasts(hours, COMPARISONS[design], [BIRDS], no_audio)
    shared = pl.col("time").hash(seed) % 100 / 100
    vars(hours)["windows"] = hours.windows.with_columns(BIRDS.total + shared * BIRDS.weight)
    [after] = contrasts(hours, COMPARISONS[design], [BIRDS], no_audio)
    assert (after.low, after.high) == pytest.approx((before.low, before.high))


def test_intervals_hold_the_truth_about_95_times_in_100():
    """benchmarks/contrast_intervals.py runs enough surveys to tell 93% from 97%."""
    found = [covers(seed, design) for design in COMPARISONS for seed in range(12)]
    assert None not in found
    assert 0.88 <= np.mean(found) < 1


def test_a_survey_with_no_effect_seldom_has_one_claimed():
    assert sum(claims_falsely(seed, "habitats") for seed in range(15)) <= 2
