"""Panels, factors, weights, missing cells and serial correlation."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

import maxboot as mb
from maxboot.regression.factors import find_factor_columns
from studies.harness import load_dataset
from studies.linear_models import DESIGNS, draw_response, standardize_columns
from studies.regress_structure import CODINGS, run_confounding_trial, run_panel_trial

rng = np.random.default_rng(0)
X = rng.normal(size=(80, 120))
Y = 2 * X[:, 0] - X[:, 1] + rng.normal(size=80)
GROUPS = np.arange(80) // 4
WIDTHS = pytest.mark.parametrize("width", [5, 120])


def run_regress(X=X, y=Y, **options):
    return mb.regress(X, y, **{"rng": 0, "n_resamples": 99, "workers": 1, **options})


def assert_same_estimates(result, expected):
    np.testing.assert_allclose(result.estimate, expected.estimate, rtol=1e-5, atol=1e-8)
    np.testing.assert_allclose(result.std_error, expected.std_error, rtol=1e-5)


@pytest.fixture(scope="module")
def castle():
    return load_dataset("causaldata", "castle").query("2005 <= year <= 2008")


@pytest.mark.parametrize("coding", ["category", "text", "indicators", "shuffled", "absorb"])
def test_regress_matches_two_way_fixed_effects_on_castle(castle, coding):
    effects, options = castle[["sid", "year"]].astype(str if coding == "text" else "category"), {}
    if coding == "absorb":
        effects, options = effects[[]], {"absorb": effects}
    elif coding in ("indicators", "shuffled"):
        effects = pd.get_dummies(effects)
        effects = (
            effects.sample(frac=1, axis=1, random_state=0) if coding == "shuffled" else effects
        )
    result = run_regress(
        castle[["post"]].join(effects), castle.l_homicide, clusters=castle.sid, **options
    )
    assert result.estimate[0] == pytest.approx(0.0262, abs=1e-4)
    assert result.std_error[0] == pytest.approx(0.0581, abs=1e-3)  # CR2
    assert result.p_value[0] > 0.5


@pytest.mark.parametrize(
    "scenario",
    [
        {"coding": "indicators"},
        {"coding": "Helmert", "extra_columns": 200},
        {"coding": "absorb", "extra_columns": 200},
    ],
    ids=str,
)
def test_regress_rarely_rejects_placebo_on_panel(scenario):
    rng = np.random.default_rng(0)
    assert sum(run_panel_trial(rng, 2006, **scenario)["rejection"] for _ in range(20)) <= 4


def test_regress_rarely_rejects_under_dense_confounding():
    rng = np.random.default_rng(0)
    assert sum(run_confounding_trial(rng, 100, 50, 1.0)["FWER"] for _ in range(30)) <= 5


@pytest.mark.parametrize("coding", CODINGS)
@given(seed=st.integers(0, 10**6), level_count=st.integers(10, 30))
def test_find_factor_columns_detects_any_coding(coding, seed, level_count):
    rng = np.random.default_rng(seed)
    codes = rng.permutation(
        np.r_[np.arange(2 * level_count), rng.integers(99, size=30)] % level_count
    )
    noise = rng.normal(size=(len(codes), 3))
    columns = np.column_stack([noise, CODINGS[coding](level_count)[codes], -noise])
    (factor,) = find_factor_columns(np.ascontiguousarray(standardize_columns(columns).T))
    assert factor.tolist() == list(range(3, 2 + level_count))


@pytest.mark.parametrize("design", ["rare events", "genotypes", "Toeplitz 0.9"])
def test_design_keeps_other_columns_penalized(design):
    columns = DESIGNS[design](np.random.default_rng(0), 100, 300)
    assert not len(mb.Design.deferred(columns, None, None).controls)


def test_regress_chooses_least_squares_only_for_dense_models():
    rng = np.random.default_rng(1)
    columns = rng.normal(size=(120, 60))
    sparse, dense = (
        run_regress(columns, draw_response(rng, columns, count, coefficients="1")[0])
        for count in (2, 40)
    )
    assert sparse.alpha > 0 == dense.alpha
    assert "contradict a sparse model" in dense.method


@WIDTHS
def test_regress_codes_factors_and_finds_them_by_name(width):
    frame = (
        pd.DataFrame(X[:, :width])
        .add_prefix("x")
        .assign(site=pd.Categorical(GROUPS % 3), arm=["b", "a"] * 40)
    )
    result = run_regress(frame, Y + 3 * (GROUPS % 3 == 1), targets=["arm", "site"])
    assert result.names.tolist() == ["arm=b", "site=1", "site=2"]
    assert (result.p_adjusted <= 0.05).tolist() == [False, True, False]
    assert run_regress(frame, targets=[-2]).names.tolist() == ["site=1", "site=2"]
    assert run_regress(mb.Design(frame, targets="site=2")).names.tolist() == ["site=2"]


@WIDTHS
def test_regress_is_invariant_to_absorbed_effects(width):
    effects = 100 * np.random.default_rng(1).normal(size=(20, width + 1))[GROUPS]
    columns = np.column_stack([X[:, :width] + effects[:, 1:], GROUPS])
    result = run_regress(columns, Y + effects[:, 0], absorb=GROUPS)
    assert result.excluded == {f"x{width}": "it is collinear with the absorbed effects"}
    assert_same_estimates(result.subset(range(width)), run_regress(X[:, :width], absorb=GROUPS))
    assert np.flatnonzero(result.p_adjusted <= 0.05).tolist() == [0, 1]


@pytest.mark.parametrize("options", [{}, {"std_error": "classic"}])
def test_regress_matches_weighted_least_squares(options):
    weight = np.random.default_rng(1).uniform(0.1, 3, 80)
    result = run_regress(X[:, :5] + 7, sample_weight=weight, targets=[1, 0], **options)
    expected = sm.WLS(Y, sm.add_constant(X[:, :5] + 7), weight).fit(
        cov_type="nonrobust" if options else "HC2"
    )
    np.testing.assert_allclose([result.intercept, *result.initial_coef], expected.params)
    np.testing.assert_allclose(result.estimate, expected.params[[2, 1]])
    np.testing.assert_allclose(result.std_error, expected.bse[[2, 1]], rtol=0.01)


def test_regress_gains_precision_from_inverse_variance_weights():
    sd = np.where(np.arange(80) % 3, 0.2, 3)
    y = X[:, 0] + sd * np.random.default_rng(1).normal(size=80)
    weighted, unweighted = run_regress(y=y, sample_weight=1e9 / sd**2), run_regress(y=y)
    assert weighted.std_error[0] < unweighted.std_error[0] / 3
    assert weighted.estimate[0] == pytest.approx(1, abs=0.1)


@WIDTHS
@pytest.mark.parametrize("prepare", [np.asarray, mb.Design])
def test_regress_omits_incomplete_and_zero_weight_rows(width, prepare):
    columns, y, weight, clusters = X[:, :width].copy(), Y.copy(), np.ones(80), GROUPS.astype(object)
    y[:2], weight[2], clusters[3], weight[4] = np.nan, np.nan, None, 0
    if prepare is np.asarray:
        columns[0, 1], y[0] = np.nan, 0
    result = run_regress(
        prepare(columns), y, sample_weight=weight, clusters=clusters, nan_policy="omit"
    )
    assert_same_estimates(result, run_regress(columns[5:], Y[5:], clusters=GROUPS[5:]))
    assert result.notes == ("Omitted 4 rows with missing cells.", "Omitted 1 row of weight 0.")


@pytest.mark.parametrize("width", [5, 320])
def test_regress_allows_for_serial_correlation(width):
    series = lfilter(
        [1], [1, -0.85], np.random.default_rng(0).normal(size=(300, width + 1)), axis=0
    )
    frame = pd.DataFrame(series, index=pd.date_range("2000", periods=300))
    y = frame.pop(width)
    with pytest.warns(mb.ValidityWarning, match="block_length"):
        independent = run_regress(frame.to_numpy(), y.to_numpy())
    automatic = run_regress(frame.to_numpy(), y.to_numpy(), block_length="auto")
    assert automatic.std_error.mean() > 1.1 * independent.std_error.mean()
    assert_same_estimates(run_regress(frame, y), automatic)
    assert_same_estimates(run_regress(frame, y, block_length=1), independent)
    blocks = run_regress(frame, y, clusters=np.arange(300) // 20)
    assert_same_estimates(run_regress(frame, y, block_length=20), blocks)


@pytest.mark.parametrize("width", [3, 30, 120])
def test_regress_resolves_noise_beside_a_huge_coefficient(width):
    result, expected = (run_regress(X[:, :width], Y + size * X[:, 2]) for size in (1e7, 10))
    np.testing.assert_allclose(result.estimate[:2], expected.estimate[:2], rtol=1e-4)
    np.testing.assert_allclose(result.std_error, expected.std_error, rtol=1e-4)
    assert result.initial_coef[2] == pytest.approx(1e7, abs=1)


@WIDTHS
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_regress_and_select_features_accept_extreme_units(width, scale):
    columns = X[:, :width]
    assert_same_estimates(run_regress(columns * scale, Y * scale), run_regress(columns))
    assert mb.select_features(columns * scale, Y, n_resamples=99, rng=0).support.tolist() == [0, 1]
    with pytest.raises(mb.InputError, match="float64"):
        run_regress(columns * scale, Y / scale)


def test_regress_widens_intervals_of_rare_columns_with_their_own_variance():
    is_event = np.arange(80) < 3
    columns, y = np.column_stack([is_event, X]), Y + is_event * np.r_[9, 15, 3, np.zeros(77)]
    result = run_regress(columns, y)
    ratio = result.std_error / run_regress(columns, y, alpha=result.alpha).std_error
    assert ratio[0] > 1.5
    assert np.median(ratio) < 1.01


def test_regress_excludes_columns_that_vary_in_few_clusters():
    result = run_regress(np.column_stack([GROUPS < 3, GROUPS < 4, X]), clusters=GROUPS)
    assert list(result.excluded) == ["x0"]


def test_regress_dispatches_other_families():
    y = np.where(Y > 0, "yes", "no").astype(object)
    y[0] = None
    result = run_regress(X[:, :5], y, family="binomial", nan_policy="omit")
    assert_same_estimates(result, run_regress(X[1:, :5], Y[1:] > 0, family="binomial"))
    assert result.notes[0] == "Omitted 1 row with missing cells."


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"weights": np.ones(80)}, "sample_weight"),
        ({"sample_weight": -np.ones(80)}, "non-negative"),
        ({"absorb": np.arange(80)}, "absorb"),
        ({"absorb": GROUPS, "y": GROUPS}, "no noise"),
        ({"absorb": GROUPS, "bootstrap": "paired"}, "neither absorb"),
        ({"block_length": 20}, "blocks"),
        ({"block_length": 2, "clusters": GROUPS}, "can't be combined"),
        ({"y": np.full(80, np.nan), "nan_policy": "omit"}, "At least 10 rows"),
        ({"X": pd.DataFrame({"x": X[:, 0], "id": map(str, range(80))})}, "identifier"),
        ({"X": X[:, :4], "y": X[:, 0] + 3}, "no noise"),
        ({"family": "binomial", "y": Y > 0, "absorb": GROUPS}, "only to family"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_regress_rejects_invalid_structure(arguments, message):
    with pytest.raises(mb.InputError, match=message):
        run_regress(**arguments)
