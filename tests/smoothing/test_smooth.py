import datetime
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import maxboot as mb

RNG = np.random.default_rng(0)
x = np.r_[0, np.sort(RNG.random(298)), 1]
NOISE = RNG.normal(size=300) * (0.1 + 0.2 * x)
y = np.sin(6 * x) + NOISE
GRID = np.linspace(0, 1, 50)
BASES = ["spline", "fourier", "polynomial", "kernel"]


def evaluate_curve(curve, grid=GRID):
    return np.array([curve.predict(grid), *curve.band(grid)])


def is_covered(curve, grid, truth):
    low, high = curve.band(grid)
    return bool(((low <= truth) & (truth <= high)).all())


@pytest.fixture(scope="module")
def default_curve():
    return mb.smooth(x, y, rng=0)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("derivative", [0, 1, 2])
def test_smooth_estimates_derivatives_with_each_basis(basis, derivative):
    curve = mb.smooth(10 * x, np.sin(6 * x) + NOISE / 5, derivative, basis, rng=0)
    truth = 0.6**derivative * np.sin(6 * GRID + derivative * np.pi / 2)
    error = np.median(np.abs(curve.predict(10 * GRID) - truth))
    assert error < [0.01, 0.02, 0.05][derivative]
    assert is_covered(curve, 10 * GRID, truth)
    low, high = curve.band(10 * GRID)
    assert ((low <= curve.predict(10 * GRID)) & (curve.predict(10 * GRID) <= high)).all()


@pytest.mark.parametrize(
    "option",
    [
        *[{"basis": basis} for basis in BASES[1:]],
        {"derivative": 1},
        {"adapt": "local"},
        {"tail": 0.1},
        {"bias": 5},
        {"n_resamples": 200},
        {"weights": "rademacher"},
        {"weights": RNG.normal(size=(200, 300))},
        {"clusters": np.arange(300) % 30},
        {"clusters": np.arange(300) // 5},
        {"block_length": 10},
        {"controls": RNG.normal(size=300)},
    ],
    ids=lambda option: next(iter(option)),
)
def test_smooth_options_change_result(option, default_curve):
    assert not np.allclose(
        evaluate_curve(mb.smooth(x, y, rng=0, **option)), evaluate_curve(default_curve)
    )


def test_band_widens_with_level(default_curve):
    narrow, wide = (np.diff(default_curve.band(GRID, level), axis=0) for level in (0.8, 0.99))
    assert (narrow < wide).all()


def test_band_is_independent_of_grid(default_curve):
    assert_allclose(evaluate_curve(default_curve, GRID[7]), evaluate_curve(default_curve)[:, [7]])


def test_smooth_is_reproducible_and_pickles():
    first = mb.smooth(x, y, weights="mammen", workers=1)
    again = mb.smooth(x, y, weights="mammen", workers=8, rng=first.seed)
    assert_array_equal(evaluate_curve(pickle.loads(pickle.dumps(first))), evaluate_curve(again))


@given(
    seed=st.integers(0, 100),
    x_unit=st.sampled_from([1e-9, 1, 1e9]),
    x_shift=st.sampled_from([0, -1e6]),
    y_unit=st.sampled_from([1e-20, 1, 1e9]),
    y_shift=st.sampled_from([0, 1e9]),
)
def test_smooth_is_equivariant(default_curve, seed, x_unit, x_shift, y_unit, y_shift):
    order = np.random.default_rng(seed).permutation(300)
    transformed = mb.smooth((x[order] + x_shift) * x_unit, (y[order] + y_shift) * y_unit, rng=0)
    actual = evaluate_curve(transformed, (GRID + x_shift) * x_unit) / y_unit - y_shift
    assert_allclose(actual, evaluate_curve(default_curve), atol=1e-4)


@pytest.mark.parametrize(
    "convert",
    [
        lambda dates: dates,
        lambda dates: dates.to_numpy().astype("datetime64[D]"),
        lambda dates: pd.Series(dates.tz_localize("Asia/Tokyo"), name="day"),
        lambda dates: pd.DataFrame({"day": dates}),
        lambda dates: list(dates.date),
        lambda dates: pl.Series("day", dates.date.tolist()),
        lambda dates: dates - pd.Timestamp("2020-01-01"),
        lambda dates: list((dates - pd.Timestamp("2020-01-01")).to_pytimedelta()),
        lambda dates: dates.to_period("D"),
    ],
)
def test_smooth_measures_dates_in_days(convert):
    days, dates = np.arange(300), convert(pd.date_range("2024-02-01", periods=300))
    curve = mb.smooth(dates, y, derivative=1, rng=0)
    expected = evaluate_curve(mb.smooth(days, y, derivative=1, rng=0), days)
    assert_allclose(evaluate_curve(curve, dates), expected, atol=1e-7)
    assert_allclose(curve.predict(curve.grid), curve.to_frame()["estimate"], atol=1e-7)
    assert curve.plot().lines


def test_smooth_converts_and_copies_inputs():
    counts, flags = np.arange(300), y > 0
    expected = evaluate_curve(mb.smooth(counts.astype(float), flags.astype(float), rng=0))
    strided = np.repeat(counts.astype(np.float32), 2)[::2]
    strided.flags.writeable = False
    assert_array_equal(evaluate_curve(mb.smooth(strided, flags, rng=0)), expected)
    inputs = counts.astype(float), flags.astype(float)
    curve = mb.smooth(inputs[0][:, None], inputs[1], rng=0)
    inputs[0][:], inputs[1][:] = 0, 0
    assert_array_equal(evaluate_curve(curve), expected)


def test_smooth_omits_and_counts_missing_rows(default_curve):
    curve = mb.smooth(np.r_[x, np.nan, 0.5], np.r_[y, 1, np.nan], nan_policy="omit", rng=0)
    assert_array_equal(evaluate_curve(curve), evaluate_curve(default_curve))
    assert curve.notes == ("Omitted 2 rows with missing values.",)


@pytest.mark.parametrize("options", [*[{"basis": basis} for basis in BASES], {"adapt": "local"}])
@pytest.mark.parametrize(
    "design",
    [(x * 4).round(), (x * 20).round(), np.exp(12 * x), np.r_[x[1:], 1e6], x + 3 * (x > 0.5)],
    ids=["five values", "tied", "clumped", "outlier", "gap"],
)
def test_smooth_covers_on_uneven_designs(design, options):
    truth = np.sin(3 * design / np.quantile(design, 0.9).clip(max=4))
    truth = np.log(design) / 4 if design.max() > 1e5 and design.min() >= 1 else truth
    curve = mb.smooth(design, truth + NOISE, rng=0, **options)
    assert is_covered(curve, design, truth)
    if design.max() > 1e5 and options.get("basis", "spline") != "spline":
        assert "fits these data poorly" in curve.notes[-1]
    else:
        assert np.mean((curve.predict(design) - truth) ** 2) < 0.01


def test_band_widens_in_gap():
    kept = np.abs(x - 0.5) > 0.15
    low, high = mb.smooth(x[kept], y[kept], rng=0).band([0.2, 0.5, 0.8])
    assert high[1] - low[1] > 2 * max(high[0] - low[0], high[2] - low[2])


@pytest.mark.parametrize("options", [*[{"basis": basis} for basis in BASES], {"adapt": "local"}])
def test_smooth_recovers_noiseless_function(options):
    line = mb.smooth(x, 2 * x - 1, rng=0, **options)
    assert line.df < 4
    assert_allclose(evaluate_curve(line), [2 * GRID - 1] * 3, atol=1e-6)
    wave = mb.smooth(x[::6], np.sin(6 * x[::6]), rng=0, **options)
    assert_allclose(wave.predict(GRID[:-5]), np.sin(6 * GRID[:-5]), atol=0.01)


@pytest.mark.parametrize("cycles", [12, 30])
def test_smooth_grows_basis_for_high_frequencies(cycles):
    dense = np.linspace(0, 1, 2000)
    truth = np.sin(2 * np.pi * cycles * dense)
    curve = mb.smooth(dense, truth + np.random.default_rng(1).normal(size=2000) / 2, rng=0)
    assert np.mean((curve.predict(dense) - truth) ** 2) < 0.03
    assert is_covered(curve, dense, truth)


def test_smooth_keeps_basis_small_for_rare_events():
    events = np.random.default_rng(0).random(300) < 0.05
    assert len(mb.smooth(x, events, rng=0).selection.coef) < 60


def test_curve_escapes_names():
    curve = mb.smooth(pd.Series(x, name="$dose_$"), pd.Series(y, name="<b>gain"), rng=0)
    assert curve.to_frame().columns.tolist() == ["$dose_$", "estimate", "low", "high"]
    assert "<b>gain against $dose_$" in repr(curve)
    assert "<b>" not in curve._repr_html_()
    axes = curve.plot(level=0.9)
    axes.figure.canvas.draw()
    assert "90% simultaneous band" in [text.get_text() for text in axes.get_legend().texts]


def test_smooth_uses_linear_memory(default_curve):
    points = np.random.default_rng(0).random(200_000)
    tracemalloc.start()
    mb.smooth(points, np.sin(6 * points) + np.resize(NOISE, len(points)), rng=0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 450 * len(points)


DATES = pd.date_range("2024-01-01", periods=300)
INVALID_CALLS = {
    "at least 5 distinct values": lambda: mb.smooth((3 * x).round(), y),
    "at least 15 rows; got 10": lambda: mb.smooth(x[:10], y[:10]),
    "y is constant": lambda: mb.smooth(x, np.ones(300)),
    "lengths differ": lambda: mb.smooth(x, y[1:]),
    "different indexes": lambda: mb.smooth(pd.Series(x), pd.Series(y)[::-1]),
    "nan in row 299.*nan_policy": lambda: mb.smooth(x, np.r_[y[1:], np.nan]),
    "inf in row 0": lambda: mb.smooth(np.r_[np.inf, x[1:]], y, nan_policy="omit"),
    "nan in row 0": lambda: mb.smooth(DATES.insert(0, pd.NaT)[:300], y),
    "real numbers": lambda: mb.smooth(x.astype(str), y),
    "y must be one column": lambda: mb.smooth(x, np.c_[y, y]),
    "outside the data, where x runs from 0 to 1": lambda: mb.smooth(x, y).predict([0.5, 1.1]),
    "grid is outside": lambda: mb.smooth(DATES, y).band(datetime.date(2030, 1, 1)),
    "grid must hold dates": lambda: mb.smooth(DATES, y).predict([1.0]),
    "level must be between": lambda: mb.smooth(x, y).band(GRID, 95),
    "too few for level": lambda: mb.smooth(x, y).band(GRID, 0.99999),
    "order 2 at most": lambda: mb.smooth(x, y, derivative=3),
    "derivative must be an integer": lambda: mb.smooth(x, y, derivative=-1),
    "basis must be one of": lambda: mb.smooth(x, y, basis="wavelet"),
    "requires basis": lambda: mb.smooth(x, y, basis="kernel", adapt="local"),
    "At least 10": lambda: mb.smooth(x, y, clusters=np.arange(300) % 5),
    "magnitude of y": lambda: mb.smooth(x, 1e200 * y),
    "magnitude of x": lambda: mb.smooth(1e-200 * x, y, derivative=2),
    "block_length must be at most 30": lambda: mb.smooth(x, y, block_length=31),
    "are exclusive": lambda: mb.smooth(x, y, block_length=5, clusters=np.arange(300) // 5),
    "array of weights": lambda: mb.smooth(x, y, block_length=5, weights=np.ones((99, 300))),
    "4 columns": lambda: mb.smooth(RNG.random((300, 4)), y),
    "collinear": lambda: mb.smooth(np.c_[x, 2 * x], y),
    "several columns": lambda: mb.smooth(np.c_[x, y], y, basis="fourier"),
    "each of 2 columns": lambda: mb.smooth(np.c_[x, y], y, derivative=1),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
def test_smooth_rejects_invalid_input(message):
    with pytest.raises(mb.InputError, match=message):
        INVALID_CALLS[message]()
