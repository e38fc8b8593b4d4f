import numpy as np
import pytest
from scipy import stats

import maxboot as mb
from studies.margins import draw_columns

X = np.random.default_rng(1).lognormal(0, 1.5, size=(50, 40))


def test_conf_int_matches_lognormal_limit():
    x = X[:, 0]
    low, median, high = np.quantile(x, [0, 0.5, 1])
    threshold = (low * high - median**2) / (low + high - 2 * median)
    logs = np.log(x - threshold)
    variance = logs.var(ddof=1)
    margin = np.hypot(
        stats.t.isf(0.025, 49) * np.sqrt(variance / 50),
        variance / 2 * (49 / stats.chi2.ppf(0.025, 49) - 1),
    )
    expected = threshold + np.exp(logs.mean() + variance / 2 + margin)
    result = mb.means(x, rng=0)
    assert result.conf_int()[1] == pytest.approx(expected, rel=0.005)
    assert "lognormal" in result.method
    lower, _ = result.get_critical_values()
    assert result.estimate - lower * result.std_error == pytest.approx(result.conf_int()[1])


@pytest.mark.parametrize(("sign", "alternative"), [(1, "two-sided"), (1, "less"), (-1, "greater")])
def test_p_value_inverts_lognormal_limit(sign, alternative):
    options = {"alternative": alternative, "rng": 0}
    limit = mb.means(sign * X[:, 0], **options).conf_int()[sign > 0]
    result = mb.means(sign * X[:, 0], null=limit, **options)
    for values in result.p_value, result.p_adjusted, result.q_value:
        assert values == pytest.approx(0.05, abs=1e-5)


def test_subset_gets_bound_that_many_independent_columns_do_not_need():
    result = mb.means(X, rng=0)
    assert "lognormal" not in result.method
    np.testing.assert_allclose(
        result.subset([0]).conf_int(), mb.means(X[:, 0], rng=0).conf_int(), rtol=1e-4
    )


def test_p_adjusted_inverts_joint_limit_of_correlated_extreme_columns():
    table = draw_columns(np.random.default_rng(0), "lognormal 2", 50, 40, 0.8)
    result = mb.means(table, rng=0)
    high = result.conf_int()[1]
    assert np.all(high > result.conf_int(simultaneous=False)[1])
    # Where the bootstrap's limit is the longer one, p-values are discrete and from the step-down.
    p_adjusted = mb.means(table, null=high, rng=0).p_adjusted
    assert np.isclose(p_adjusted, 0.05, atol=1e-5).sum() >= 10
    assert p_adjusted.max() < 0.06
