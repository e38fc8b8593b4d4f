"""A correction for the serial correlation that a fit with many columns removes from its residuals.

Smooth columns fit the smooth part of the noise, so the residuals look more independent than the
noise is, and standard errors from blocks of them are too small. An AR(1) model sizes that bias.
"""

import numpy as np
lazy from scipy.linalg import orth
lazy from scipy.optimize import brentq
lazy from scipy.signal import lfilter

from maxboot.utils.types import Floats

MAX_COEFFICIENT = 0.98
MIN_SERIAL_ROWS_PER_COLUMN = 50
"""From this many, least squares keeps its error rate uncorrected, and has more power."""


def compute_autocorrelation(residuals: Floats) -> Floats:
    """Return the lag-1 autocorrelation along the first axis; 0 for residuals that are all 0."""
    squares = np.vecdot(residuals.T, residuals.T).clip(np.finfo(float).tiny)
    return np.asarray(np.vecdot(residuals[1:].T, residuals[:-1].T) / squares)


def compute_whitening_bias(fitted_columns: Floats, observed: float, scores: Floats) -> Floats:
    """Return, for each row of ``scores``, the factor by which its variance is underestimated.

    ``observed`` is the autocorrelation of the residuals from a fit with an intercept on the rows
    of ``fitted_columns``.
    """
    n_rows = scores.shape[1]
    basis = orth(np.vstack([np.ones(n_rows), fitted_columns]).T).T
    if len(basis) == n_rows:
        return np.ones(len(scores))
    coefficient = _estimate_coefficient(basis, observed)
    if coefficient <= max(observed, 0):
        return np.ones(len(scores))
    residual_dof = n_rows - np.vdot(basis, _multiply_covariance(basis, coefficient))
    corrected = np.vecdot(scores, _multiply_covariance(scores, coefficient)) / residual_dof
    naive = np.vecdot(scores, _multiply_covariance(scores, observed)) / (n_rows - len(basis))
    return np.asarray(np.maximum(corrected / naive.clip(np.finfo(float).tiny), 1))


def _estimate_coefficient(basis: Floats, observed: float) -> float:
    """Return the AR(1) coefficient at which the residuals' expected autocorrelation is observed."""
    n_rows = basis.shape[1]
    padded = np.pad(basis, ((0, 0), (1, 1)))
    lagged = (padded[:, 2:] + padded[:, :-2]) / 2
    lag_matrix = basis @ lagged.T

    def compute_excess(coefficient: float) -> float:
        # With M the residual projector, L the lag and S the covariance: tr(MLMS) / tr(MS).
        product = _multiply_covariance(basis, coefficient)
        covariance = basis @ product.T
        trace = (n_rows - 1) * coefficient - 2 * np.vdot(lagged, product)
        trace += np.vdot(lag_matrix, covariance)
        return float(trace / (n_rows - np.trace(covariance)) - observed)

    if compute_excess(0) >= 0:
        return 0.0
    if compute_excess(MAX_COEFFICIENT) <= 0:
        return MAX_COEFFICIENT
    return float(brentq(compute_excess, 0, MAX_COEFFICIENT, xtol=1e-6))


def _multiply_covariance(vectors: Floats, coefficient: float) -> Floats:
    """Multiply each row by the AR(1) correlation matrix, in linear time."""
    forward = lfilter([1], [1, -coefficient], vectors)
    backward = lfilter([1], [1, -coefficient], vectors[:, ::-1])[:, ::-1]
    return np.asarray(forward + backward - vectors)
