"""Every function is equivariant under a change of units, or refuses the input."""

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import maxboot as mb

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 4))
Y = X[:, 0] + RNG.normal(size=80)
SERIES = RNG.normal(size=200) + 4 * (np.arange(200) // 25 % 2)
OPTIONS = {"n_resamples": 199, "rng": 0}


def summarize_inference(result, unit):
    return [result.p_adjusted, result.q_value, *(np.array(result.conf_int()) / unit)]


def summarize_table(result, **units):
    table = result.to_frame()
    return [table[name].to_numpy(float) / unit for name, unit in units.items()]


# Each maps the scale of the inputs to outputs that don't depend on it.
CALLS = {
    "means": lambda s: summarize_inference(mb.means(X * s, **OPTIONS), s),
    "means, two samples": lambda s: summarize_inference(
        mb.means(X[:30] * s, X[30:] * s, **OPTIONS), s
    ),
    "screen": lambda s: summarize_inference(mb.screen(X * s, Y, **OPTIONS), s),
    "screen, both scaled": lambda s: [mb.screen(X * s, Y * s, **OPTIONS).p_adjusted],
    "screen, binomial": lambda s: [mb.screen(X * s, Y > 0, family="binomial", **OPTIONS).p_value],
    "covariances": lambda s: [mb.covariances(X * s, **OPTIONS).p_adjusted],
    "correlations": lambda s: summarize_inference(
        mb.covariances(X * s, kind="correlation", **OPTIONS), 1
    ),
    "from_influence": lambda s: summarize_inference(
        mb.from_influence(X[0] * s, X * s, **OPTIONS), s
    ),
    "linear": lambda s: summarize_inference(mb.linear(X * s, Y, **OPTIONS), s),
    "linear, design scaled": lambda s: summarize_inference(mb.linear(X, Y * s, **OPTIONS), 1 / s),
    "regress": lambda s: summarize_inference(mb.regress(X, Y * s, **OPTIONS), s),
    "regress, design scaled": lambda s: summarize_inference(mb.regress(X * s, Y, **OPTIONS), 1 / s),
    "regress, binomial": lambda s: summarize_inference(
        mb.regress(X * s, Y > 0, family="binomial", **OPTIONS), 1 / s
    ),
    "select": lambda s: [mb.select(mb.families.ridge(X), Y * s, rng=0).coef / s],
    "select, design scaled": lambda s: [mb.select(mb.families.ridge(X * s), Y, rng=0).coef * s],
    "select_features": lambda s: [mb.select_features(X * s, Y * s, **OPTIONS).coef],
    "smooth": lambda s: [np.array(mb.smooth(X[:, 0] * s, Y * s, rng=0).band(X[:5, 0] * s)) / s],
    "density": lambda s: [np.array(mb.density(Y * s, **OPTIONS).band(Y[:5] * s)) * s],
    "changepoints": lambda s: [mb.changepoints(SERIES * s, rng=0).locations],
    "hidden_markov": lambda s: [mb.hidden_markov(SERIES * s, rng=0).states],
}


@pytest.mark.parametrize("name", CALLS)
def test_function_is_equivariant_or_refuses(name):
    expected = CALLS[name](1.0)

    @settings(max_examples=3)
    @given(st.integers(-200, 200))
    @example(-200)
    @example(-100)
    @example(-30)
    @example(78)
    @example(150)
    @example(200)
    def check_exponent(exponent):
        try:
            actual = CALLS[name](10.0**exponent)
        except mb.InputError:
            assert abs(exponent) > 30
            return
        for values, expected_values in zip(actual, expected, strict=True):
            np.testing.assert_allclose(values, expected_values, rtol=5e-3, atol=1e-9)

    check_exponent()


@pytest.mark.parametrize("function", [mb.means, mb.covariances, lambda X: mb.linear(X, Y)])
def test_function_finds_nothing_in_largest_float(function):
    contaminated = X[:, 1:].copy()
    contaminated[3, 1] = -1.797e308
    try:
        result = function(contaminated)
    except mb.InputError as error:
        assert error.hint  # noqa: PT017 (a refusal is one of two correct outcomes)
    else:
        assert not (result.p_adjusted[1] <= 0.05)
