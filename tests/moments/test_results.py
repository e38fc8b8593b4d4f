"""The results of `means`, `covariances` and `from_influence`: names, notes and intervals."""

import numpy as np
import pandas as pd
import pytest

import maxboot as mb
from maxboot.core.resampling.serial import make_block_codes
from studies.margins import filter_autoregressive

RNG = np.random.default_rng(0)
X = np.column_stack([RNG.exponential(size=(90, 4)) - 0.8, RNG.random(90) < 0.1])


@pytest.mark.parametrize(
    "options",
    [{}, {"clusters": np.arange(90) % 15}, {"block_length": "auto"}, {"bootstrap": "wild"}],
)
def test_from_influence_of_centered_rows_equals_means(options):
    general = mb.from_influence(X.mean(axis=0), X - X.mean(axis=0), rng=0, **options)
    expected = mb.means(X, rng=0, **options).to_frame()
    pd.testing.assert_frame_equal(general.to_frame(), expected, rtol=1e-4, atol=1e-12)


def test_from_influence_takes_labels_and_excludes_missing_estimates():
    result = mb.from_influence(pd.Series([1.0, np.nan], ["a", "b"]), X[:, :2], null=[1, 0], rng=0)
    assert list(result.excluded) == ["b"]
    assert result.to_frame().statistic["a"] == 0


def test_means_suggests_permutation_for_small_samples():
    summary = " ".join(repr(mb.means(X[:11, :4], X[11:38, :4], rng=0)).split())
    assert "permutation" in summary
    assert "distributions are identical" in summary
    assert "permutation" not in repr(mb.means(X[:45], X[45:], rng=0))
    assert "identical" in mb.means(X[:11], X[11:], bootstrap="permutation", rng=0).method


def test_means_block_length_follows_most_persistent_column():
    noise = RNG.normal(size=(2000, 50))
    assert mb.means(noise, block_length="auto", rng=0).notes == ("The chosen block length is 1.",)
    noise[:, 0] = filter_autoregressive(noise[:, 0], 0.9)
    result = mb.means(noise, block_length="auto", rng=0)
    assert float(result.notes[0].split()[-1].rstrip(".")) > 30
    assert result.std_error[0] == pytest.approx(np.sqrt(19 / 2000), rel=0.3)
    assert set(np.bincount(make_block_codes(103, 10))) == {10, 11}


def test_means_imputes_variance_of_sample_without_events():
    amounts = RNG.exponential(size=(5000, 1)) * (RNG.random((5000, 1)) < 0.05)
    assert mb.means(np.zeros((20, 1)), amounts, rng=0).p_value > 0.2


def test_subset_equals_separate_analysis():
    alone = mb.means(X[:, :2], rng=0).to_frame()
    pd.testing.assert_frame_equal(mb.means(X, rng=0).subset([0, 1]).to_frame(), alone, rtol=1e-5)


def test_covariances_two_samples_names_null_and_heat_map():
    first = pd.DataFrame(RNG.normal(size=(300, 3)), columns=["a", "$b$", "c"])
    second = pd.DataFrame(RNG.normal(size=(200, 3)), columns=first.columns)
    first["c"] = 0.8 * first.a + 0.6 * first.c
    for kind, difference in [
        ("covariance", first.cov() - second.cov()),
        ("correlation", (first.corr() - second.corr()).mask(np.eye(3, dtype=bool))),
    ]:
        result = mb.covariances(first, second, kind=kind, rng=0)
        np.testing.assert_allclose(result.to_matrix(), difference)
        assert result.names[result.p_adjusted <= 0.01].tolist() == ["a:c"]
        assert result.test_group().p_value == 1 / 2000
    shown = result.plot().images[0].get_array()
    assert (~shown.mask).tolist() == [
        [False, True, True],
        [False, False, True],
        [True, False, False],
    ]
    assert np.isfinite(result.subset(["a:c"]).to_matrix()).sum() == 2
    assert mb.covariances(second, null=second.cov(), rng=0).test_group().p_value == 1


def test_covariances_interval_inverts_test():
    table = X[:, :2]
    result = mb.covariances(table, rng=0)
    low, high = result.conf_int()
    assert high[0] - result.estimate[0] > 1.05 * (result.estimate[0] - low[0])
    for limits, critical in zip((high, low), result.get_critical_values(), strict=True):
        at_limits = mb.covariances(table, null=limits, rng=0).statistic
        np.testing.assert_allclose(at_limits, critical)


def test_covariances_correlations_use_complete_pairs():
    incomplete = pd.DataFrame(X[:, :4]).mask(RNG.random((90, 4)) < 0.1)
    result = mb.covariances(incomplete, kind="correlation", nan_policy="omit", rng=0)
    np.testing.assert_allclose(result.estimate, incomplete.corr().to_numpy()[np.triu_indices(4, 1)])
