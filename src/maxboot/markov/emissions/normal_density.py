"""Multivariate normal densities of rows with missing cells."""

import math

import numpy as np

from maxboot.utils.chunking import get_chunk_size, make_slices
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats

CACHE_BYTES = 2**21


def make_row_chunks(n_rows: int, cells_per_row: int) -> list[slice]:
    """Split the rows so that an array of residuals stays in the CPU cache."""
    return make_slices(n_rows, get_chunk_size(8 * cells_per_row, CACHE_BYTES))


def compute_deviance(residuals: Floats, precision: Floats, *, has_missing: bool) -> Floats:
    """Return ``r' inv(S) r + log det(S)`` over the observed cells of each row.

    ``residuals`` has shape (batch, states, columns, rows); its NaN cells are overwritten.
    """
    log_determinant = -np.linalg.slogdet(precision).logabsdet[..., None]
    if has_missing:
        no_weights = np.zeros_like(residuals[:, :, 0])
        log_determinant = log_determinant + impute_residuals(residuals, precision, no_weights)[0]
    # Broadcasting is faster than a stack of 1 x 1 matrix products.
    projected = precision * residuals if precision.shape[-1] == 1 else precision @ residuals
    deviance: Floats = np.einsum("bscr,bscr->bsr", residuals, projected)
    deviance += log_determinant
    return deviance


@compile_kernel
def impute_residuals(
    residuals: Floats, precision: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Overwrite NaN residuals with their conditional means, given the rest of the row.

    Return each row's log-determinant of the precision of its missing cells, and the sum over rows
    of their conditional covariance times ``weights``.
    """
    batch_size, n_states, n_columns, n_rows = residuals.shape
    log_determinants, covariances = np.zeros_like(weights), np.zeros_like(precision)
    missing, block = np.empty(n_columns, np.int64), np.empty((n_columns, n_columns))
    gradient = np.empty(n_columns)
    for model, state in np.ndindex(batch_size, n_states):
        values, matrix = residuals[model, state], precision[model, state]
        for row in range(n_rows):
            count = 0
            for column in range(n_columns):
                if math.isnan(values[column, row]):
                    missing[count], values[column, row] = column, 0.0
                    count += 1
            if count == 0:
                continue
            for i in range(count):
                gradient[i] = 0.0
                for column in range(n_columns):
                    gradient[i] += matrix[missing[i], column] * values[column, row]
                for j in range(count):
                    block[i, j] = matrix[missing[i], missing[j]]
            log_determinants[model, state, row] = _invert_block(block, count)
            weight = weights[model, state, row]
            for i in range(count):
                for j in range(count):
                    values[missing[i], row] -= block[i, j] * gradient[j]
                    covariances[model, state, missing[i], missing[j]] += weight * block[i, j]
    return log_determinants, covariances


@compile_kernel
def _invert_block(matrix: Floats, size: int) -> float:
    """Invert the leading positive definite block in place, and return its log-determinant."""
    log_determinant = 0.0
    for k in range(size):
        pivot, matrix[k, k] = matrix[k, k], 1.0
        log_determinant += math.log(pivot)
        for j in range(size):
            matrix[k, j] /= pivot
        for i in range(size):
            if i != k:
                factor, matrix[i, k] = matrix[i, k], 0.0
                for j in range(size):
                    matrix[i, j] -= factor * matrix[k, j]
    return log_determinant
