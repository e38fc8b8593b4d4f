"""The behavior of `regress` for binary, count and survival outcomes."""

import pickle

import numpy as np
import pandas as pd
import pytest

import maxboot as mb
from maxboot.regression.generalized.attenuation import MAX_ATTENUATION, compute_attenuation_bound
from studies.generalized_models import draw_outcome
from studies.linear_models import draw_toeplitz

pytestmark = pytest.mark.filterwarnings("ignore::maxboot.ValidityWarning")


@pytest.fixture(params=["binary", "negative binomial", "survival, ties, strata"])
def outcome(request):
    return request.param


@pytest.fixture(params=[6, 130], ids=["tall", "wide"])
def problem(request, outcome):
    rng = np.random.default_rng(1)
    X = draw_toeplitz(rng, 120, request.param, 0.3)
    keywords, truth = draw_outcome(rng, X, outcome, 1, 1.8)
    return X, keywords | {"rng": 0, "n_resamples": 199}, truth


def test_regress_finds_the_effect_with_intervals_dual_to_the_tests(problem):
    X, keywords, truth = problem
    result = mb.regress(X, **keywords)
    np.testing.assert_array_equal(result.p_adjusted <= 0.01, truth != 0)
    low, high = result.conf_int(0.99)
    assert ((low <= truth) & (truth <= high)).all()
    assert ((low < result.estimate) & (result.estimate < high)).all()
    low, high = result.conf_int(0.8, simultaneous=False)
    np.testing.assert_array_equal((low > 0) | (high < 0), result.p_value <= 0.2)

    copy = pickle.loads(pickle.dumps(result))
    expected, ratios = result.to_frame(), ["estimate", "low", "high"]
    expected[ratios] = np.exp(expected[ratios])
    pd.testing.assert_frame_equal(copy.to_frame(exponentiate=True), expected)


def test_regress_is_equivariant_under_units_and_reflection(problem):
    X, keywords, _ = problem
    scale = -np.geomspace(1e-200, 1e200, X.shape[1])
    expected = mb.regress(X, **keywords, alternative="greater")
    result = mb.regress((X + 1000) * scale, **keywords, alternative="less", workers=2)
    np.testing.assert_allclose(result.statistic, -expected.statistic, atol=1e-5)
    np.testing.assert_allclose(result.conf_int()[1] * scale, expected.conf_int()[0], atol=1e-4)
    assert np.isneginf(result.conf_int()[0]).all()


def test_regress_gives_targets_the_results_of_the_whole_design(problem):
    X, keywords, _ = problem
    expected = mb.regress(mb.Design(X), **keywords, controls=[2])
    result = mb.regress(X, **keywords, targets=[4, 2], controls=[2])
    assert result.names.tolist() == ["x4", "x2"]
    np.testing.assert_allclose(result.estimate, expected.estimate[[4, 2]], atol=1e-6)


def test_regress_excludes_constant_and_duplicated_columns(problem):
    X, keywords, truth = problem
    active, count = int(np.flatnonzero(truth)[0]), X.shape[1]
    result = mb.regress(np.c_[X, X[:, active], np.ones(len(X))], **keywords)
    assert result.excluded == {
        f"x{active}": f"collinear with x{count}",
        f"x{count}": f"collinear with x{active}",
        f"x{count + 1}": "it does not vary",
    }
    assert np.nanmin(result.p_adjusted) > 0.01


def test_regress_omits_rows_with_missing_outcomes(problem):
    X, keywords, _ = problem
    row_keywords = {name: value for name, value in keywords.items() if np.ndim(value)}
    expected = mb.regress(X[1:], **keywords | {name: v[1:] for name, v in row_keywords.items()})
    incomplete = np.r_[np.nan, keywords["y"][1:]]
    result = mb.regress(X, **keywords | {"y": incomplete}, nan_policy="omit")
    np.testing.assert_allclose(result.statistic, expected.statistic, atol=1e-6)


def test_regress_does_not_count_the_copies_of_a_cluster_as_evidence(outcome):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 3))
    keywords, _ = draw_outcome(rng, X, outcome, 1, 0.5)
    rows = np.tile(np.arange(150), 4)
    copies = {name: value[rows] if np.ndim(value) else value for name, value in keywords.items()}
    expected, result = mb.regress(X, **keywords), mb.regress(X[rows], **copies, clusters=rows)
    np.testing.assert_allclose(result.std_error, expected.std_error, rtol=0.25)


@pytest.mark.parametrize("n_columns", [2, 100])
@pytest.mark.parametrize("family", ["binomial", "poisson", "cox"])
def test_regress_gives_finite_significant_estimates_under_separation(family, n_columns):
    rng = np.random.default_rng(0)
    X, is_exposed = rng.normal(size=(80, n_columns)), np.arange(80) % 2
    X[:, 0] = is_exposed
    y = {"binomial": is_exposed, "poisson": is_exposed * rng.poisson(4, 80), "cox": rng.random(80)}
    event = is_exposed if family == "cox" else None
    result = mb.regress(X, y[family], family=family, event=event, rng=0)
    assert np.flatnonzero(result.p_adjusted <= 0.01).tolist() == [0]
    assert np.isfinite(result.estimate).all()
    assert result.conf_int()[0][0] > 1
    assert "Firth" in result.method


def test_regress_excludes_a_column_that_is_constant_within_strata():
    rng = np.random.default_rng(0)
    strata = np.arange(90) % 3
    X = np.c_[rng.normal(size=(90, 2)), strata]
    keywords = {"y": rng.random(90), "family": "cox", "event": np.ones(90), "strata": strata}
    result = mb.regress(X, **keywords)
    assert list(result.excluded) == ["x2"]
    np.testing.assert_allclose(result.estimate[:2], mb.regress(X[:, :2], **keywords).estimate, 1e-5)


def test_regress_covers_effects_that_are_too_many_to_select():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 120))
    design, covered, attenuated = mb.Design(X), [], []
    for _ in range(12):
        keywords, truth = draw_outcome(rng, X, "binary", 10, 1.2)
        result = mb.regress(design, **keywords, bootstrap=None)
        low, high = result.conf_int(simultaneous=False)
        covered.append(((low <= truth) & (truth <= high))[truth != 0])
        attenuated.append(result.estimate @ truth / (truth @ truth))
    assert np.mean(attenuated) < 0.7
    assert np.mean(covered) >= 0.92


@pytest.mark.parametrize(("outcome", "rho"), [("survival", 0.9), ("survival, 15% events", 0.5)])
def test_regress_is_unbiased_for_strong_hazard_ratios_of_correlated_columns(outcome, rho):
    rng = np.random.default_rng(0)
    X, errors = draw_toeplitz(rng, 200, 200, rho), []
    for _ in range(5):
        keywords, truth = draw_outcome(rng, X, outcome, 3, 2.0)
        result = mb.regress(X, **keywords, targets=truth != 0, bootstrap=None)
        errors.append(result.estimate / truth[truth != 0] - 1)
    assert abs(np.mean(errors)) < 0.2


def test_compute_attenuation_bound_grows_with_the_evidence_of_omitted_effects():
    noise = np.random.default_rng(0).normal(size=300)
    shifted = noise + 3 * (np.arange(300) < 10)
    assert (
        1
        < compute_attenuation_bound(noise, 200)
        < compute_attenuation_bound(shifted, 200)
        < MAX_ATTENUATION
    )
    assert compute_attenuation_bound(shifted, 50) == MAX_ATTENUATION
    assert compute_attenuation_bound(shifted, np.inf) == 1


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"bootstrap": "residual"}, "applies only to"),
        ({"penalty": "mcp"}, "applies only to"),
        ({"alpha": "cv"}, "applies only to"),
        ({"weights": "rademacher"}, 'must be "gaussian"'),
        ({"controls": range(8)}, "too many for 10 rows in the smaller class"),
        ({"sample_weight": np.ones(40)}, "sample_weight"),
    ],
)
def test_regress_rejects_options_that_the_family_lacks(keywords, message):
    X = np.random.default_rng(0).normal(size=(40, 12))
    with pytest.raises(mb.InputError, match=message):
        mb.regress(X, np.arange(40) < 10, family="binomial", **keywords)


def test_regress_weights_counts_that_a_few_overdispersed_rows_dominate():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 3))
    y = rng.poisson(np.exp(1 + 1.5 * X[:, 0]) * rng.exponential(size=200))
    assert "negative binomial weights" in mb.regress(X, y, family="poisson", rng=0).method


def test_regress_allows_for_inflated_ratios_with_clusters_and_selection():
    rng = np.random.default_rng(0)
    X, clusters = rng.normal(size=(120, 130)), np.arange(120) % 30
    keywords, truth = draw_outcome(rng, X, "survival", 1, 1.5, clusters)
    result = mb.regress(X, **keywords, targets=truth != 0, rng=0)
    assert "toward zero by a factor of 1." in result.method
    (low,), (high,) = result.conf_int(simultaneous=False)
    assert low < truth.sum() < high
