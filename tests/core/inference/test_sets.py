import numpy as np
import pytest

import maxboot as mb

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 60))
X[:, :20] += 0.25
X[:, 30] += 1
SETS = {"diffuse": range(20), "sparse": range(28, 50), "null": range(50, 60), "empty": []}


@pytest.mark.parametrize("alternative", ["two-sided", "greater"])
@pytest.mark.parametrize("statistic", ["sum", "max"])
def test_test_sets_matches_reference(statistic, alternative):
    signs = RNG.choice([-1.0, 1.0], size=(199, 40))
    result = mb.means(X - 0.15, bootstrap="wild", weights=signs, alternative=alternative)
    samples = np.concatenate([signs[..., None] * (X - X.mean(axis=0)), [X - 0.15]])
    t = samples.mean(axis=1) / samples.std(axis=1, ddof=1) * 40**0.5
    t = np.abs(t) if alternative == "two-sided" else t
    terms, reduce = (np.log1p(t.clip(0) ** 2 / 8), np.sum) if statistic == "sum" else (t, np.max)
    totals = np.cbrt([reduce(terms[:, columns], axis=1) for columns in list(SETS.values())[:3]]).T
    totals = (totals - totals.mean(axis=0)) / totals.std(axis=0)
    observed = totals[-1]
    steps = np.array([(totals[:, observed <= value].max(1) >= value).mean() for value in observed])

    table = result.test_sets(SETS, statistic)
    assert table.index.tolist() == list(SETS)
    assert table["size"].tolist() == [20, 22, 10, 0]
    np.testing.assert_allclose(table.p_value, [*(totals >= observed).mean(axis=0), np.nan])
    np.testing.assert_allclose(table.p_adjusted[:3], [steps[observed >= v].max() for v in observed])


def test_test_sets_sum_detects_diffuse_effects():
    table = mb.means(X, rng=0).test_sets(SETS)
    assert table.p_adjusted["diffuse"] <= 0.01
    assert table.p_adjusted["null"] > 0.05


def test_test_sets_includes_exact_columns_and_skips_excluded_ones():
    events = np.arange(40) < 12
    result = mb.means(np.c_[X[:, 50:], events, np.ones(40)], null=[0] * 10 + [0.01, 0], rng=0)
    table = result.test_sets({"mixed": range(5, 12), "exact": [10], "null": range(5)})
    assert table["size"].tolist() == [6, 1, 5]
    assert (table.p_adjusted <= 0.05).tolist() == [True, True, False]
    assert (table.p_adjusted >= table.p_value).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(({},), "non-empty"), (({"a": ["y"]},), r"sets\['a'\]"), ((SETS, "mean"), "one of")],
)
def test_test_sets_rejects_invalid_arguments(arguments, message):
    with pytest.raises(mb.InputError, match=message):
        mb.means(X, n_resamples=39, rng=0).test_sets(*arguments)
