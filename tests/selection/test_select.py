import dataclasses
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import maxboot as mb
from maxboot import families
from studies.select_guarantees import run_crime_trial

x = np.linspace(0, 1, 120)
X = np.cos(np.pi * np.outer(x, np.arange(15)))
TRUTH = X @ (3 / np.arange(1, 16) ** 2)
y = TRUTH + np.random.default_rng(0).normal(size=120) * (0.1 + 0.3 * x)
FAMILY = families.projection(X)


@pytest.mark.parametrize(
    "option",
    [
        {"loss": "vector"},
        {"loss": slice(3)},
        {"noise": 0.3},
        {"tail": 3},
        {"bias": 0},
        {"correction": "bonferroni"},
        {"pilot": 3},
        {"n_resamples": 300},
        {"weights": "rademacher"},
        {"weights": "mammen"},
        {"clusters": np.arange(120) % 20},
        {"rng": 1},
    ],
    ids=lambda option: next(iter(option)),
)
def test_select_options_change_critical_values(option):
    default, changed = mb.select(FAMILY, y, rng=0), mb.select(FAMILY, y, **{"rng": 0, **option})
    assert not np.allclose(default.critical_values, changed.critical_values, equal_nan=True)


def test_select_is_reproducible_for_any_workers():
    first = mb.select(FAMILY, y, weights="rademacher", workers=1)
    again = mb.select(FAMILY, y, weights="rademacher", workers=64, rng=first.seed)
    assert_array_equal(first.critical_values, again.critical_values)


def test_explain_names_rejecting_models():
    chosen = mb.select(FAMILY, y, rng=0)
    assert chosen.index > 1
    lines = chosen.explain().splitlines()
    for model in range(chosen.index):
        larger = chosen.rejected_by[model]
        assert chosen.statistics[model, larger] > chosen.critical_values[model, larger]
        assert re.match(f"Rejected size {model + 1}: .* from size {larger + 1},", lines[model])
    assert chosen.to_frame().query("chosen").index.tolist() == [f"size {chosen.value}"]
    assert f"size {chosen.value}" in repr(chosen)
    assert chosen.plot().images


def test_selection_is_frozen_and_copies_inputs():
    design, response = X.copy(), y.copy()
    chosen = mb.select(families.projection(design), response, rng=0)
    design[:], response[:] = 0, 0
    copy = pickle.loads(pickle.dumps(chosen))
    assert_array_equal(copy.estimates, mb.select(FAMILY, y).estimates)
    assert copy.oracle(TRUTH) == chosen.oracle(TRUTH)
    with pytest.raises(dataclasses.FrozenInstanceError):
        chosen.index = 0


@pytest.mark.parametrize(("factor", "shift"), [(1e9, 0), (1e-30, 0), (1, 1e9)])
def test_select_is_affine_equivariant(factor, shift):
    default, transformed = mb.select(FAMILY, y, rng=0), mb.select(FAMILY, y * factor + shift, rng=0)
    assert transformed.index == default.index
    assert_allclose(transformed.critical_values / factor, default.critical_values, rtol=1e-3)


@pytest.mark.parametrize("size", [1, 4])
def test_select_finds_true_model_without_noise(size):
    assert mb.select(FAMILY, X[:, :size].sum(axis=1), rng=0).value == size


def test_select_chooses_smallest_model_without_signal():
    assert mb.select(FAMILY, np.zeros(120)).index == 0
    assert mb.select(families.projection(X, range(16)), y - TRUTH, rng=0).value == 0


def test_select_notes_choice_of_largest_model():
    assert "largest model" in mb.select(families.projection(X, [1, 2]), y).notes[0]


def test_select_accepts_column_names_as_loss():
    frame = pd.DataFrame(X, columns=list("abcdefghijklmno"))
    chosen = mb.select(families.ridge(frame), y, loss=["b", "d"], rng=0)
    assert_allclose(chosen.estimate, chosen.coef[[1, 3]])


def test_families_span_null_model_to_least_squares():
    second_differences = np.diff(np.eye(15), 2, axis=0)
    halves = [np.diag(np.arange(15) < 7), np.diag(np.arange(15) >= 7)]
    for family in (
        families.ridge(X),
        families.penalized(X, second_differences.T @ second_differences),
        families.penalized(X, halves),
    ):
        chosen = mb.select(family, y, rng=0)
        assert_allclose(chosen.estimates[-1], X @ np.linalg.lstsq(X, y)[0], atol=1e-3)
        assert chosen.variances[0] < chosen.variances[-1] / 6


def test_ridge_handles_wide_design_with_duplicates():
    rng = np.random.default_rng(0)
    wide = rng.normal(size=(50, 3)) @ rng.normal(size=(3, 200)) + rng.normal(size=(50, 200)) / 5
    wide[:, 1] = wide[:, 0]
    truth = wide[:, :5].sum(axis=1)
    chosen = mb.select(families.ridge(wide), truth + rng.normal(size=50), rng=0)
    assert chosen.coef[0] == pytest.approx(chosen.coef[1])
    assert np.mean((chosen.estimate - truth) ** 2) < 0.5


@pytest.mark.parametrize("factor", [1e-200, 1e-100, 1e100, 1e200])
def test_select_refuses_magnitudes_that_overflow(factor):
    with pytest.raises(mb.InputError, match="magnitude of y"):
        mb.select(FAMILY, y * factor)
    for make_family in families.ridge, families.projection, families.spectral_cutoff:
        with pytest.raises(mb.InputError, match="magnitude of X"):
            make_family(X * factor)


@pytest.mark.parametrize("x_factor", [1e-39, 1e39])
@pytest.mark.parametrize("y_factor", [1e-39, 1e39])
def test_select_is_equivariant_at_magnitude_limits(x_factor, y_factor):
    for make_family in families.ridge, families.projection:
        expected = mb.select(make_family(X), y, loss="vector", rng=0)
        actual = mb.select(make_family(X * x_factor), y * y_factor, loss="vector", rng=0)
        assert_allclose(actual.coef * x_factor / y_factor, expected.coef, atol=1e-9)


def test_select_predicts_crime_as_well_as_cross_validation():
    rng = np.random.default_rng(0)
    errors = pd.DataFrame([run_crime_trial(rng) for _ in range(40)]).mean()
    assert errors["select"] < 1.1 * errors["RidgeCV"]


ROWS = pd.DataFrame(X)
WITHOUT_DESIGN = families.matrices([np.ones((1, 120)) / 120, np.eye(120)[:1]])
INVALID_CALLS = {
    "maxboot.families": lambda: mb.select([np.eye(120)], y),
    "lengths differ": lambda: mb.select(FAMILY, y[1:]),
    "different indexes": lambda: mb.select(families.ridge(ROWS), pd.Series(y)[::-1]),
    "nan in row 119": lambda: mb.select(FAMILY, np.where(x == 1, np.nan, y)),
    "not ordered: model 0": lambda: families.matrices([np.eye(4), np.eye(4) / 2]),
    "one shape": lambda: families.matrices([np.eye(4), np.eye(5)]),
    "the largest in every": lambda: families.matrices([X.T, X.T], complexity=[[0, 1], [1, 0]]),
    "no design matrix": lambda: mb.select(WITHOUT_DESIGN, y),
    "'x3' of X is a combination": lambda: families.projection(X[:, [0, 1, 2, 1]]),
    "integers from 0 to 15": lambda: families.projection(X, [2, 16]),
    "a family needs 2 to 200": lambda: families.ridge(X, np.arange(1, 500)),
    "alphas must be positive": lambda: families.ridge(X, [0, 1]),
    "semi-definite": lambda: families.penalized(X, -np.eye(15)),
    "15 x 15": lambda: families.penalized(X, np.eye(3)),
    "not unique": lambda: families.penalized(X[:, [0, 0, 1]], np.diag([0, 0, 1])),
    "distinct values": lambda: families.kernel([1, 2, 3] * 9),
    "bandwidths must be at least": lambda: families.kernel(x, [1e-5, 1]),
    "noise must be positive": lambda: mb.select(FAMILY, y, noise=0),
    "needs no pilot": lambda: mb.select(FAMILY, y, noise=1, pilot=2),
    "0 to 14": lambda: mb.select(FAMILY, y, pilot=15),
    "leaves no noise": lambda: mb.select(families.projection(X[::8]), y[::8], pilot=-1),
    "too few residuals": lambda: mb.select(families.projection(X[::8], [14, 15]), y[::8]),
    "At least 10": lambda: mb.select(FAMILY, y, clusters=np.arange(120) % 4),
    "Raise n_resamples": lambda: mb.select(FAMILY, y, tail=4, n_resamples=70),
    "more than the limit": lambda: mb.select(FAMILY, y, tail=12),
    "loss must be": lambda: mb.select(FAMILY, y, loss="slope"),
    "3 weights a row for 15": lambda: mb.select(FAMILY, y, loss=np.ones(3)),
    "indices or weights": lambda: mb.select(FAMILY, y, loss=np.arange(15)),
    "no weight": lambda: mb.select(FAMILY, y, loss=np.zeros(15)),
    "bias must be": lambda: mb.select(FAMILY, y, bias=-1),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
def test_select_rejects_invalid_input(message):
    with pytest.raises(mb.InputError, match=message):
        INVALID_CALLS[message]()
