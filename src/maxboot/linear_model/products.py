"""Replicate t statistics of many outcomes from a few matrix products for each resample.

The refitted coefficients d are linear in the residuals e, and the sandwich variance expands as
``sum(v (e - Z d)**2) = v'e**2 + d'(Z'VZ d - 2 Z'V e)``. The term in parentheses, the cross
moments, is linear in e too. No refitted residual is formed.
"""

import numpy as np

from maxboot.utils.chunking import make_slices
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats

MAX_PRODUCT_CONTRASTS = 2
"""With more contrasts, forming the residuals is cheaper than expanding their squares."""
CACHE_COLUMNS = 512
MIN_RELATIVE_VARIANCE = 1e-7
"""A smaller fraction of the sum of squares is float32 rounding error."""


def studentize_by_products(
    estimator: Floats,
    cross: Floats,
    squares: Floats,
    contrasts: Floats,
    residuals: Floats,
    out: Floats,
) -> None:
    """Fill ``out`` (outcomes, contrasts, resamples) with t statistics.

    ``estimator`` (resamples, coefficients, rows) and ``cross`` (resamples, contrasts,
    coefficients, rows) act on the float32 ``residuals``, and ``squares`` (resamples, contrasts,
    rows) on their squares. ``contrasts`` act on the last coefficients.
    """
    linear = stack_operators(estimator, cross.reshape(len(cross), -1, len(residuals)))
    quadratic, contrasts = stack_operators(squares), np.ascontiguousarray(contrasts, np.float32)
    for columns in make_slices(residuals.shape[1], CACHE_COLUMNS):
        block = residuals[:, columns].T
        shape = len(block), -1, len(estimator)
        products, sums = (block @ linear).reshape(shape), (block**2 @ quadratic).reshape(shape)
        _divide_products(products, sums, contrasts, out[columns])


def stack_operators(*parts: Floats) -> Floats:
    """Join arrays (resamples, operators, rows) as a float32 (rows, operators * resamples)."""
    stacked = np.concatenate([part.transpose(1, 0, 2) for part in parts], dtype=np.float32)
    return stacked.reshape(-1, stacked.shape[2]).T


def to_single_precision(residuals: Floats) -> Floats:
    """Scale each column to a largest magnitude of 1, which changes no statistic, and convert."""
    largest = np.abs(residuals).max(axis=0, initial=np.finfo(float).tiny)
    return np.asarray(residuals / largest, np.float32)


@compile_kernel
def _divide_products(products: Floats, squares: Floats, contrasts: Floats, out: Floats) -> None:
    """Combine the products into t statistics.

    Along its second axis ``products`` stacks the coefficients of every level, and then each
    contrast's cross moments with them.
    """
    n_outcomes, n_contrasts, n_resamples = squares.shape
    width = products.shape[1] // (1 + n_contrasts)
    last_level = width - contrasts.shape[1]
    shift, variance = np.empty(n_resamples, np.float32), np.empty(n_resamples, np.float32)
    tolerance, tiny = np.float32(MIN_RELATIVE_VARIANCE), np.float32(1e-30)
    for outcome in range(n_outcomes):
        for contrast in range(n_contrasts):
            for resample in range(n_resamples):
                shift[resample], variance[resample] = 0, squares[outcome, contrast, resample]
            for index in range(width):
                is_last = index >= last_level
                weight = contrasts[contrast, index - last_level] if is_last else np.float32(0)
                cross = (1 + contrast) * width + index
                for resample in range(n_resamples):
                    coefficient = products[outcome, index, resample]
                    shift[resample] += weight * coefficient
                    variance[resample] += coefficient * products[outcome, cross, resample]
            for resample in range(n_resamples):
                floor = tolerance * squares[outcome, contrast, resample] + tiny
                shift[resample] /= np.sqrt(max(variance[resample], floor))
            for resample in range(n_resamples):
                out[outcome, contrast, resample] = shift[resample]
