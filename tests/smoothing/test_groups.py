import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose

import maxboot as mb
from studies.curve_scenarios import evaluate_band

RNG = np.random.default_rng(0)
BY = RNG.permutation(np.repeat(["b", "a"], [150, 250]))
x = np.where(BY == "a", 10, 8) * RNG.random(400)
Z = RNG.normal(size=(400, 2)) + np.c_[x / 3, BY == "a"]
NOISE = RNG.normal(size=400) * np.where(BY == "a", 0.2, 0.4)
y = np.sin(x) + (BY == "a") * (1 + np.tanh(x - 5)) + NOISE
GRID = np.linspace(0.5, 7.5, 30)


@pytest.fixture(scope="module")
def curves():
    return mb.smooth(x, y, by=BY, rng=0)


def test_smooth_by_matches_separate_fits_with_wider_bands(curves):
    assert list(curves) == ["a", "b"]
    for label, curve in curves.items():
        separate = mb.smooth(x[label == BY], y[label == BY], rng=0)
        assert_allclose(curve.predict(GRID), separate.predict(GRID))
        ratios = np.ptp(curve.band(GRID), axis=0) / np.ptp(separate.band(GRID), axis=0)
        assert 1.02 < np.median(ratios) < 1.15


def test_compare_covers_and_locates_difference(curves):
    difference = curves.compare("a", "b")
    assert_allclose(difference.predict(GRID), curves["a"].predict(GRID) - curves["b"].predict(GRID))
    assert evaluate_band(*difference.band(GRID), 1 + np.tanh(GRID - 5))[0]
    assert difference.p_value == 1 / 2000
    ((start, end, sign),) = difference.find_ranges().to_numpy()
    assert 3.5 < start < 5.2
    assert (end > 7.5, sign) == (True, 1)
    assert "(a higher)" in repr(difference)


def test_compare_is_antisymmetric(curves):
    low, high = curves.compare("a", "b").band()
    assert_allclose(curves.compare("b", "a").band(), (-high, -low), atol=1e-9)


def test_compare_scales_derivatives_by_each_range():
    difference = mb.smooth(x, y - 0.9 * NOISE, 1, by=BY, rng=0).compare("a", "b")
    truth = 1 / np.cosh(GRID - 5) ** 2
    assert_allclose(difference.predict(GRID), truth, atol=0.2)
    assert evaluate_band(*difference.band(GRID), truth)[0]


def test_p_value_inverts_band():
    difference = mb.smooth(x, NOISE + 0.15 * (BY == "a"), by=BY, rng=0).compare("a", "b")
    assert 0.002 < difference.p_value < 0.9
    assert len(difference.find_ranges(1 - difference.p_value))
    assert difference.find_ranges(1 - difference.p_value + 1 / 2000).empty


def test_compare_cancels_effects_of_clusters_that_span_groups():
    subjects, times = np.tile(np.repeat(np.arange(20), 10), 2), np.tile(np.arange(10), 40)
    response = 3 * np.random.default_rng(1).normal(size=20)[subjects] + NOISE
    curves = mb.smooth(times, response, by=np.repeat([0, 1], 200), clusters=subjects, rng=0)
    assert np.ptp(curves.compare(0, 1).band([4])) < np.ptp(curves[0].band([4])) / 3


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_smooth_is_invariant_to_effects_of_controls(unit):
    expected = mb.smooth(x, y, by=BY, controls=Z, rng=0).to_frame(GRID)
    actual = mb.smooth(x, y + (Z - Z.mean(axis=0)) @ [5, -3], by=BY, controls=Z * unit, rng=0)
    pd.testing.assert_frame_equal(actual.to_frame(GRID), expected, atol=1e-6)


@pytest.mark.parametrize("unit", [1e-200, 1, 1e200])
def test_smooth_reports_control_coefficients_in_original_units(unit):
    controls = pd.DataFrame({"dose": Z[:, 0] * unit, "site": np.where(Z[:, 1] > 0, "b", "a")})
    response = y + 5 * Z[:, 0] - 3 * (Z[:, 1] > 0)
    curves = mb.smooth(x, response, by=BY, controls=controls, rng=0)
    assert curves.control_coef.index.tolist() == ["dose", "site=b"]
    assert_allclose(curves.control_coef * [unit, 1], [5, -3], atol=0.1)
    assert curves["a"].control_coef.equals(curves.control_coef)


def test_curves_have_no_control_coefficients_without_controls(curves):
    assert curves.control_coef is None


def test_curves_list_groups_for_unknown_label(curves):
    with pytest.raises(KeyError, match=r"no group 5\. The groups are 'a', 'b'"):
        curves[5]
    assert 5 not in curves
    assert curves.get(5) is None


def test_band_covariance_matches_dense_linear_map():
    controls = np.c_[Z, x + NOISE[::-1]]
    curves = mb.smooth(x, y, by=BY, controls=controls, block_length=1, rng=0)
    contrast, noise = curves.compare("a", "b")._band.contrast, curves._noise
    linear_map = contrast.operator @ noise.features.toarray().T[contrast.columns]
    assert_allclose(linear_map @ (controls - controls.mean(axis=0)), 0, atol=1e-8)
    assert_allclose(contrast.covariance, linear_map * noise.scales**2 @ linear_map.T, atol=1e-9)
    coefficients = [
        term.sign * (term.estimator.coef + term.estimator.mean) for term in contrast.terms
    ]
    assert_allclose(linear_map @ y, np.concatenate(coefficients), atol=1e-6)


@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame])
def test_smooth_encodes_text_controls_as_factors(make_frame):
    site = np.random.default_rng(1).choice(["north", "south", "west"], 400)
    actual = mb.smooth(x, y, controls=make_frame({"site": site, "z": Z[:, 0]}), rng=0)
    expected = mb.smooth(x, y, controls=np.c_[site == "south", site == "west", Z[:, 0]], rng=0)
    assert_allclose(actual.band(), expected.band(), atol=1e-9)


def test_smooth_omits_rows_with_missing_labels_or_controls():
    by, controls = pd.Series([*BY, None, "a"]), np.r_[Z[:, 0], 0, np.nan]
    actual = mb.smooth(
        np.r_[x, 1, 2], np.r_[y, 0, 0], by=by, controls=controls, nan_policy="omit", rng=0
    )
    assert actual.notes[0] == "Omitted 2 rows with missing values."
    expected = mb.smooth(x, y, by=BY, controls=Z[:, 0], rng=0)
    pd.testing.assert_frame_equal(actual.to_frame(), expected.to_frame())


def test_curves_tabulate_plot_and_pickle(curves):
    restored = pickle.loads(pickle.dumps(curves))
    assert restored.to_frame().columns.tolist() == ["x", "estimate", "low", "high", "group"]
    assert "2 groups" in repr(restored)
    assert [text.get_text() for text in restored.plot().get_legend().texts] == ["a", "b"]
    assert restored.compare("b", "a").plot().get_ylabel() == "y: b minus a"


def test_compare_handles_dates_and_surfaces():
    dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(10 * x, unit="D")
    difference = mb.smooth(dates, y, by=BY, weights="mammen", n_resamples=255, rng=0).compare(
        "a", "b"
    )
    assert "from 2024-02" in difference.finding
    surfaces = mb.smooth(np.c_[x, Z[:, 0]], y, by=BY, n_resamples=255, rng=0)
    assert surfaces.compare("a", "b").p_value < 0.05
    assert surfaces.compare("a", "b").plot().collections


INVALID_CALLS = {
    "In group 'c' of by: x must have at least 15": lambda: mb.smooth(x, y, by=[*BY[1:], "c"]),
    "missing label in row 399": lambda: mb.smooth(x, y, by=[*BY[1:], None]),
    "at most 50 groups": lambda: mb.smooth(x, y, by=x),
    "one label for each row": lambda: mb.smooth(x, y, by=Z),
    "different indexes": lambda: mb.smooth(pd.Series(x), y, by=pd.Series(BY)[::-1]),
    "In group 'a'.*At least 10": lambda: mb.smooth(
        x, y, by=BY, clusters=np.where(BY == "a", 0, range(400))
    ),
    "no group 'c'": lambda: mb.smooth(x, y, by=BY).compare("a", "c"),
    "two different groups": lambda: mb.smooth(x, y, by=BY).compare("a", "a"),
    "no range of x in common": lambda: mb.smooth(x, y, by=x > 5).compare(True, False),
    "'x1' is constant, or determined": lambda: mb.smooth(x, y, controls=np.c_[Z[:, 0], 2 * x]),
    "'x0=b' is constant": lambda: mb.smooth(x, y, by=BY, controls=BY),
    "controls may have": lambda: mb.smooth(x, y, controls=RNG.normal(size=(400, 200))),
    "nan in row 0": lambda: mb.smooth(x, y, controls=np.r_[np.nan, x[1:]]),
}


@pytest.mark.parametrize("message", INVALID_CALLS)
def test_smooth_rejects_invalid_groups_and_controls(message):
    with pytest.raises(mb.InputError, match=message):
        INVALID_CALLS[message]()
