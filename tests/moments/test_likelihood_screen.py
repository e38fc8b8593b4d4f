"""`screen` for binary, count and survival outcomes."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import maxboot as mb
from studies.generalized_models import OUTCOMES


@pytest.fixture(params=["binary", "negative binomial", "survival, ties, strata"])
def problem(request):
    """Column 0 has an effect. Column 1 only shares the confounder ``age`` with the outcome."""
    rng = np.random.default_rng(0)
    X, age = rng.normal(size=(300, 8)), rng.normal(size=300)
    X[:, 1] += 2 * age
    keywords = OUTCOMES[request.param](rng, 0.8 * X[:, 0] + age)
    return X, age, keywords | {"rng": 0, "n_resamples": 199}


def test_screen_adjusts_for_controls(problem):
    X, age, keywords = problem
    assert np.flatnonzero(mb.screen(X, **keywords).p_adjusted <= 0.01).tolist() == [0, 1]
    result = mb.screen(X, **keywords, controls=age)
    assert np.flatnonzero(result.p_adjusted <= 0.01).tolist() == [0]
    low, high = result.to_frame(exponentiate=True).loc["x0", ["low", "high"]]
    assert low < np.exp(0.8) < high


@pytest.mark.parametrize("outcome", ["binary", "survival"])
def test_screen_matches_one_regression_for_each_column(outcome):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(600, 4)) + rng.normal(size=(600, 1))
    keywords = OUTCOMES[outcome](rng, X[:, 0] - X[:, 3])
    result = mb.screen(X, **keywords, controls=[3])
    expected = pd.concat(mb.regress(X[:, [j, 3]], **keywords).to_frame()[:1] for j in range(3))
    np.testing.assert_allclose(result.estimate[:3], expected["estimate"], rtol=0.02, atol=0.01)
    np.testing.assert_allclose(result.statistic[:3], expected["statistic"], rtol=0.03, atol=0.05)
    assert result.excluded == {"x3": "it is a control"}


def test_screen_accepts_controls_as_labels_or_as_a_table_with_factors(problem):
    X, age, keywords = problem
    site = np.arange(300) % 2
    expected = mb.screen(np.c_[X, age, site], **keywords, controls=["x8", "x9"])
    controls = pd.DataFrame({"age": 1e200 * age, "site": np.where(site, "south", "north")})
    result = mb.screen(sparse.csr_array(1e-200 * X), **keywords, controls=controls)
    np.testing.assert_allclose(result.statistic, expected.statistic[:8], atol=1e-6)
    np.testing.assert_allclose(1e-200 * result.estimate, expected.estimate[:8], atol=1e-6)


def test_screen_omits_missing_cells_column_by_column(problem):
    X, age, keywords = problem
    keywords |= {"controls": age, "clusters": np.arange(300) // 5}
    complete = mb.screen(X, **keywords)
    subset = {name: value[50:] if np.ndim(value) else value for name, value in keywords.items()}
    expected = mb.screen(X[50:], **subset)
    X[:50, 0], X[4:, 2], X[:, 3], X[:, 4], X[:, 5] = np.nan, np.nan, np.nan, 1, age
    with pytest.raises(mb.InputError, match="nan_policy"):
        mb.screen(X, **keywords)
    result = mb.screen(X, **keywords, nan_policy="omit")
    assert result.statistic[:2] == pytest.approx([expected.statistic[0], complete.statistic[1]])
    assert list(result.excluded) == ["x2", "x3", "x4", "x5"]
    assert len(set(result.excluded.values())) == 4

    age[:50] = np.nan
    result = mb.screen(X, **keywords, nan_policy="omit")
    assert result.statistic[:2] == pytest.approx(expected.statistic[:2])
    assert "Omitted 50 rows with missing cells." in result.notes


def test_screen_controls_the_error_rate_for_rare_events_and_rare_columns():
    rng = np.random.default_rng(0)
    X = rng.random((200, 100)) < 0.04
    rejections = [
        np.nanmin(mb.screen(X, y, family="binomial", n_resamples=99, rng=0).p_adjusted) <= 0.05
        for y in rng.random((60, 200)) < 0.1
    ]
    assert np.mean(rejections) <= 0.1


@pytest.mark.parametrize(
    "keywords",
    [
        {"family": "binomial", "kind": "correlation"},
        {"family": "binomial", "block_length": 5},
        {"family": "binomial", "bootstrap": "permutation"},
        {"offset": np.zeros(40)},
    ],
)
def test_screen_rejects_options_that_the_family_lacks(keywords):
    with pytest.raises(mb.InputError, match=list(keywords)[-1]):
        mb.screen(np.eye(40), np.arange(40) % 2, **keywords)
