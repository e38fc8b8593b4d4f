import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import maxboot as mb
from maxboot.core.inference.double_bootstrap import QuantileMap
from maxboot.core.inference.pooled import pool_replicates
from maxboot.core.resampling.replicates import StoredReplicates
from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.weights import Weights

RESAMPLER = Resampler(Weights("gaussian", 1, 1, seed=0))


def pool_values(values):
    columns = np.arange(len(values))
    stored = StoredReplicates(columns, values.astype("f"))
    return pool_replicates(stored, columns, RESAMPLER, values.shape[1], unit=1)


def test_pool_replicates_bounds_counts_within_bin_width():
    values = np.random.default_rng(0).standard_t(3, size=(50, 400))
    thresholds = np.array([0.5, 2.0, 3.3, 9.0])
    for tail, sign in zip(pool_values(values), (1, -1), strict=True):
        exact, loose = (
            (sign * values.ravel() >= factor * thresholds[:, None]).sum(axis=1)
            for factor in (1, 0.998)
        )
        counts = tail.count_at_least(thresholds)
        assert ((exact <= counts) & (counts <= loose)).all()


def test_quantile_map_matches_formula():
    rng, values = np.random.default_rng(0), np.array([-5.0, -3.0, 2.0, 4.0])
    first, second = (pool_values(rng.standard_t(dof, size=(200, 2000))) for dof in (8, 4))
    quantile_map = QuantileMap.from_pooled(first, second, dof=None)
    expected = stats.t.ppf(stats.t.cdf(values, 4), 8)
    np.testing.assert_allclose(quantile_map.apply_map(values), expected, rtol=0.04)
    np.testing.assert_allclose(quantile_map.invert_map(quantile_map.apply_map(values)), values)


@given(
    seed=st.integers(0, 999),
    n_rows=st.integers(8, 40),
    n_columns=st.sampled_from([1, 2, 30]),
    alternative=st.sampled_from(["two-sided", "greater", "less"]),
)
def test_conf_int_is_consistent_with_tests(seed, n_rows, n_columns, alternative):
    rng = np.random.default_rng(seed)
    X = rng.gamma(2, size=(n_rows, n_columns)) - 2 + rng.normal(size=n_columns)
    result = mb.means(X, alternative=alternative, n_resamples=399, rng=seed)
    (low, high), (lower, upper) = result.conf_int(), result.get_critical_values()
    np.testing.assert_allclose(low, result.estimate - upper * result.std_error)
    np.testing.assert_allclose(high, result.estimate - lower * result.std_error)
    assert (result.p_adjusted[(low > 0) | (high < 0)] <= 0.05).all()
    assert (result.p_adjusted >= result.p_value).all()
    assert (result.q_value > 0).all()

    opposite = {"two-sided": "two-sided", "greater": "less", "less": "greater"}[alternative]
    mirrored = mb.means(-X, alternative=opposite, n_resamples=399, rng=seed)
    np.testing.assert_allclose(mirrored.p_adjusted, result.p_adjusted, atol=0.0051)


@pytest.mark.parametrize(
    ("distribution", "n_rows"), [(stats.norm(), 12), (stats.t(3), 40), (stats.expon(-1), 30)]
)
def test_get_critical_values_approach_true_quantiles(distribution, n_rows):
    rng = np.random.default_rng(0)
    t = stats.ttest_1samp(distribution.rvs((n_rows, 200_000), random_state=rng), 0).statistic
    expected = np.quantile(t, [0.025 / 100, 1 - 0.025 / 100])
    results = [mb.means(distribution.rvs((n_rows, 100), random_state=rng), rng=0) for _ in range(9)]
    critical = np.median([np.median(result.get_critical_values(), 1) for result in results], 0)
    floor = stats.norm.isf(0.025 / 100)
    expected[1] = max(expected[1], min(floor, -expected[0]))
    np.testing.assert_allclose(critical, expected, rtol=0.12)


@pytest.mark.parametrize("kind", ["volcano", "manhattan"])
def test_plot_shows_every_column_once(kind):
    X = np.random.default_rng(0).normal(size=(30, 200))
    X[:, :20] += 0.8
    result = mb.means(X, rng=0)
    ax = result.plot(kind=kind)
    ax.figure.canvas.draw()
    x = np.concatenate([layer.get_offsets()[:, 0] for layer in ax.collections])
    np.testing.assert_allclose(
        np.sort(x), np.sort(result.estimate) if kind == "volcano" else range(200)
    )
    assert len(ax.collections[-1].get_offsets()) == (result.p_adjusted <= 0.05).sum()


def test_notes_report_unequal_critical_values():
    X = np.random.default_rng(0).exponential(size=(30, 100))
    assert "negative effects are harder" in mb.means(X, rng=0).notes[-1]
    assert not mb.means(X - X[::-1], rng=0).notes
