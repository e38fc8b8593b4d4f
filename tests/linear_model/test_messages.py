"""Calls that mix up `linear` and `regress`, or that would be misread."""

import numpy as np
import pandas as pd
import pytest

import maxboot as mb

QUICK = {"n_resamples": 99, "rng": 0}
RNG = np.random.default_rng(0)
X = pd.DataFrame({"batch": np.arange(60) % 3, "age": RNG.uniform(20, 70, 60)})
Y = RNG.normal(size=60)
LABELS = np.where(Y > 0, "case", "control")


@pytest.mark.parametrize("compare", ["any", "pairs"])
def test_linear_warns_of_a_slope_for_integer_codes(compare):
    with pytest.warns(mb.ValidityWarning, match="slope was tested for batch,.*--categorical"):
        mb.linear(Y, X, compare=compare, **QUICK)
    assert not mb.linear(Y, X, compare=compare, baseline={"batch": 0}, **QUICK).notes


def test_effective_tests_is_nan_for_f_tests():
    assert np.isnan(mb.linear(Y, X, test="age", compare="any", **QUICK).effective_tests())
    assert 0 < mb.linear(Y, X, test="age", **QUICK).effective_tests() < 20


def test_regress_codes_baseline_like_linear():
    actual = mb.regress(X, Y, baseline={"batch": 2}, **QUICK)
    expected = mb.linear(Y, X, baseline={"batch": 2}, **QUICK)
    assert actual.names.tolist() == ["batch=0", "batch=1", "age"]
    np.testing.assert_allclose(actual.estimate, expected.estimate)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bootstrap": "pairs"}, 'bootstrap="paired"'),
        ({"clusters": np.column_stack(np.divmod(np.arange(60), 10))}, "two-way.*linear"),
        ({"y": LABELS}, 'family="binomial"'),
        ({"y": pd.Series(LABELS, dtype="category")}, 'family="binomial"'),
        ({"baseline": "batch"}, "must map"),
        ({"baseline": {"batch": 7}}, "no level 7"),
    ],
)
def test_regress_names_the_remedy(options, message):
    with pytest.raises(mb.InputError, match=message):
        mb.regress(X, **({"y": Y} | options))


def test_regress_rejects_baseline_with_a_design():
    with pytest.raises(mb.InputError, match="already coded"):
        mb.regress(mb.Design(X), Y, baseline={"batch": 2})


@pytest.mark.parametrize(
    ("options", "message"),
    [({"bootstrap": "paired"}, 'bootstrap="pairs"'), ({"formula": "tau ~ age"}, "right-hand side")],
)
def test_linear_names_the_remedy(options, message):
    with pytest.raises(mb.InputError, match=message):
        mb.linear(Y, X, **options)


def test_to_frame_rejects_exponentiate_for_linear_models():
    for result in mb.linear(Y, X, **QUICK), mb.regress(X, Y, **QUICK):
        with pytest.raises(mb.InputError, match="a linear model has none"):
            result.to_frame(exponentiate=True)
    logistic = mb.regress(X, LABELS, family="binomial", **QUICK)
    assert (logistic.to_frame(exponentiate=True)["estimate"] > 0).all()
