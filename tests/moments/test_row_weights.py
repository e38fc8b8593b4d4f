"""`from_influence` when few rows carry the estimates."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import maxboot as mb
from studies.margins import draw_columns
from studies.products import draw_least_squares
from tests.moments.reference_implementation import draw_resamples

SEEDED_OPTIONS = {"n_resamples": 99, "rng": 3}


def get_row_weights(result):
    term = result._groups.families[0].replicates.strata[0].stratum.terms[0]
    return term.row_weights.get_block(slice(None), np.arange(len(result.names)))


@pytest.mark.parametrize("leverage_power", [0, 1])
def test_from_influence_matches_newton_step_reference(leverage_power):
    rng = np.random.default_rng(0)
    estimate, influence = draw_least_squares(rng, "1:3", "normal", 60, 80, 0, leverage_power)
    result = mb.from_influence(estimate, influence, bootstrap="single", **SEEDED_OPTIONS)
    weights, centered = get_row_weights(result), influence - influence.mean(axis=0)
    assert weights[:15].mean() > 10 * weights[15:].mean()
    maxima = []
    for rows in draw_resamples(60):
        total = weights[rows].sum(axis=0)
        step = centered[rows].sum(axis=0) / total
        squares = np.sum((centered[rows] - weights[rows] * step) ** 2, axis=0)
        maxima.append(np.abs(step / np.sqrt(squares / (total * (total - 1)))).max())
    np.testing.assert_allclose(result.max_statistics, maxima, rtol=1e-3)
    assert "Newton step" in result.method


@given(
    st.sampled_from(["normal", "lognormal", "Poisson 1"]),
    st.integers(12, 80),
    st.sampled_from([1, 3, 40, 200]),
    st.sampled_from([0.0, 0.9]),
    st.booleans(),
)
def test_from_influence_of_centered_rows_equals_means(margin, n, p, rho, is_heteroscedastic):
    rng = np.random.default_rng([n, p])
    X = draw_columns(rng, margin, n, p, rho) * rng.lognormal(0, is_heteroscedastic, (n, 1))
    result = mb.from_influence(X.mean(axis=0), X - X.mean(axis=0), **SEEDED_OPTIONS)
    expected = mb.means(X, **SEEDED_OPTIONS).to_frame()
    pd.testing.assert_frame_equal(result.to_frame(), expected, rtol=1e-3, atol=1e-9)


def test_from_influence_conventions_for_missing_rows_agree():
    X = np.random.default_rng(0).normal(size=(400, 2))
    X[:200, 0] = np.nan
    estimate = np.nanmean(X, axis=0)
    omitted = mb.from_influence(estimate, X - estimate, nan_policy="omit", **SEEDED_OPTIONS)
    padded = mb.from_influence(estimate, np.nan_to_num(X - estimate) * [2, 1], **SEEDED_OPTIONS)
    expected = np.nanstd(X, axis=0, ddof=1) / np.sqrt([200, 400])
    np.testing.assert_allclose(omitted.std_error, expected)
    np.testing.assert_allclose(padded.std_error, expected, rtol=0.002)
    assert "its own number of observed rows" in " ".join(omitted.notes)
