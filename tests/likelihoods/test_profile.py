"""Fits, profiles and variances against direct computations."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize

from maxboot.likelihoods.binomial import BinomialLikelihood
from maxboot.likelihoods.coefficients import compute_coefficient_tests
from maxboot.likelihoods.newton import ModelFit
from maxboot.likelihoods.pivot import ProfilePivot
from maxboot.likelihoods.poisson import PoissonLikelihood
from maxboot.likelihoods.profile import Profiles
from maxboot.likelihoods.variance import ScoreVariance, convert_from_normal, convert_to_normal


def compute_reference_root(fit, term, value):
    """Return the signed likelihood root, with the other terms refitted by a general optimizer."""
    others = np.delete(fit.terms, term, axis=0)

    def compute_loss(coef):
        return fit.likelihood.expand_loss(coef @ others + value * fit.terms[term]).loss

    increase = minimize(compute_loss, np.delete(fit.coef, term)).fun - fit.expansion.loss
    return np.sign(fit.coef[term] - value) * np.sqrt(2 * increase)


def test_maximize_likelihood_uses_the_jeffreys_prior(problem):
    likelihood, columns = problem
    fit = ModelFit.from_columns(likelihood, columns).maximize_likelihood()
    terms = fit.terms if likelihood.has_intercept else columns

    def compute_objective(coef):
        expansion = likelihood.expand_loss(coef @ terms)
        return (
            expansion.loss - np.linalg.slogdet(expansion.multiply_hessian(terms) @ terms.T)[1] / 2
        )

    expected = minimize(compute_objective, np.zeros(len(terms))).x
    np.testing.assert_allclose(fit.coef[1:], expected[-3:], atol=1e-4)


def test_maximize_likelihood_adds_one_half_to_each_cell_of_a_separated_table():
    exposed = (np.arange(200) < 4) * 1.0
    outcome = (np.arange(200) < 20) * 1.0
    fit = ModelFit.from_columns(
        BinomialLikelihood(outcome, np.zeros(200)), exposed[None]
    ).maximize_likelihood()
    assert fit.coef[1] == pytest.approx(np.log(4.5 / 0.5 * 180.5 / 16.5), abs=1e-4)
    assert fit.drop_negligible_adjustment() is fit


def test_compute_coefficient_tests_inverts_the_profile_likelihood(problem):
    likelihood, columns = problem
    fit = replace(ModelFit.from_columns(likelihood, columns), is_firth=False).maximize_likelihood()
    profiles = Profiles.from_scores(fit, columns, columns, np.arange(1, 4))
    tests = compute_coefficient_tests(profiles, ScoreVariance(fit, None), is_robust=False)
    np.testing.assert_allclose(tests.estimate, fit.coef[1:], atol=1e-6)
    expected = [compute_reference_root(fit, term, 0) for term in (1, 2, 3)]
    np.testing.assert_allclose(tests.statistic, expected, atol=0.01)

    pivot = ProfilePivot(tests.statistic, tests.knots, tests.roots, tests.dof, np.ones(3))
    for critical in 1.96, 4:
        low, high = pivot.invert(None, np.arange(3), -critical, critical)
        roots = [
            [compute_reference_root(fit, index + 1, limits[index]) for limits in (low, high)]
            for index in range(3)
        ]
        np.testing.assert_allclose(roots, [[critical, -critical]] * 3, rtol=0.05)


def test_compute_sandwich_matches_the_cluster_jackknife():
    rng = np.random.default_rng(0)
    columns, clusters = rng.normal(size=(2, 80)), np.arange(80) % 10
    likelihood = PoissonLikelihood(rng.poisson(3, 80) * 1.0, np.zeros(80))
    fit = replace(ModelFit.from_columns(likelihood, columns), is_firth=False).maximize_likelihood()
    root_weights = np.sqrt(fit.expansion.curvature)
    design, residuals = (fit.terms * root_weights).T, fit.expansion.residuals / root_weights
    expected = np.zeros(3)
    for rows in clusters == np.arange(10)[:, None]:
        expected += (np.linalg.pinv(design[~rows]) @ residuals[~rows]) ** 2
    sandwich = ScoreVariance(fit, clusters).compute_sandwich(
        fit.expansion, fit.unit_residuals, np.ones(3, bool)
    )
    np.testing.assert_allclose(sandwich.ratio * fit.std_errors**2, expected)


def test_convert_to_normal_is_finite_and_inverted_by_convert_from_normal():
    statistics, dof = np.array([-4.0, 0.5, 6.0, 2.0]), np.array([3, 10, 50, np.inf])
    deviates = convert_to_normal(statistics, dof)
    np.testing.assert_allclose(convert_from_normal(deviates, dof), statistics)
    assert convert_to_normal(np.array(100.0), np.array(np.inf)) == pytest.approx(100)
