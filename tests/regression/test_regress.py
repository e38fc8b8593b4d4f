import pickle

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

import maxboot as mb
from maxboot.core.resampling import replicates
from maxboot.core.resampling.executors import Executor
from maxboot.regression.nodewise import FEW_EFFECTS_RULE
from studies.linear_models import draw_toeplitz

pytestmark = pytest.mark.filterwarnings("ignore:Without refits")

rng = np.random.default_rng(1)
X = draw_toeplitz(rng, 60, 80, 0.6)
Y = 2 * X[:, 3] - 1.5 * X[:, 40] + rng.normal(size=60)
FRAME = pd.DataFrame(X).add_prefix("gene")


def run_regress(X=X, y=Y, **options):
    return mb.regress(X, y, **{"rng": 0, "n_resamples": 199, **options})


def list_discoveries(result):
    return np.flatnonzero(result.p_adjusted <= 0.05).tolist()


@pytest.fixture(scope="module")
def baseline():
    return run_regress()


@pytest.mark.parametrize(
    "options",
    [
        {"bootstrap": "residual"},
        {"bootstrap": "paired"},
        {"bootstrap": "linearized"},
        {"bootstrap": None},
        {"std_error": "classic"},
        {"penalty": "mcp"},
        {"penalty": "scad"},
        {"alpha": "cv"},
        {"alpha": "cv", "bootstrap": "paired", "n_resamples": 39},
        {"alpha": 0.2},
        {"dof": "scale"},
        {"dof": None},
        {"weights": "gaussian"},
        {"weights": "mammen"},
        {"controls": [0, 70]},
        {"clusters": np.arange(60) // 2},
        {"clusters": np.arange(60) // 2, "bootstrap": "paired"},
        {"rng": 1},
    ],
    ids=lambda options: ",".join(f"{key}={str(value)[:9]}" for key, value in options.items()),
)
def test_regress_option_changes_result_and_detects_signal(baseline, options):
    result = run_regress(**options)
    assert {3, 40} <= set(list_discoveries(result))
    assert result.critical_value() != baseline.critical_value()


@pytest.mark.parametrize("options", [{"alpha": "cv"}, {"alpha": 0.3}, {"restricted": 5}])
def test_regress_design_option_changes_result(baseline, options):
    result = run_regress(mb.Design(X, **options))
    assert list_discoveries(result) == [3, 40]
    assert not np.allclose(result.std_error, baseline.std_error)


def test_regress_restricted_scores_are_orthogonal_to_the_nearest_columns():
    (score,) = mb.Design(X, restricted=4).scores(np.array([10]), FEW_EFFECTS_RULE, Executor())
    nearest = np.argsort(-np.abs(np.corrcoef(X.T)[10]))[1:5]
    assert np.allclose(score @ X[:, nearest], 0, atol=1e-7)


def test_regress_prepared_design_matches_array(baseline):
    design = pickle.loads(pickle.dumps(mb.Design(X)))
    assert np.array_equal(run_regress(design).p_adjusted, baseline.p_adjusted)
    assert np.allclose(
        run_regress(design, controls=[5]).estimate, run_regress(controls=[5]).estimate
    )
    assert np.array_equal(run_regress(design).p_adjusted, baseline.p_adjusted)


def test_regress_targets_equal_a_subset():
    names = ["gene40", "gene7", "gene8"]
    expected = run_regress(FRAME).subset(names).to_frame()
    pd.testing.assert_frame_equal(run_regress(FRAME, targets=names).to_frame(), expected, rtol=1e-5)
    prepared = run_regress(mb.Design(FRAME, targets=names))
    pd.testing.assert_frame_equal(prepared.to_frame(), expected, rtol=1e-5)


def test_regress_is_equivariant_in_control_coefficient():
    base, moved = (run_regress(y=Y + size * X[:, 9], controls=[9]) for size in (0, 100))
    assert np.allclose(moved.estimate - base.estimate, 100 * (np.arange(80) == 9), atol=1e-6)


def test_regress_matches_least_squares_with_many_rows():
    rng = np.random.default_rng(0)
    X = draw_toeplitz(rng, 2000, 10, 0.8)
    y = X[:, 0] + 0.1 * X[:, 4] + (1 + np.abs(X[:, 0])) * rng.normal(size=2000)
    result, ols = run_regress(X, y), sm.OLS(y, sm.add_constant(X)).fit(cov_type="HC1")
    assert np.allclose(result.estimate, ols.params[1:])
    assert np.allclose(result.std_error, ols.bse[1:], rtol=0.005)
    shrunk = run_regress(X, y, alpha=0.05)
    assert np.abs((shrunk.estimate - ols.params[1:]) / ols.bse[1:]).max() < 0.05
    paired = run_regress(X, y, bootstrap="paired")
    assert paired.critical_value() == pytest.approx(result.critical_value(), rel=0.15)


def test_regress_seed_is_independent_of_workers():
    first = run_regress(rng=None, workers=1, n_resamples=300)
    again = run_regress(rng=first.seed, workers=3, n_resamples=300)
    assert np.array_equal(first.max_statistics, again.max_statistics)
    fewer = run_regress(rng=first.seed, workers=8, n_resamples=3)
    assert np.allclose(fewer.max_statistics, first.max_statistics[:3], rtol=1e-5)


def test_regress_recomputes_replicates_over_memory_budget(baseline, monkeypatch):
    monkeypatch.setattr(replicates, "count_storable_columns", lambda _: 30)
    result = run_regress()
    assert not isinstance(result._groups.families[0].replicates, replicates.StoredReplicates)
    result = pickle.loads(pickle.dumps(result))
    assert np.array_equal(result.p_adjusted, baseline.p_adjusted)
    assert np.allclose(result.conf_int(0.9, False), baseline.conf_int(0.9, False))
    assert result.test_group([1, 2]) == baseline.test_group([1, 2])


def test_regress_excludes_constant_and_missing_columns(baseline):
    result = run_regress(np.column_stack([np.full(60, 0.1), X, np.full(60, np.nan)]))
    assert result.excluded == {"x0": "it does not vary", "x81": "every value is missing"}
    assert np.isnan(result.to_frame().iloc[[0, -1]]).all(axis=None)
    assert np.array_equal(result.p_adjusted[1:-1], baseline.p_adjusted)


@pytest.mark.parametrize("width", [80, 10])
@pytest.mark.parametrize("alpha", ["auto", 0.1])
def test_regress_excludes_duplicate_columns(width, alpha):
    y = 2 * X[:, 3] + 2 * X[:, 8] + np.random.default_rng(0).normal(size=60)
    result = run_regress(mb.Design(FRAME.iloc[:, :width].assign(copy=-3 * X[:, 3]), alpha), y)
    assert result.excluded == {"gene3": "collinear with copy", "copy": "collinear with gene3"}
    assert list_discoveries(result) == [8]


@pytest.mark.parametrize("width", [80, 10])
def test_regress_excludes_linear_combination(width):
    result = run_regress(FRAME.iloc[:, :width].assign(total=X[:, 3] + X[:, 7]))
    assert set(result.excluded) == {"gene3", "gene7", "total"}


def test_regress_gives_wide_intervals_for_spectra():
    rng = np.random.default_rng(0)
    peaks = np.exp(-(np.subtract.outer(np.linspace(0, 1, 12), np.linspace(0, 1, 80)) ** 2) / 0.1)
    amounts = rng.normal(size=(60, 12))
    spectra = amounts @ peaks + 1e-3 * rng.normal(size=(60, 80))
    truth = np.linalg.solve(peaks.T @ peaks + 1e-6 * np.eye(80), peaks[5])
    result = run_regress(spectra, spectra @ truth + 0.1 * rng.normal(size=60))
    low, high = result.conf_int()
    assert not result.excluded
    assert ((low < truth) & (truth < high)).all()
    assert result.test_group().p_value <= 0.05


@pytest.mark.parametrize("width", [80, 10])
@pytest.mark.parametrize("difference", [3e-2, 1e-3, 0])
def test_regress_detects_near_duplicates_only_as_a_group(width, difference):
    rng = np.random.default_rng(0)
    columns = np.column_stack([X[:, :width], X[:, [3, 7]] + difference * rng.normal(size=(60, 2))])
    result = run_regress(columns, 2 * X[:, 3] + rng.normal(size=60))
    assert len(result.excluded) == (0 if difference else 4)
    assert not list_discoveries(result)
    assert result.test_group([3, width]).p_value <= 0.01
    assert result.test_group([7, width + 1]).p_value > 0.05
    assert result.subset([width, 0, 3]).test_group([0, 2]).p_value <= 0.01


@given(scale=st.sampled_from([1e-9, 1, 1e9]), column=st.integers(0, 79), shift=st.booleans())
def test_regress_is_scale_and_shift_equivariant(baseline, scale, column, shift):
    moved = X.copy()
    moved[:, column] = moved[:, column] + 1e9 if shift else moved[:, column] * scale
    result = run_regress(moved, Y * scale + 5 * scale)
    units = np.full(80, scale)
    units[column] = scale if shift else 1
    assert np.allclose(result.p_adjusted, baseline.p_adjusted, atol=0.0051)
    assert np.allclose(np.array(result.conf_int()) / units, baseline.conf_int(), atol=1e-4)


def test_regress_one_sided_tests_are_symmetric():
    greater, less = run_regress(alternative="greater"), run_regress(y=-Y, alternative="less")
    assert np.array_equal(greater.p_adjusted, less.p_adjusted)
    assert list_discoveries(greater) == [3]
    assert np.isposinf(greater.conf_int()[1]).all()


def test_regress_handles_large_coefficient(baseline):
    result = run_regress(y=Y + 1e4 * X[:, 20])
    low, high = result.conf_int()
    assert list_discoveries(result) == [3, 20, 40]
    assert low[20] < 1e4 < high[20]
    assert np.median(result.std_error) < 1.5 * np.median(baseline.std_error)


def test_regress_no_signal_with_an_empty_initial_fit():
    result = run_regress(y=np.random.default_rng(0).normal(size=60), alpha=10.0)
    assert not result.initial_coef.any()
    assert not list_discoveries(result)
    assert "Nothing is significant" in repr(result)


def test_regress_one_column():
    assert list_discoveries(run_regress(X[:, 3])) == [0]


def test_regress_accepts_dtypes_and_preserves_input():
    whole = np.round(4 * X)
    expected = run_regress(whole).p_adjusted
    frozen = np.asfortranarray(whole)
    frozen.flags.writeable = False
    for data in whole.astype(int), whole.astype("f"), frozen, whole.repeat(2, axis=1)[:, ::2]:
        assert np.array_equal(run_regress(data).p_adjusted, expected)
        assert np.array_equal(data, np.round(4 * X))
    assert np.array_equal(run_regress(X > 0).p_adjusted, run_regress((X > 0) * 1.0).p_adjusted)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"X": FRAME.mask(X[4, 7] == FRAME)}, "row 4, column 'gene7'"),
        ({"y": np.r_[np.inf, Y[1:]]}, "y has 1 missing or infinite cell"),
        ({"y": Y[1:]}, "X has 60 rows, y has 59"),
        ({"y": np.ones(60)}, "y is constant"),
        ({"y": X[:, :2]}, "one column"),
        ({"y": X[:, 0] - X[:, 5]}, "no noise"),
        ({"X": X[:5], "y": Y[:5]}, "at least"),
        ({"X": np.ones((60, 3))}, "constant"),
        ({"X": FRAME, "y": pd.Series(Y)[::-1]}, "different indexes"),
        ({"X": FRAME, "targets": ["gen7"]}, "Did you mean 'gene7'"),
        ({"targets": []}, "targets is empty"),
        ({"controls": range(40)}, "too many"),
        ({"alpha": -1}, "positive"),
        ({"alpha": "best"}, "'auto', 'cv'"),
        ({"alpha": 1e-7}, "no residuals"),
        ({"bootstrap": "bayes"}, "bootstrap must be one of"),
        ({"bootstrap": "paired", "weights": "mammen"}, "samples rows"),
        ({"bootstrap": None, "weights": "mammen"}, "takes no weights"),
        ({"clusters": np.arange(60) % 4}, "4 clusters are too few"),
        ({"clusters": np.arange(60) // 2, "bootstrap": "residual"}, "independent"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_regress_rejects_invalid_input(arguments, message):
    with pytest.raises(mb.InputError, match=message):
        run_regress(**arguments)


def test_regress_excludes_single_unit_columns():
    lone, pair = np.arange(60) == 1, np.arange(60) < 2
    data = FRAME.assign(lone=lone, pair=pair)
    assert list(run_regress(data).excluded) == ["lone"]
    assert list(run_regress(data, clusters=np.arange(60) // 2).excluded) == ["lone", "pair"]
    assert not run_regress(data, std_error="classic").excluded
