import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize_scalar
from scipy.stats import binom, binomtest, chi2

from woodnote.stats.proportions import Estimate, Strata, part_of_sum


def strata(sizes, yeses, counts):
    rates = np.divide(yeses, counts)
    return Strata(np.array(sizes, float), np.array(counts, float), rates, rates, rates)


@given(st.floats(0.05, 0.95), st.integers(1, 39), st.integers(1, 14))
def test_each_limit_is_where_the_profile_likelihood_falls_by_its_critical_value(size, first, second):
    share = strata([size, 1 - size], [first, second], [40, 15]).share()

    def deviance(value):
        def minus_log_likelihood(p):
            return -binom.logpmf(first, 40, p) - binom.logpmf(second, 15, (value - size * p) / (1 - size))

        bounds = max(0, (value - 1 + size) / size), min(1, value / size)
        return 2 * minimize_scalar(minus_log_likelihood, bounds=bounds, options={"xatol": 1e-9}).fun

    for limit in (share.low, share.high):
        assert deviance(limit) - deviance(share.value) == pytest.approx(chi2.ppf(0.95, 1), abs=0.01)


@pytest.mark.parametrize("count", [5, 30, 1000])
def test_with_no_yes_the_limit_is_the_exact_one_sided_bound(count):
    exact = binomtest(0, count, alternative="less").proportion_ci().high
    assert strata([1], [0], [count]).share() == Estimate(0, 0, pytest.approx(exact))


@given(st.floats(0, 1), st.integers(0, 20))
def test_a_stratum_that_was_heard_whole_only_shifts_the_interval(rate, yeses):
    alone = strata([100], [yeses], [20]).total()
    both = strata([100, 30], [yeses, rate * 1e13], [20, 1e13]).total()
    assert (both.low, both.high) == pytest.approx((alone.low + 30 * rate, alone.high + 30 * rate), abs=0.01)


def test_a_part_of_a_sum_has_fiellers_limits_where_the_totals_are_normal():
    found = part_of_sum(Estimate(30, 24, 36), Estimate(10, 6, 14))
    ratios = np.sort(np.roots([10**2 - 4**2, -2 * 30 * 10, 30**2 - 6**2]))
    assert (found.low, found.high) == pytest.approx(tuple(ratios / (1 + ratios)))
    assert part_of_sum(Estimate(30, 24, 36), Estimate(0, 0, 5)).high == 1
    assert part_of_sum(Estimate(0, 0, 3), Estimate(0, 0, 5)) is None
