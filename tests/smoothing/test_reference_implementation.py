"""Each sparse or diagonalised step against its dense formula."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.interpolate import BSpline

import maxboot as mb
from maxboot.linalg.rows import compute_gram, compute_quadratic_forms
from maxboot.linalg.splines import Splines
from maxboot.smoothing.bases import FourierBasis, PolynomialBasis, TensorBasis
from maxboot.smoothing.penalized import PenalizedSplines
from maxboot.smoothing.pointwise import PointComparisons
from maxboot.smoothing.sample import Sample
from tests.selection.reference_implementation import select_reference

RNG = np.random.default_rng(0)
x = np.linspace(0, 1, 150)
y = np.sin(7 * x) + RNG.normal(size=150) * (0.1 + 0.3 * x)


def make_dense_design(splines, points, order=0):
    return BSpline(splines.knots, np.eye(splines.size), splines.degree)(points, order)


@given(seed=st.integers(0, 99), degree=st.sampled_from([3, 5]), order=st.integers(0, 2))
def test_make_design_matches_dense_splines(seed, degree, order):
    rng = np.random.default_rng(seed)
    first, second = (Splines.from_data(x**power, 8 + power, degree) for power in (1, 2))
    points, weights = rng.random((40, 2)), rng.random(40)
    rows = TensorBasis((first, second)).make_design(points, (order, 0))
    parts = make_dense_design(first, points[:, 0], order), make_dense_design(second, points[:, 1])
    expected = np.einsum("ia,ib->iab", *parts).reshape(40, -1)
    matrix = rng.normal(size=(90, 90))
    assert_allclose(rows.toarray(), expected, atol=1e-9)
    assert_allclose(compute_gram(rows, weights), expected.T * weights @ expected, atol=1e-7)
    assert_allclose(
        compute_quadratic_forms(rows, matrix), np.diag(expected @ matrix @ expected.T), atol=1e-7
    )


@pytest.mark.parametrize("basis", [PolynomialBasis(7), FourierBasis(8)])
@pytest.mark.parametrize("order", [1, 2])
def test_make_design_derivatives_match_finite_differences(basis, order):
    above, below = (basis.make_design(x[:, None] + step, (order - 1,)) for step in (1e-6, -1e-6))
    assert_allclose(basis.make_design(x[:, None], (order,)), (above - below) / 2e-6, atol=1e-5)


def test_smooth_matches_reference():
    multipliers = RNG.normal(size=(300, 150))
    curve = mb.smooth(x, y, weights=multipliers, block_length=1)
    splines = Splines.from_data(x, len(curve.selection.coef))
    fine = (np.arange(45_000) + 0.5) / 45_000
    design, second, third = (
        make_dense_design(splines, x),
        make_dense_design(splines, fine, 2),
        make_dense_design(splines, fine, 3),
    )
    penalty = (third.T @ third + 400 * second.T @ second) / len(fine)

    margin = PenalizedSplines.from_sample(
        Sample.from_arrays({"x": x}, [None], y, "y"), (splines.size,), 3
    ).margins[0]
    dof = curve.selection.family.values
    hats = [
        design @ np.linalg.solve(design.T @ design + weight * penalty, design.T)
        for weight in margin.spectrum.find_weights(dof)
    ]
    assert_allclose([np.trace(hat) for hat in hats], dof, rtol=2e-3)
    residual_maker = np.eye(150) - hats[-1]
    residuals, remainders = residual_maker @ y, (residual_maker**2).sum(axis=1)
    deficits = (0.2 - remainders).clip(0) * (residuals @ residuals) / remainders.sum()
    scales = np.sign(residuals) * np.sqrt((residuals**2 + deficits) / remainders.clip(0.2))
    expected = select_reference(hats, y, scales, multipliers, 1.5, None, "exact")
    assert_allclose(curve.selection.statistics, expected.statistics, rtol=2e-3)
    assert_allclose(curve.selection.critical_values, expected.critical, rtol=5e-3)
    assert_allclose(curve.predict(x), hats[expected.index] @ y, atol=1e-4)


def test_point_comparisons_match_formulas():
    multipliers = RNG.normal(size=(200, 150))
    fit = mb.smooth(x, y, weights=multipliers, block_length=1).selection
    sample, axis = Sample.from_arrays({"x": x}, [None], y, "y"), Splines.from_data(x, len(fit.coef))
    points = PointComparisons.from_fit(sample, axis, fit, slice(5, 9))
    design = make_dense_design(axis, axis.make_grid(len(points.statistics)))
    rows = [
        design @ fit.family.maps.get_matrix(m) @ make_dense_design(axis, x).T for m in range(5, 9)
    ]
    indices, scales = np.linspace(0, len(design) - 1, 16).astype(int), points.noise.scales
    largest = []
    for larger in 1, 2, 3:
        difference = rows[larger] - rows[0]
        difference /= np.linalg.norm(difference * scales, axis=1, keepdims=True)
        assert_allclose(points.statistics[:, 0, larger], np.abs(difference @ y), atol=1e-6)
        largest.append(np.abs(difference[indices] @ (multipliers * scales).T))
    expected = np.quantile(np.max(largest, axis=0), 0.9)
    assert points.compute_quantiles(0.9)[0] == pytest.approx(expected, rel=0.005)
