"""Edge cases and invalid inputs, for each function that they apply to."""

import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import maxboot as mb

RNG = np.random.default_rng(0)
RESPONSE = RNG.normal(size=80)
X = RNG.gamma(4, size=(80, 6)) - 4 + np.linspace(0, 1.5, 6) * (1 + RESPONSE[:, None])
LABELS = np.arange(80) % 16
SEEDED_OPTIONS = {"n_resamples": 199, "rng": 1}

CALLS = {
    "means": mb.means,
    "two samples": lambda X, **options: mb.means(X[:30], X[30:], **options),
    "paired": lambda X, **options: mb.means(X[:40], X[40:], paired=True, **options),
    "permutation": lambda X, **options: mb.means(
        X[:30], X[30:], bootstrap="permutation", **options
    ),
    "clusters": lambda X, **options: mb.means(X, clusters=LABELS, **options),
    "blocks": lambda X, **options: mb.means(X, block_length="auto", **options),
    "screen": lambda X, **options: mb.screen(X, RESPONSE, **options),
    "fixed screen": lambda X, **options: mb.screen(X, RESPONSE, design="fixed", **options),
    "correlation screen": lambda X, **options: mb.screen(
        X, RESPONSE, kind="correlation", **options
    ),
    "covariances": mb.covariances,
    "correlations": lambda X, **options: mb.covariances(X, kind="correlation", **options),
    "from_influence": lambda X, **options: mb.from_influence(np.ones(X.shape[1]), X, **options),
}
EVEN_OR_FIXED = {"covariances", "correlations", "from_influence"}
parametrize_calls = pytest.mark.parametrize("call", CALLS.values(), ids=list(CALLS))


def assert_same_p_values(one, other):
    np.testing.assert_allclose(one.p_adjusted, other.p_adjusted, atol=1.01 / 200)
    np.testing.assert_allclose(one.p_value, other.p_value, atol=1.01 / 200)


@parametrize_calls
@pytest.mark.parametrize("value", [0.1, np.nan])
def test_call_isolates_constant_or_empty_column(call, value):
    plain, result = (
        call(X, **SEEDED_OPTIONS),
        call(np.column_stack([X, np.full(80, value)]), **SEEDED_OPTIONS),
    )
    assert result.excluded
    assert all("x6" in name for name in result.excluded)
    assert result.to_frame().loc[list(result.excluded)].isna().all(axis=None)
    pd.testing.assert_frame_equal(result.to_frame().dropna(), plain.to_frame(), rtol=1e-4)


@parametrize_calls
def test_call_reports_missing_and_infinite_cells(call):
    incomplete = X.copy()
    incomplete[3, 2] = np.nan
    with pytest.raises(mb.InputError, match=r"row 3, column 'x2'.*nan_policy"):
        call(incomplete, **SEEDED_OPTIONS)
    result = call(incomplete, nan_policy="omit", **SEEDED_OPTIONS)
    assert np.isfinite(result.to_frame()).all(axis=None)
    assert "Left out" in repr(result)
    incomplete[3, 2] = -np.inf
    with pytest.raises(mb.InputError, match="inf in row 3, column 'x2'"):
        call(incomplete, nan_policy="omit", **SEEDED_OPTIONS)


@pytest.mark.parametrize("name", [name for name in CALLS if name not in EVEN_OR_FIXED])
def test_call_swaps_alternatives_under_negation(name):
    greater = CALLS[name](X, alternative="greater", **SEEDED_OPTIONS)
    less = CALLS[name](-X, alternative="less", **SEEDED_OPTIONS)
    assert_same_p_values(greater, less)
    np.testing.assert_allclose(greater.conf_int()[0], -less.conf_int()[1], rtol=1e-4)
    assert (greater.p_value != CALLS[name](X, **SEEDED_OPTIONS).p_value).any()


@pytest.mark.parametrize("name", [name for name in CALLS if name != "from_influence"])
@pytest.mark.parametrize(("factor", "shift"), [(1e9, 0), (1e-9, 0), (1, 1e9)])
def test_call_is_affine_equivariant(name, factor, shift):
    transformed = X.copy()
    transformed[:, 2] = transformed[:, 2] * factor + shift
    null = {"null": np.eye(6)[2] * shift} if name in ("means", "clusters", "blocks") else {}
    assert_same_p_values(
        CALLS[name](transformed, **null, **SEEDED_OPTIONS), CALLS[name](X, **SEEDED_OPTIONS)
    )


@pytest.mark.parametrize(
    "table", [X + 100, X - X.mean(axis=0), X[:, 0], X.round(), X[:, [1, 1, 2]]]
)
def test_means_p_values_are_ordered_and_bounded(table):
    result = mb.means(table, **SEEDED_OPTIONS)
    assert ((result.p_value > 0) & (result.p_value <= result.p_adjusted)).all()
    assert (result.p_adjusted <= 1).all()


@parametrize_calls
def test_call_depends_only_on_seed(call):
    first = call(X, n_resamples=3, workers=8)
    again = call(X, n_resamples=3, workers=1, rng=first.seed)
    np.testing.assert_array_equal(first.max_statistics, again.max_statistics)
    assert (call(X, n_resamples=3, rng=first.seed + 1).max_statistics != first.max_statistics).any()


@parametrize_calls
def test_call_accepts_any_layout_without_mutation(call):
    integers = (10 * X).round()
    expected = call(integers, **SEEDED_OPTIONS).to_frame()
    read_only = integers.copy()
    read_only.flags.writeable = False
    strided = np.repeat(integers, 2, axis=1)[:, ::2]
    for table in (
        integers.astype(np.int16),
        integers.astype(np.float32),
        np.asfortranarray(integers),
        read_only,
        strided,
    ):
        pd.testing.assert_frame_equal(call(table, **SEEDED_OPTIONS).to_frame(), expected)
        np.testing.assert_array_equal(table, integers)


def test_means_accepts_booleans():
    expected = mb.means((X > 0) * 1.0, null=0.5, **SEEDED_OPTIONS).to_frame()
    pd.testing.assert_frame_equal(mb.means(X > 0, null=0.5, **SEEDED_OPTIONS).to_frame(), expected)


@parametrize_calls
def test_conf_int_ignores_later_changes_to_input(call):
    table = X.copy()
    result = call(table, **SEEDED_OPTIONS)
    expected = result.conf_int(simultaneous=False)
    table[:] = 0
    for copy in result, pickle.loads(pickle.dumps(result)):
        np.testing.assert_array_equal(copy.conf_int(simultaneous=False), expected)


def test_means_stays_within_memory_budget():
    table = RNG.normal(size=(20, 10_000))
    tracemalloc.start()
    mb.means(table, n_resamples=9999, workers=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100e6  # All the replicates would take 400 MB.


def test_means_isolates_gross_outlier():
    contaminated = np.column_stack([X, np.r_[1e4, X[1:, 0]]])
    critical_values = np.abs(mb.means(contaminated, rng=0).get_critical_values())
    assert critical_values[:, :-1].max() < 1.05 * mb.means(X, rng=0).critical_value()


FRAME = pd.DataFrame(X, columns=list("abcdef"))
INVALID_CALLS = {
    "Too few rows": lambda: mb.means(X[:3]),
    "Too few clusters": lambda: mb.means(X, clusters=LABELS % 4),
    "Lower block_length": lambda: mb.means(X, block_length=81),
    "no permutation of 3 and 3": lambda: mb.means(X[:3], X[3:6], bootstrap="permutation"),
    "can't be permuted": lambda: mb.means(X[:40], X[40:], clusters=LABELS, bootstrap="permutation"),
    "weights must be None": lambda: mb.means(X, bootstrap="permutation", weights="mammen"),
    "Pass only one": lambda: mb.means(X, clusters=LABELS, block_length=2),
    "as many rows from each": lambda: mb.means(X[:40], X[40:], weights=np.zeros((9, 80))),
    "different indexes": lambda: mb.means(FRAME, FRAME[::-1], paired=True),
    "X and y have different": lambda: mb.screen(FRAME, FRAME.a[::-1]),
    "same order": lambda: mb.means(FRAME, FRAME.iloc[:, ::-1]),
    "another order": lambda: mb.means(FRAME, null=FRAME.mean()[::-1]),
    "same columns": lambda: mb.covariances(X, X[:, 1:]),
    "one for each of the 6": lambda: mb.means(X, null=[1, 2]),
    "null must be finite": lambda: mb.means(X, null=np.nan),
    "needs Y": lambda: mb.means(X, paired=True),
    "No column can": lambda: mb.means(np.ones((20, 3)), block_length="auto"),
    "one column of influence": lambda: mb.from_influence(np.ones(6), X.T),
    "label the estimates": lambda: mb.from_influence(FRAME.mean()[::-1], FRAME),
    "at least two columns": lambda: mb.covariances(X[:, 0], kind="correlation"),
    "does not control the error rate": lambda: mb.covariances(
        X, kind="correlation", bootstrap="wild"
    ),
    "bootstrap must be": lambda: mb.covariances(X, bootstrap="permutation"),
    "y can't be screened": lambda: mb.screen(X, np.ones(80)),
    "leaves no noise": lambda: mb.screen(X, X[:, 0] - X[:, 3], design="fixed"),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
def test_call_rejects_invalid_input(message):
    with pytest.raises(mb.InputError, match=message):
        INVALID_CALLS[message]()
