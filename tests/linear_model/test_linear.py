import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, stats

import maxboot as mb
from maxboot.linear_model.estimation import LinearExclusionReason as Reason

QUICK = {"n_resamples": 199, "rng": 0}
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "arm": np.tile(["placebo", "drug"], 36),
        "dose": np.repeat(["high", "low", "mid"], 24),
        "age": RNG.uniform(20, 70, 72),
    }
)
IS_PLACEBO = (X["arm"] == "placebo").to_numpy()
Y = RNG.normal(size=(72, 6)) + np.outer(IS_PLACEBO, [2, 0, 0, 0, 0, 0])


def run_linear(outcomes=Y, design=X, **options):
    return mb.linear(outcomes, design, **({"test": "arm"} | QUICK | options))


def assert_same_tests(actual, expected, columns=slice(None)):
    np.testing.assert_allclose(actual.statistic[columns], expected.statistic, rtol=1e-5)
    np.testing.assert_allclose(actual.p_adjusted[columns], expected.p_adjusted, atol=0.006)


@pytest.mark.parametrize("bootstrap", ["auto", "pairs", "wild", "permutation"])
@pytest.mark.parametrize("compare", ["baseline", "any"])
def test_linear_finds_the_effect(bootstrap, compare):
    result = run_linear(bootstrap=bootstrap, compare=compare)
    assert result.names[result.p_adjusted <= 0.05].tolist() == ["x0"]
    assert (result.conf_int()[0] > 0).tolist() == [True] + 5 * [False]
    assert (result.p_adjusted >= result.p_value).all()


def test_linear_without_covariates_is_welchs_statistic():
    expected = stats.ttest_ind(Y[IS_PLACEBO], Y[~IS_PLACEBO], equal_var=False).statistic
    np.testing.assert_allclose(run_linear(design=X["arm"]).statistic, expected)


def test_linear_orders_by_outcome_then_contrast():
    result = run_linear(test=None)
    assert result.names[:5].tolist() == [
        *("x0:arm=placebo", "x0:dose=low", "x0:dose=mid", "x0:age", "x1:arm=placebo")
    ]
    frame = result.subset(["x1:age", "x0:dose=low"]).to_frame()
    assert frame[["outcome", "contrast", "n_rows"]].to_numpy().tolist() == [
        ["x1", "age", 72],
        ["x0", "dose=low", 72],
    ]


def test_linear_contrast_spellings_agree():
    expected = run_linear(test="dose", compare="pairs").subset(slice(2, None, 3))
    assert expected.names[0] == "x0:dose=mid vs low"
    for options in [
        {"test": {"dose": {"mid": 1, "low": -1}}},
        {"test": {"gain": {"dose=mid": 1, "dose[T.low]": -1}}, "formula": "arm + dose + age"},
        {"test": {"gain": {"mid": 1, "low": -1}}, "formula": "0 + C(dose) + arm + age"},
        {"test": {"gain": {"mid": 1, "low": -1}}, "formula": "C(dose, contr.sum) + arm + age"},
        {"test": "dose=mid", "baseline": {"dose": "low"}},
    ]:
        np.testing.assert_allclose(run_linear(**options).statistic, expected.statistic)


def test_linear_f_test_does_not_depend_on_the_baseline():
    first = run_linear(test="dose", compare="any")
    second = run_linear(test="dose", compare="any", baseline={"dose": "mid"})
    for name in ("statistic", "estimate", "std_error"):
        np.testing.assert_allclose(getattr(first, name), getattr(second, name))


def test_linear_formula_interaction_equals_product_column():
    product = run_linear(design=X.assign(product=IS_PLACEBO * X["age"]), test="product")
    assert_same_tests(run_linear(formula="arm * age + dose", test="age:arm"), product)


@pytest.mark.parametrize("formula", [None, ".", "arm + dose + `1 / 0`"])
def test_linear_never_evaluates_names(formula):
    design = X.rename(columns={"age": "1 / 0"}).replace({"low": "{1 / 0}"})
    np.testing.assert_allclose(
        run_linear(design=design, formula=formula).statistic, run_linear().statistic
    )


def test_linear_accepts_other_containers(tmp_path):
    expected = run_linear()
    np.save(tmp_path / "y.npy", Y)
    assert_same_tests(run_linear(np.load(tmp_path / "y.npy", mmap_mode="r")), expected)
    assert_same_tests(run_linear(sparse.csr_array(Y)), expected)
    assert_same_tests(run_linear(design=X.to_dict("list")), expected)
    assert_same_tests(run_linear(design=X.assign(const=1.0)), expected)
    design = pl.from_pandas(X).with_columns(pl.col("arm").cast(pl.Enum(["placebo", "drug"])))
    np.testing.assert_allclose(run_linear(design=design).estimate, -expected.estimate)


@pytest.mark.parametrize(("scale", "offset"), [(1e200, 0), (1e-200, 0), (1, 1e9)])
@pytest.mark.parametrize("options", [{"test": ["arm", "age"]}, {"test": "dose", "compare": "any"}])
def test_linear_is_equivariant(scale, offset, options):
    design = X.assign(age=X["age"] * scale + offset)
    actual, expected = run_linear(Y * scale + offset, design, **options), run_linear(**options)
    np.testing.assert_allclose(actual.statistic, expected.statistic, atol=1e-4)
    np.testing.assert_allclose(actual.p_adjusted, expected.p_adjusted, atol=0.006)
    assert actual.estimate[0] / scale == pytest.approx(expected.estimate[0], rel=1e-4)


def test_linear_one_sided_tests_are_symmetric():
    greater, less = run_linear(alternative="greater"), run_linear(-Y, alternative="less")
    np.testing.assert_array_equal(greater.p_adjusted, less.p_adjusted)


def test_linear_excludes_degenerate_outcomes():
    only_placebo = np.where(IS_PLACEBO, Y[:, 0], np.nan)
    extra = [np.full(72, 0.1), np.full(72, np.nan), 3 * X["age"] + 1, only_placebo]
    result = run_linear(np.column_stack([Y, *extra]), nan_policy="omit")
    assert list(result.excluded.values()) == [
        *("it does not vary", "every value is missing", Reason.EXACT_FIT, Reason.UNIDENTIFIED)
    ]
    assert_same_tests(result, run_linear(), slice(6))


def test_linear_excludes_collinear_and_single_row_contrasts():
    design = X.assign(months=12 * X["age"], outlier=np.arange(72) == 3)
    result = run_linear(Y[:, 0], design, test=None)
    assert result.excluded == {
        "x0:age": Reason.UNIDENTIFIED,
        "x0:months": Reason.UNIDENTIFIED,
        "x0:outlier": Reason.SINGLE_UNIT,
    }
    assert result.p_adjusted[0] < 0.05


@pytest.mark.parametrize("bootstrap", ["pairs", "wild", "permutation"])
def test_linear_fits_each_outcome_on_its_own_rows(bootstrap):
    outcomes, design = Y.copy(), X.copy()
    outcomes[::5, 0], outcomes[1::7, 2], design.loc[2, "dose"] = np.nan, np.nan, None
    result = run_linear(outcomes, design, nan_policy="omit", bootstrap=bootstrap)
    assert result.n_rows.tolist() == [56, 71, 60, 71, 71, 71]
    rows = ~np.isnan(outcomes[:, 2]) & (np.arange(72) != 2)
    assert result.statistic[2] == pytest.approx(run_linear(Y[rows, 2], X[rows]).statistic[0])
    assert result.p_adjusted[0] < 0.05


def test_linear_refers_few_treated_clusters_to_students_t():
    state, year = np.divmod(np.arange(72), 4)
    options = {"test": None, "absorb": np.column_stack([state, year]), "clusters": state}
    with pytest.warns(mb.ValidityWarning, match="Fewer than 5"):
        result = run_linear(design=0.5 * (state < 3) * (year > 1), **options)
    assert (result.p_value >= 2 * stats.t.sf(np.abs(result.statistic), 2) - 1e-12).all()
    with pytest.raises(mb.InputError, match="single row or cluster"):
        run_linear(design=0.5 * (state < 1) * (year > 1), **options)


def test_linear_uses_the_jackknife_for_a_dominant_cluster():
    clusters = np.where(IS_PLACEBO & (np.arange(72) < 48), -1, np.arange(72))
    result = run_linear(clusters=clusters)
    jackknife = run_linear(clusters=clusters, std_error="HC3")
    assert (result.std_error < jackknife.std_error).all()
    np.testing.assert_allclose(result.statistic, jackknife.statistic)
    np.testing.assert_allclose(result.p_value, 2 * stats.t.sf(np.abs(result.statistic), 3))


def test_linear_controls_the_error_rate_where_the_wild_bootstrap_fails():
    rng, treated = np.random.default_rng(0), np.arange(60) < 15
    errors = {"pairs": 0, "wild": 0}
    for _ in range(20):
        outcomes = (1 + 2 * treated[:, None]) * (rng.exponential(size=(60, 100)) - 1)
        for bootstrap in errors:
            result = run_linear(outcomes, treated, test=None, bootstrap=bootstrap, rng=rng)
            errors[bootstrap] += result.p_adjusted.min() <= 0.05
    assert errors["pairs"] <= 3
    assert errors["wild"] >= 7


def test_linear_clusters_by_matched_pairs():
    design = X[["arm"]].assign(subject=(np.arange(72) // 2).astype(str))
    result = run_linear(design=design)
    expected = stats.ttest_rel(Y[IS_PLACEBO], Y[~IS_PLACEBO]).statistic
    np.testing.assert_allclose(result.statistic, expected)
    assert "36 fixed-effect levels" in result.method


def test_linear_isolates_rare_events_and_outliers():
    events = np.zeros(72)
    events[np.flatnonzero(~IS_PLACEBO)[:3]] = 1
    outlier = np.where(np.arange(72) == 5, 1e7, Y[:, 1])
    result = run_linear(np.column_stack([Y, events, outlier]), n_resamples=999)
    assert result.names[result.p_adjusted <= 0.05].tolist() == ["x0"]
    assert result.conf_int()[0][0] > 0.8 * run_linear().conf_int()[0][0]


def test_linear_does_not_depend_on_workers():
    outcomes = RNG.normal(size=(72, 2600))
    frames = [run_linear(outcomes, workers=count, n_resamples=59).to_frame() for count in (1, 2)]
    pd.testing.assert_frame_equal(*frames)


def test_linear_accepts_supplied_weights():
    indices = RNG.integers(72, size=(99, 72))
    for options in ({"weights": indices % 2 * 2 - 1}, {"weights": indices, "bootstrap": "pairs"}):
        first, second = (run_linear(rng=seed, n_resamples=None, **options) for seed in (1, 2))
        np.testing.assert_array_equal(first.max_statistics, second.max_statistics)


def test_plot_levels_draws_numeric_levels_to_scale():
    design = pd.DataFrame({"time": np.tile([-2, -1, 0, 4], 18)})
    result = run_linear(design=design, test="time", baseline={"time": -1})
    positions, estimates = result.plot_levels("x1").lines[1].get_data()
    assert positions.tolist() == [-2, -1, 0, 4]
    np.testing.assert_allclose(estimates, np.insert(result.estimate[3:6], 1, 0))
    with pytest.raises(mb.InputError, match="one factor"):
        run_linear(test="age").plot_levels()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": "arms"}, "Did you mean 'arm'"),
        ({"test": []}, "at least one term"),
        ({"test": {"dose": {"high": 1, "low": 1}}}, "must sum to 0"),
        ({"test": {"dose": 1}}, "mapping of names"),
        ({"formula": "arm + height"}, "height"),
        ({"formula": "age ~ arm"}, "right-hand side"),
        ({"baseline": {"dose": "none"}}, "has no level"),
        ({"compare": "any", "alternative": "less"}, "no direction"),
        ({"clusters": np.arange(72) % 3}, "too few"),
        ({"clusters": np.arange(72) % 12, "bootstrap": "permutation"}, "exchangeable"),
        ({"clusters": np.arange(72) % 12, "block_length": 2}, "can't be combined"),
        ({"block_length": 30}, "2 blocks"),
        ({"absorb": X["arm"]}, "not identified"),
        ({"sample_weight": -np.ones(72)}, "non-negative"),
        ({"denominator": -np.ones(72)}, "not be negative"),
        ({"denominator": np.ones((72, 2))}, "one column"),
        ({"denominator": pd.DataFrame(Y**2).add_prefix("x").iloc[:, ::-1]}, "another order"),
        ({"outcomes": np.where(Y > 2, np.nan, Y)}, "nan_policy"),
        ({"design": X.replace({"low": None})}, "nan_policy"),
        ({"design": X.replace({"low": None}), "formula": "arm + dose"}, "nan_policy"),
        ({"design": X.assign(arm="drug")}, "not identified"),
        ({"design": X[::-1], "outcomes": pd.DataFrame(Y)}, "different indexes"),
    ],
)
def test_linear_rejects_invalid_input(options, message):
    with pytest.raises(mb.InputError, match=message):
        run_linear(**options)
