import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import maxboot as mb

RNG = np.random.default_rng(0)
POINTS = RNG.random((600, 3))
NOISE = RNG.normal(size=600) / 5
FRAME = pd.DataFrame({"fast": POINTS[:, 0], "slow": 100 * POINTS[:, 1]})


def compute_surface(points):
    return np.sin(10 * points["fast"]) + points["slow"] / 50


@pytest.fixture(scope="module")
def fit():
    return mb.smooth(FRAME, compute_surface(FRAME) + NOISE, n_resamples=299, rng=0)


def test_smooth_chooses_smoothness_by_axis(fit):
    fast, slow = fit.selection.value
    assert fast > 2 * slow
    assert np.mean((fit.predict(FRAME) - compute_surface(FRAME)) ** 2) < 0.004


def test_band_covers_surface(fit):
    table = fit.to_frame()
    assert compute_surface(table).between(table.low, table.high).all()


def test_predict_matches_columns_by_name_or_index(fit):
    expected = fit.predict(FRAME[:3])
    assert_allclose(fit.predict(FRAME[["slow", "fast"]][:3]), expected)
    assert_allclose(fit.predict(FRAME.to_numpy()[:3]), expected)
    assert_allclose(fit.predict(FRAME.to_numpy()[0]), expected[:1])
    with pytest.raises(mb.InputError, match="slow runs from"):
        fit.predict([[0.5, 200]])


def test_curve_summarizes_and_plots_surface(fit):
    assert "fast and slow" in repr(fit)
    assert fit.plot().get_ylabel() == "slow"
    assert "Chose df" in fit.selection.explain()
    assert fit.selection.plot().images


def test_plot_masks_extrapolated_region(fit):
    def is_drawn(fit, point):
        return any(path.contains_point(point) for path in fit.plot().collections[0].get_paths())

    near = np.abs(POINTS[:, 0] - POINTS[:, 1]) < 0.2
    strip = mb.smooth(FRAME[near], (compute_surface(FRAME) + NOISE)[near], n_resamples=299, rng=0)
    assert is_drawn(fit, (0.9, 10))
    assert is_drawn(strip, (0.5, 51))
    assert not is_drawn(strip, (0.9, 10))


def test_smooth_scales_partial_derivative():
    slope = mb.smooth(
        FRAME, compute_surface(FRAME) + NOISE, derivative=(0, 1), n_resamples=299, rng=0
    )
    assert np.median(slope.predict()) == pytest.approx(0.02, rel=0.15)
    low, high = slope.band()
    assert ((low < 0.02) & (high > 0.02)).all()


def test_smooth_fits_three_columns():
    truth = np.sin(4 * POINTS[:, 2]) + POINTS[:, 0] * POINTS[:, 1]
    fit = mb.smooth(POINTS[:250], (truth + NOISE)[:250], n_resamples=199, rng=0)
    assert fit.selection.value.argmax() == 2
    assert np.mean((fit.predict(POINTS[:250]) - truth[:250]) ** 2) < 0.008
    assert fit.plot().get_title().startswith("at x2 = ")
