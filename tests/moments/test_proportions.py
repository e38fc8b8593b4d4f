import numpy as np
import pytest
from scipy import stats

import maxboot as mb
from maxboot.moments.proportions import EventCounts, ProportionTests


def make_indicators(n, counts):
    return (np.arange(n)[:, None] < np.array(counts)).astype(float)


@pytest.mark.parametrize("alternative", ["greater", "less"])
def test_means_exact_tests_match_scipy(alternative):
    counts, others = [1, 4, 19], [0, 12, 3]
    X, Y = make_indicators(60, counts), make_indicators(60, others)[::-1]
    single = mb.means(5 + 3 * X[:, 1:], null=5.3, alternative=alternative)
    tests = [stats.binomtest(k, 60, 0.1, alternative) for k in counts[1:]]
    np.testing.assert_allclose(single.p_value, [test.pvalue for test in tests])
    limit_index = int(alternative == "less")
    limits = [5 + 3 * test.proportion_ci()[limit_index] for test in tests]
    np.testing.assert_allclose(single.conf_int(simultaneous=False)[limit_index], limits)

    pairs = list(zip(counts, others, strict=True))
    fisher = [stats.fisher_exact([[a, 60 - a], [b, 60 - b]], alternative)[1] for a, b in pairs]
    np.testing.assert_allclose(mb.means(X, Y, alternative=alternative).p_value, fisher)
    mcnemar = [stats.binomtest(a, a + b, 0.5, alternative).pvalue for a, b in pairs]
    np.testing.assert_allclose(
        mb.means(X, Y, paired=True, alternative=alternative).p_value, mcnemar
    )


def test_means_uses_sign_test_for_boundary_null():
    result = mb.means(make_indicators(50, [3, 20]))
    np.testing.assert_allclose(result.p_value, [2 * 0.5**3, 2 * 0.5**20])
    assert (result.conf_int()[0] > 0).tolist() == [False, True]


@pytest.mark.parametrize("layout", ["two", "paired"])
@pytest.mark.parametrize("rates", [(0.02, 0.02), (0.3, 0.05), (0.1, 0.6)])
def test_compute_interval_covers_differences_exactly(layout, rates):
    n, truth = 30, rates[0] - rates[1]
    events, other_events = (grid.ravel() for grid in np.indices((n + 1, n + 1)))
    probabilities = stats.binom.pmf(events, n, rates[0]) * stats.binom.pmf(
        other_events, n, rates[1]
    )
    if layout == "paired":
        events, other_events = (
            events[events + other_events <= n],
            other_events[events + other_events <= n],
        )
        probabilities = stats.multinomial.pmf(
            np.c_[events, other_events, n - events - other_events], n, [*rates, 1 - sum(rates)]
        )
    counts = EventCounts(*np.array(np.broadcast_arrays(0.0, 1, events, n, other_events, n)))
    columns = np.arange(len(events))
    tests = ProportionTests(layout, columns, counts, np.full(len(events), truth))
    for level in 0.95, 0.999:
        low, high = tests.compute_interval(columns, level, "two-sided")
        assert probabilities @ ((low <= truth) & (truth <= high)) >= level
        assert (
            probabilities @ (tests.compute_p_values(columns, "two-sided") <= 1 - level) <= 1 - level
        )


def test_means_single_nonzero_value_is_not_a_proportion():
    X = np.column_stack([0.01 * make_indicators(100, [1]), make_indicators(100, [1])])
    assert list(mb.means(X, null=0.05).excluded) == ["x0"]


def test_means_compares_different_constant_samples():
    X, Y = np.full((12, 1), 3.0), np.full((12, 1), 5.0)
    for bootstrap in "empirical", "permutation":
        assert mb.means(X, Y, bootstrap=bootstrap, rng=0).p_adjusted < 0.002
