import numpy as np
import pytest
from numpy.testing import assert_allclose

import maxboot as mb
from studies.harness import load_dataset


@pytest.fixture(scope="module")
def chicks():
    return load_dataset("datasets", "ChickWeight")


def fit_growth(chicks, **options):
    return mb.smooth(
        chicks.Time, chicks.weight, by=chicks.Diet, clusters=chicks.Chick, rng=0, **options
    )


def test_smooth_fits_low_variance_region_with_few_clusters(chicks):
    growth = fit_growth(chicks)
    assert_allclose([curve.predict([0])[0] for curve in growth.values()], 41, atol=1)
    assert_allclose(growth.compare(4, 1).predict([0]), -0.4, atol=1)


@pytest.mark.parametrize(
    "options", [{}, {"derivative": 1}, {"basis": "polynomial"}, {"adapt": "local"}], ids=str
)
def test_smooth_estimate_is_strictly_inside_band(chicks, options):
    for curve in fit_growth(chicks, **options).values():
        low, high = curve.band()
        assert ((low < curve.predict()) & (curve.predict() < high)).all()


@pytest.mark.parametrize("derivative", [0, 1])
def test_smooth_selection_describes_replacement_model(chicks, derivative):
    curve, rows = fit_growth(chicks, derivative=derivative)[4], chicks[chicks.Diet == 4]
    offset = 0 if derivative else rows.weight.mean()
    assert_allclose(curve.selection.estimate + offset, curve.predict(rows.Time))
    assert_allclose(curve.selection.value, curve.df, rtol=1e-3)
    assert "outside the confidence band" in curve.selection.explain()
    assert "fit of group 4 lay outside" in curve.method
    assert "Rejected df 2.02" not in curve.selection.explain()


@pytest.mark.parametrize("options", [{"bias": 2}, {"tail": 3}], ids=str)
def test_smooth_keeps_model_of_lenient_rule(chicks, options):
    assert fit_growth(chicks, **options)[4].df < 2.1


def test_smooth_keeps_model_that_band_contains():
    x = np.linspace(0, 1, 200)
    selection = mb.smooth(x, x + np.random.default_rng(0).normal(size=200), rng=0).selection
    assert selection.index == selection.accepted.argmax()
