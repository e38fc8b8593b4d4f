"""Each likelihood against its formula, and its derivatives against finite differences."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

from maxboot.likelihoods.binomial import BinomialLikelihood
from maxboot.likelihoods.cox import CoxLikelihood
from maxboot.likelihoods.poisson import PoissonLikelihood


def compute_derivative(function, step=1e-5):
    return (function(step) - function(-step)) / (2 * step)


def compute_reference_cox_loss(time, event, strata, predictor, ties):
    loss, risk = -predictor[event].sum(), np.exp(predictor)
    for stratum, moment in set(zip(strata[event], time[event], strict=True)):
        at_risk = (strata == stratum) & (time >= moment)
        tied = at_risk & (time == moment) & event
        fractions = np.arange(tied.sum()) / tied.sum() * (ties == "efron")
        loss += np.log(risk[at_risk].sum() - fractions * risk[tied].sum()).sum()
    return loss


@given(
    st.integers(0, 1000),
    st.integers(1, 30),
    st.integers(1, 6),
    st.sampled_from(["efron", "breslow"]),
)
def test_expand_loss_matches_the_partial_likelihood(seed, time_count, stratum_count, ties):
    rng = np.random.default_rng(seed)
    time, strata = rng.integers(time_count, size=25) * 1.0, rng.integers(stratum_count, size=25)
    event, predictors = rng.random(25) < 0.7, rng.normal(scale=3, size=(2, 25))
    loss = CoxLikelihood(time, event, strata, np.zeros(25), ties).expand_loss(predictors).loss
    expected = [compute_reference_cox_loss(time, event, strata, row, ties) for row in predictors]
    np.testing.assert_allclose(loss, expected, atol=1e-9)


@pytest.mark.parametrize(
    ("likelihood", "make_distribution"),
    [
        (BinomialLikelihood, lambda predictor: stats.bernoulli(expit(predictor))),
        (PoissonLikelihood, lambda predictor: stats.poisson(np.exp(predictor))),
        (
            lambda y, offset: PoissonLikelihood(y, offset, dispersion=0.5),
            lambda predictor: stats.nbinom(2, 2 / (2 + np.exp(predictor))),
        ),
    ],
)
def test_expand_loss_matches_scipy_up_to_a_constant(likelihood, make_distribution):
    rng = np.random.default_rng(0)
    offset, predictors = rng.normal(size=30), rng.normal(size=(2, 30))
    y = make_distribution(offset).rvs(random_state=rng) * 1.0
    expected = -make_distribution(predictors + offset).logpmf(y).sum(axis=1)
    loss = likelihood(y, offset).expand_loss(predictors).loss
    np.testing.assert_allclose(np.diff(loss), np.diff(expected))


def test_expand_loss_has_consistent_derivatives(problem):
    likelihood, (predictor, direction, other) = problem
    expansion = likelihood.expand_loss(predictor)

    def expand_at(step):
        return likelihood.expand_loss(predictor + step * direction)

    score = -compute_derivative(lambda step: expand_at(step).loss)
    assert expansion.residuals @ direction == pytest.approx(score)
    assert expansion.compute_scores(direction).sum() == pytest.approx(score)
    hessian_product = -compute_derivative(lambda step: expand_at(step).residuals)
    np.testing.assert_allclose(expansion.multiply_hessian(direction), hessian_product, atol=1e-6)
    change = compute_derivative(lambda step: expand_at(step).multiply_hessian(other) @ other)
    assert 2 * expansion.compute_adjustments(other) @ direction == pytest.approx(change)


def test_fit_dispersion_recovers_the_negative_binomial_shape():
    rng = np.random.default_rng(0)
    predictor = rng.normal(size=3000)
    counts = rng.poisson(np.exp(predictor) * rng.gamma(2, 0.5, 3000))
    likelihood = PoissonLikelihood(counts * 1.0, np.zeros(3000))
    assert likelihood.fit_dispersion(predictor).dispersion == pytest.approx(0.5, rel=0.2)
    equidispersed = replace(likelihood, counts=rng.poisson(np.exp(predictor)))
    assert equidispersed.fit_dispersion(predictor).dispersion < 0.03


@pytest.mark.parametrize("family", ["binomial", "cox"])
def test_compute_max_noncentrality_is_that_of_a_covariate_that_determines_the_outcome(family):
    covariate, zeros = stats.norm.ppf((np.arange(2000) + 0.5) / 2000), np.zeros(2000)
    if family == "binomial":
        likelihood = BinomialLikelihood((covariate > 1) * 1.0, zeros)
    else:
        likelihood = CoxLikelihood(-covariate, covariate > -0.5, zeros.astype(int), zeros)
    predictor = zeros + likelihood.null_intercept
    expansion = likelihood.expand_loss(predictor)
    expected = (expansion.residuals @ covariate) ** 2 / expansion.curvature.sum()
    assert likelihood.compute_max_noncentrality(predictor) == pytest.approx(expected, rel=0.02)
