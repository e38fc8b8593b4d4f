"""The observed t and F statistics, in the outcomes' units."""

from typing import NamedTuple

import numpy as np

from maxboot.linear_model.least_squares import LeastSquares, OutcomeFit
from maxboot.linear_model.sandwich import compute_covariances, compute_statistics, unpack_covariance
from maxboot.utils.scaling import restore_units
from maxboot.utils.types import Floats, Mask

type Floors = list[tuple[Floats, Mask]]
"""Other covariance entries, each with the tests (outcomes, tests) whose variance it bounds."""

ZERO_VARIANCE_TOLERANCE = 1e-22
"""A variance below this fraction of the outcome's mean square is rounding error."""


class Statistics(NamedTuple):
    """Arrays of shape (outcomes, tests); see `ObservedTests`."""

    estimate: Floats
    std_error: Floats
    scale: Floats
    statistic: Floats


def compute_classical_covariance(design: LeastSquares, residual_norm: Floats) -> Floats:
    """Return the covariance entries for independent noise of equal variance."""
    first, second = design.coordinates.T[design.model.entries.T]
    return np.outer(np.vecdot(first, second), residual_norm**2 / design.residual_dof)


def compute_t_tests(design: LeastSquares, fit: OutcomeFit, floors: Floors) -> Statistics:
    """Return the t tests. A statistic without variance is NaN."""
    floored = variance = np.max(compute_covariances(design, fit.residuals), axis=0).T
    for covariance, applies in floors:
        floored = np.maximum(floored, covariance.T * applies)
    tolerance = ZERO_VARIANCE_TOLERANCE * fit.centered_norm[:, None] ** 2 / len(design.rows)
    statistic = fit.shift.T / np.sqrt(np.where(floored > tolerance, floored, np.nan))
    normalized = np.array([fit.shift.T, np.sqrt(variance), np.sqrt(floored)])
    estimate, std_error, scale = restore_units(
        normalized * design.contrast_scale, fit.scale[:, None], "The estimates"
    )
    return Statistics(estimate, std_error, scale, statistic)


def compute_f_tests(design: LeastSquares, fit: OutcomeFit, floors: Floors) -> Statistics:
    """Return the F tests. The estimate is the root mean square of the terms' fitted values."""
    model, covariances = design.model, compute_covariances(design, fit.residuals)
    statistics = [compute_statistics(model, fit.shift, own) for own in covariances]
    statistic: Floats = np.array(statistics).min(axis=0).T
    for covariance, applies in floors:
        bound = compute_statistics(model, fit.shift, covariance).T
        statistic = np.where(applies, np.minimum(statistic, bound), statistic)
    normalized = np.empty((3, *statistic.shape))
    candidates = [*covariances, *(covariance for covariance, _ in floors)]
    by_test = zip(*(unpack_covariance(model, own) for own in candidates), strict=True)
    for index, (test, matrices) in enumerate(zip(model.tests, by_test, strict=True)):
        # In orthonormal coordinates the norm of the shift is that of the terms' fitted values.
        whitening = np.linalg.pinv(np.linalg.qr(design.coordinates[:, test], mode="r")).T
        whitened = whitening @ np.moveaxis(np.array(matrices), -1, 1) @ whitening.T
        effect = (whitening @ fit.shift[test]).T
        norm = np.linalg.norm(effect, axis=1)
        direction = effect / norm.clip(np.finfo(float).tiny)[:, None]
        variances = np.vecdot(direction, np.matvec(whitened[: len(covariances)], direction))
        largest = np.linalg.eigvalsh(whitened)[..., -1]
        largest[len(covariances) :] *= [applies[:, index] for _, applies in floors]
        squares = variances.max(axis=0), largest.max(axis=0) * (test.stop - test.start)
        normalized[:, :, index] = norm, *np.sqrt(np.maximum(squares, 0))
    normalized /= np.linalg.norm(design.root_weight)
    estimate, std_error, scale = restore_units(normalized, fit.scale[:, None], "The estimates")
    return Statistics(estimate, std_error, scale, statistic)
