import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Lasso, LinearRegression

import maxboot as mb
from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.weights import Weights
from maxboot.feature_selection import candidates
from maxboot.feature_selection.candidates import CandidateFit
from studies.linear_models import draw_toeplitz, standardize_columns

rng = np.random.default_rng(0)
X = standardize_columns(draw_toeplitz(rng, 80, 200, 0.5))
Y = X[:, [3, 50, 120]] @ [2, -1.5, 1] + rng.normal(size=80)


def run_selection(X=X, y=Y, **options):
    return mb.select_features(X, y, **{"rng": 0, "n_resamples": 399, **options})


def compute_reference_statistics(X, residuals, support, groups):
    """Each column's t on joining, by least squares one column at a time."""
    statistics = np.zeros(X.shape[1])
    for j in set(range(X.shape[1])) - set(support):
        rest = X[:, j] - X[:, support] @ np.linalg.lstsq(X[:, support], X[:, j])[0]
        slope = rest @ residuals / (rest @ rest)
        left = residuals - slope * rest
        robust = np.sum(np.bincount(groups, rest * left) ** 2) / (rest @ rest) ** 2
        statistics[j] = abs(slope) / np.sqrt(max(robust, np.mean(left**2) / (rest @ rest)))
    return statistics


@pytest.mark.parametrize("clusters", [None, np.arange(80) % 27])
def test_select_features_statistics_match_reference(clusters, monkeypatch):
    monkeypatch.setattr(candidates, "CHUNK_BYTES", 8 * 80 * 7)
    columns, support = X[:, :20], [3, 9]
    groups = np.arange(80) if clusters is None else clusters
    fit = CandidateFit(columns.T, Y - Y.mean(), support, clusters)
    expected = compute_reference_statistics(columns, fit.residuals, support, groups) * np.sqrt(
        77 / 80
    )
    assert np.allclose(fit.compute_statistics(slice(None)), expected)
    monkeypatch.setattr(candidates, "BATCH_SIZE", 2)
    assert fit.find_best_column() == pytest.approx((expected.argmax(), expected.max()))

    draws = Weights("rademacher", 80, 39, seed=0, clusters=clusters)
    schemes = [draws.get_block() * fit.residuals]
    if clusters is None:
        schemes.append(fit.residuals[Weights("permutation", 80, 39, 0, 1).get_indices()])
    maxima = [
        [compute_reference_statistics(columns, e, support, groups).max() for e in s]
        for s in schemes
    ]
    critical = np.sort(maxima)[:, 35].max()
    assert fit.exceeds_critical_value(critical * 1.001, Resampler(draws), 0.9)
    assert not fit.exceeds_critical_value(critical * 0.999, Resampler(draws), 0.9)


def test_select_features_fits_least_squares_on_support():
    selection, ols = run_selection(3 * X + 5), LinearRegression().fit(3 * X[:, [3, 50, 120]] + 5, Y)
    assert selection.support.tolist() == [3, 50, 120]
    assert np.allclose(selection.coef[selection.support], ols.coef_)
    assert selection.intercept == pytest.approx(ols.intercept_)


def test_select_features_lasso_uses_calibrated_penalty():
    selection = run_selection(fit="lasso")
    assert np.allclose(selection.coef, Lasso(selection.alpha, tol=1e-12).fit(X, Y).coef_, atol=1e-6)
    assert selection.alpha == pytest.approx(3.6 / np.sqrt(80), rel=0.25)


@pytest.mark.parametrize(
    "options", [{"level": 0.8}, {"weights": "gaussian"}, {"clusters": np.arange(80) // 2}]
)
def test_select_features_options_change_the_calibration(options):
    assert run_selection(**options).alpha != run_selection().alpha


@given(seed=st.integers(0, 10**6))
def test_select_features_is_permutation_and_scale_invariant(seed):
    rng = np.random.default_rng(seed)
    order, units = rng.permutation(200), 10.0 ** rng.integers(-9, 9, 200)
    assert sorted(order[run_selection(X[:, order] * units).support]) == [3, 50, 120]


def test_select_features_controls_error_rate_under_null():
    rng = np.random.default_rng(1)
    selections = [
        run_selection(y=rng.exponential(size=80), n_resamples=99, rng=at) for at in range(200)
    ]
    assert 1 <= sum(len(selection.support) > 0 for selection in selections) <= 20


def test_select_features_handles_zero_noise_and_large_effects():
    assert run_selection(y=X[:, 7] - 2 * X[:, 90]).support.tolist() == [7, 90]
    assert run_selection(y=Y + 1e4 * X[:, 9]).support.tolist() == [3, 9, 50, 120]


def test_select_features_constant_and_duplicated_columns_are_named():
    selection = run_selection(pd.DataFrame(X).add_prefix("g").assign(flat=1.0, copy=X[:, 3]))
    assert selection.excluded == {"flat": "it does not vary"}
    assert len(selection.support) == 3
    assert "copy" in selection.notes[0]
    assert "g3" in selection.notes[0]


def test_select_features_summaries():
    selection = pickle.loads(pickle.dumps(run_selection()))
    assert "Chose 3 of 200 columns" in repr(selection)
    assert selection.to_frame().query("selected").index.tolist() == ["x3", "x50", "x120"]
    assert selection.plot().get_yticklabels()[0].get_text() == "x3"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": Y[1:]}, "lengths differ"),
        ({"y": np.zeros(80)}, "constant"),
        ({"n_resamples": 5}, "too few"),
        ({"level": 95}, "between 0 and 1"),
        ({"clusters": np.arange(80) % 3}, "clusters are too few"),
    ],
)
def test_select_features_rejects_invalid_input(arguments, message):
    with pytest.raises(mb.InputError, match=message):
        run_selection(**arguments)
