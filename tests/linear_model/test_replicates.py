"""The fast replicates against a refit of every resample."""

from dataclasses import replace

import numpy as np
import pytest

from maxboot.core.resampling.weights import Weights
from maxboot.linear_model.case_weights import MERGED_UNITS, SIGNS, CaseWeights
from maxboot.linear_model.fixed_design import FixedDesignBootstrap
from maxboot.linear_model.least_squares import LeastSquares
from maxboot.linear_model.model import LinearModel
from maxboot.linear_model.pairs import PairsBootstrap

RNG = np.random.default_rng(0)
X = np.column_stack([np.arange(48) < 16, RNG.normal(size=(48, 3)), np.ones(48)])
Y = RNG.exponential(size=(48, 20))
RESAMPLES = slice(2, 7)


def fit_reference(model, X, y, clusters):
    """Return the coefficients and statistics. A cluster's leverage is a Rayleigh quotient."""
    inverse = np.linalg.pinv(X)
    hat, loadings = X @ inverse, model.contrasts @ inverse
    scores = []
    for cluster in np.unique(clusters):
        a = loadings * (clusters == cluster)
        leverage = np.diag(a @ hat @ a.T) / np.sum(a**2, axis=1)
        scores.append(a @ (y - hat @ y) / np.sqrt(1 - leverage))
    covariance, shift = np.transpose(scores) @ scores, loadings @ y
    if model.is_joint:
        return inverse @ y, [shift @ np.linalg.solve(covariance, shift) / len(shift)]
    return inverse @ y, shift / np.sqrt(np.diag(covariance))


def refit_resample(model, units, counts, y, centers):
    """Refit the copies of each class, whose residuals about its center take its last sign."""
    signs = SIGNS[len(counts) // 2]
    members, outcomes = [], []
    for kind, unit in np.ndindex(counts.shape):
        rows = np.flatnonzero(units == unit)
        residuals = signs[kind, 0] * y[rows] - X[rows] @ centers
        copies = round(counts[kind, unit])
        members += copies * [rows]
        outcomes += copies * [residuals * (signs[kind].prod() if len(counts) == 4 else 1)]
    clusters = np.repeat(np.arange(len(members)), [len(member) for member in members])
    return fit_reference(model, X[np.concatenate(members)], np.concatenate(outcomes), clusters)


def compute_replicates(scheme, model):
    design = LeastSquares.from_model(model)
    return scheme.prepare_resamples(RESAMPLES)(design, design.fit_outcomes(Y))


@pytest.mark.parametrize("is_nested", [False, True])
@pytest.mark.parametrize("clusters", [(), (np.sqrt(8 * np.arange(48)).astype(int).clip(2) - 2,)])
@pytest.mark.parametrize(("count", "joint_sizes"), [(1, None), (2, None), (4, None), (3, (3,))])
def test_pairs_bootstrap_matches_refit(count, joint_sizes, clusters, is_nested):
    clusters = tuple(np.unique(codes, return_inverse=True)[1] for codes in clusters)
    model = LinearModel(X, np.eye(count, 5), joint_sizes, clusters=clusters)
    weights = CaseWeights.from_model(model, Weights("empirical", 48, 10, seed=1))
    weights = replace(weights, skew_fraction=0.6)
    actual = compute_replicates(PairsBootstrap(weights, is_nested), model)
    levels = [weights.get_first_level(RESAMPLES), weights.get_second_level(RESAMPLES)]
    assert not levels[1][:2].sum(axis=0)[levels[0][0] == 0].any()
    residuals = Y - X @ np.linalg.lstsq(X, Y)[0]
    for outcome, resample in np.ndindex(3, 5):
        center = np.zeros(5)
        for counts in levels[: 1 + is_nested]:
            arguments = weights.units, counts[:, resample], residuals[:, outcome], center
            center, expected = refit_resample(model, *arguments)
        np.testing.assert_allclose(actual[outcome, :, resample], expected, rtol=2e-3, atol=1e-4)


@pytest.mark.parametrize("distribution", ["mammen", "permutation"])
@pytest.mark.parametrize(("count", "joint_sizes"), [(1, None), (2, (2,))])
def test_fixed_design_bootstrap_matches_refit(distribution, count, joint_sizes):
    model, weights = LinearModel(X, np.eye(count, 5), joint_sizes), Weights(distribution, 48, 10, 1)
    actual = compute_replicates(FixedDesignBootstrap(weights), model)
    residuals = Y - X[:, count:] @ np.linalg.lstsq(X[:, count:], Y)[0]
    for outcome, resample in np.ndindex(3, 5):
        if distribution == "permutation":
            y = residuals[weights.get_indices(RESAMPLES)[resample], outcome]
        else:
            y = residuals[:, outcome] * weights.get_block(RESAMPLES)[resample]
        expected = fit_reference(model, X, y, np.arange(48))[1]
        np.testing.assert_allclose(actual[outcome, :, resample], expected, rtol=1e-3, atol=1e-5)


def test_case_weights_keep_stratum_sizes_and_merge_tall_tables():
    treated = np.arange(20_000) < 30
    model = LinearModel(np.column_stack([treated, np.ones(20_000)]), np.eye(1, 2))
    weights = CaseWeights.from_model(model, Weights("empirical", 20_000, 10, seed=1))
    treated_units = np.unique(weights.units[treated])
    assert len(treated_units) == 30
    assert weights.n_units <= MERGED_UNITS + 30
    assert (weights.get_first_level(RESAMPLES)[0][:, treated_units].sum(axis=1) == 30).all()
    continuous = replace(model, X=model.X + np.arange(20_000)[:, None])
    assert len(CaseWeights.from_model(continuous, weights.weights).stratum_sizes) == 1
