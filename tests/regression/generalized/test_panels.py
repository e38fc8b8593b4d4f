"""`regress` for binary, count and survival outcomes on short panels and time series."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import maxboot as mb
from maxboot.likelihoods.conditional import ConditionalBinomial, ConditionalPoisson
from studies.generalized_models import draw_panel


def test_conditional_binomial_matches_enumeration():
    rng = np.random.default_rng(0)
    strata, y = np.repeat([0, 1, 2], [6, 5, 2]), np.array([1, 0, 1, 0, 0, 1, 1, 1, 0, 1, 1, 1, 1.0])
    predictor, expected = 5 * rng.normal(size=13), 0
    for stratum in range(3):
        values, cases = predictor[strata == stratum], y[strata == stratum]
        sums = [sum(subset) for subset in combinations(values, int(cases.sum()))]
        expected += logsumexp(sums) - values @ cases
    loss = ConditionalBinomial(y, np.zeros(13), strata).expand_loss(predictor).loss
    assert loss == pytest.approx(expected)


@pytest.mark.parametrize("kind", [ConditionalBinomial, ConditionalPoisson])
def test_expand_loss_matches_finite_differences_within_strata(kind):
    rng = np.random.default_rng(0)
    offset, predictor, direction = rng.normal(size=(3, 40))
    likelihood = kind(rng.integers(2, size=40) * 1.0, offset, np.arange(40) % 8)
    step = 1e-5 * direction
    low, center, high = (likelihood.expand_loss(predictor + t * step) for t in (-1, 0, 1))
    assert (low.loss - high.loss) / 2e-5 == pytest.approx(center.residuals @ direction)
    slope = (low.residuals - high.residuals) / 2e-5
    np.testing.assert_allclose(center.multiply_hessian(direction), slope, atol=1e-7)
    change = (high.multiply_hessian(direction) - low.multiply_hessian(direction)) / 4e-5
    np.testing.assert_allclose(center.compute_adjustments(direction), change, atol=1e-7)


@pytest.mark.parametrize("outcome", ["binary", "Poisson", "survival"])
def test_regress_conditions_on_the_units_of_a_short_panel(outcome):
    X, keywords = draw_panel(np.random.default_rng(0), outcome, 100, 3, 0.0)
    result = mb.regress(X, **keywords, rng=0)
    assert abs(result.statistic[0]) < 3
    assert "conditioned on" in result.excluded["unit=1"]
    indicators = mb.regress(pd.get_dummies(X, dtype=float), **keywords, targets="x", rng=0)
    assert indicators.estimate[0] == pytest.approx(result.estimate[0])


def test_regress_keeps_a_treatment_indicator_out_of_the_unit_factor():
    rng = np.random.default_rng(0)
    unit, period = np.divmod(np.arange(120), 2)
    X = np.c_[(unit >= 30) * period, np.eye(60)[unit][:, 1:]]
    y = rng.poisson(20 * np.exp(0.5 * X[:, 0] + rng.normal(size=60)[unit]))
    result = mb.regress(X, y, family="poisson", targets=[0], rng=0)
    totals = y[60:].reshape(-1, 2).sum(axis=0)
    assert result.estimate[0] == pytest.approx(np.log(totals[1] / totals[0]), abs=0.005)


def test_regress_refuses_a_second_factor_with_too_few_events():
    rng = np.random.default_rng(0)
    X, keywords = draw_panel(rng, "binary", 60, 3, 0.0)
    X["site"] = pd.Categorical(rng.integers(45, size=180))
    with pytest.raises(mb.InputError, match="Only one factor"):
        mb.regress(X, **keywords)


def test_regress_allows_for_serial_correlation_of_dated_counts():
    rng = np.random.default_rng(0)
    x, noise = (np.convolve(row, np.ones(10) / 3, "valid") for row in rng.normal(size=(2, 309)))
    X, y = pd.DataFrame({"x": x}), rng.poisson(30 * np.exp(0.3 * noise))
    with pytest.warns(mb.ValidityWarning, match="consecutive rows"):
        independent = mb.regress(X, y, family="poisson", rng=0)
    dated = mb.regress(X.set_axis(pd.date_range("2020", periods=300)), y, family="poisson", rng=0)
    assert dated.std_error[0] > 1.5 * independent.std_error[0]


def test_regress_explains_timedelta_survival_times():
    times = pd.Series(pd.to_timedelta(np.arange(1, 21), unit="D"))
    with pytest.raises(mb.InputError, match="timedeltas"):
        mb.regress(np.arange(20.0)[:, None], times, family="cox", event=np.ones(20))
