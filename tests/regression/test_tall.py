import numpy as np
import pytest

import maxboot as mb
from maxboot.regression import tall

rng = np.random.default_rng(0)
X = np.column_stack([rng.normal(size=(30_000, 4)) + rng.normal(size=(30_000, 1)), np.ones(30_000)])
Y = X[:, 0] + 5 + rng.normal(size=30_000) * (1 + np.abs(X[:, 1]) / 4)


@pytest.fixture(autouse=True)
def _accept_small_tables(monkeypatch):
    monkeypatch.setattr(tall, "MIN_CELLS", 1)


def run_regress(X, y=Y):
    return mb.regress(X, y, targets=[4, 2, 0], bootstrap="wild", n_resamples=39, rng=0)


def test_regress_tall_table_matches_engine(monkeypatch):
    columns = X * [1e-100, 1, 1e100, 1, 1] + [0, 1e6, 0, 0, 0]
    result = run_regress(columns)
    monkeypatch.setattr(tall, "MIN_CELLS", np.inf)
    expected = run_regress(columns)
    assert "linearized" in result.method
    assert "linearized" not in expected.method
    assert result.excluded == expected.excluded == {"x4": "it does not vary"}
    for name in "estimate", "std_error", "initial_coef", "intercept":
        np.testing.assert_allclose(getattr(result, name), getattr(expected, name), rtol=1e-6)
    np.testing.assert_allclose(result.max_statistics, expected.max_statistics, atol=0.02)


@pytest.mark.parametrize("column", [np.arange(30_000) < 20, X[:, 1]], ids=["rare", "duplicate"])
def test_regress_tall_table_defers_to_engine(column):
    assert "linearized" not in run_regress(np.column_stack([column, X[:, 1:]]), Y - X[:, 0]).method
