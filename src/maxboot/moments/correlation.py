"""Pearson's correlation as a term, accurate in float32 however close it is to -1 or 1.

Each pair is rewritten as ``x = intercept + slope * y + residual_scale * e`` in float64. Fisher's z
is then ``arcsinh`` of a function of the moments of (e, y) that has no cancellation.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np

from maxboot.core.data.sources import get_block_shape
from maxboot.core.resampling.executors import Executor
from maxboot.moments.derived_sources import ProductSource
from maxboot.utils.chunking import make_slices
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints, Mask

MIN_UNEXPLAINED = 1e-13
"""A value of ``1 - r**2`` below this is rounding error: the correlation is perfect."""
MIN_VARIANCE_RATIO = 1e-5
"""A variable is constant in a resample if its variance is this fraction of its mean square."""


class PairRegression(NamedTuple):
    """The least-squares line of x on y in the complete rows of each pair."""

    correlation: Floats
    intercept: Floats
    slope: Floats
    residual_scale: Floats  # infinite if the correlation is perfect, so that e is zero

    @property
    def is_perfect(self) -> Mask:
        return np.asarray(np.abs(self.correlation) == 1)


def fit_pairs(source: ProductSource, executor: Executor) -> PairRegression:
    """Regress the first factor of each column of ``source`` on the second."""
    chunks = make_slices(source.shape[1], get_block_shape(*source.shape)[1])
    fits = executor.map_tasks(partial(_fit_chunk, source), chunks, "Reading", portable=True)
    return PairRegression(*np.concatenate(list(fits), axis=1))


@dataclass(frozen=True)
class CorrelationTerm:
    """The shift is in Fisher's z if ``uses_fisher_scale``, and otherwise in the correlation."""

    source: ProductSource
    regression: PairRegression
    factor: Floats
    uses_fisher_scale: bool
    has_common_variable: bool  # whether y, and its missing rows, are the same in all columns
    powers: ClassVar[tuple[tuple[int, ...], ...]] = ((0, 0), (1, 0), (0, 1), (2, 0), (0, 2), (1, 1))

    def read_variables(self, rows: slice, columns: Ints) -> tuple[Floats, ...]:
        residuals, y = self.source.read_factors(rows, columns)
        residuals -= self.regression.intercept[columns] + self.regression.slope[columns] * y
        residuals /= self.regression.residual_scale[columns]
        return residuals, y

    def compute_gradient(self, totals: Sequence[Floats], columns: Ints) -> tuple[Floats, Floats]:
        """Return the shift, and its gradient with respect to ``totals``."""
        fit, dtype = self.regression, totals[0].dtype
        correlation = np.where(fit.is_perfect[columns], 0, fit.correlation[columns])
        exp_z = np.sqrt((1 + correlation) / (1 - correlation))
        slope = fit.slope[columns] / fit.residual_scale[columns]
        constants = np.array([slope, exp_z, self.factor[columns]], dtype)
        shift, gradient = np.empty_like(totals[0]), np.empty((6, *totals[0].shape), dtype)
        _differentiate_correlation(
            tuple(totals), constants, self.uses_fisher_scale, shift, gradient
        )
        if self.uses_fisher_scale:
            np.log(shift, out=shift)
            shift *= constants[2, :, None]
        return shift, gradient


def _fit_chunk(source: ProductSource, chunk: slice) -> PairRegression:
    columns = np.arange(chunk.start, chunk.stop)
    totals = np.zeros((6, len(columns)))
    for rows in make_slices(source.shape[0], get_block_shape(*source.shape)[0]):
        x, y = source.read_factors(rows, columns)
        is_complete = ~np.isnan(x + y)
        x, y = np.where(is_complete, x, 0), np.where(is_complete, y, 0)
        totals += [values.sum(axis=0) for values in (is_complete, x, y, x * x, y * y, x * y)]
    with np.errstate(divide="ignore", invalid="ignore"):
        x, y, xx, yy, xy = totals[1:] / totals[0]
        var_x, var_y, covariance = xx - x * x, yy - y * y, xy - x * y
        is_defined = (var_x > MIN_UNEXPLAINED * xx) & (var_y > MIN_UNEXPLAINED * yy)
        correlation = np.where(is_defined, covariance / np.sqrt(var_x * var_y), 0)
        slope = np.where(is_defined, covariance / var_y, 0)
        unexplained = 1 - correlation**2
        has_residual = is_defined & (unexplained > MIN_UNEXPLAINED)
        return PairRegression(
            np.where(has_residual, correlation, np.sign(correlation)),
            np.nan_to_num(x - slope * y),
            slope,
            np.where(has_residual, np.sqrt(var_x * unexplained), np.inf),
        )


@compile_kernel
def _differentiate_correlation(
    totals: tuple[Floats, ...], constants: Floats, uses_z: bool, shift: Floats, gradient: Floats
) -> None:
    """Fill in the gradient, and the shift of r or, if ``uses_z``, the exponential of that of z.

    Both shifts are zero, with a zero gradient, in a resample in which e or y is constant.
    """
    scalar = shift.dtype.type
    zero, half, one, tolerance = scalar(0), scalar(0.5), scalar(1), scalar(MIN_VARIANCE_RATIO)
    for column in range(len(shift)):
        slope, sample_exp_z, factor = constants[:, column]
        sample_cosh = half * (sample_exp_z + one / sample_exp_z)
        counts, sum_e, sum_y = totals[0][column], totals[1][column], totals[2][column]
        sum_ee, sum_yy, sum_ey = totals[3][column], totals[4][column], totals[5][column]
        for resample in range(shift.shape[1]):
            weight = one / counts[resample]
            e, y = sum_e[resample] * weight, sum_y[resample] * weight
            ee, yy = sum_ee[resample] * weight, sum_yy[resample] * weight
            ey = sum_ey[resample] * weight
            var_y = yy - y * y
            beta = (ey - e * y) / var_y
            residual = ee - e * e - beta * beta * var_y
            is_defined = (var_y > tolerance * yy) & (residual > tolerance * ee)

            scale_ratio = np.sqrt(var_y / residual)
            sinh = (slope + beta) * scale_ratio
            cosh = np.sqrt(one + sinh * sinh)
            exp_z = cosh + sinh if sinh > zero else one / (cosh - sinh)
            exp_shift = exp_z / sample_exp_z
            r_shift = factor * half * (exp_shift - one / exp_shift) / (cosh * sample_cosh)
            step = factor * weight / (cosh if uses_z else cosh * cosh * cosh)

            by_ee = -half * step * sinh / residual
            by_ey = step * scale_ratio / var_y - (beta + beta) * by_ee
            by_yy = step * (half * sinh - scale_ratio * beta) / var_y + beta * beta * by_ee
            by_e, by_y = -(e + e) * by_ee - y * by_ey, -(y + y) * by_yy - e * by_ey
            by_count = -(e * by_e + y * by_y + ee * by_ee + yy * by_yy + ey * by_ey)

            if uses_z:
                shift[column, resample] = exp_shift if is_defined else one
            else:
                shift[column, resample] = r_shift if is_defined else zero
            gradient[0, column, resample] = by_count if is_defined else zero
            gradient[1, column, resample] = by_e if is_defined else zero
            gradient[2, column, resample] = by_y if is_defined else zero
            gradient[3, column, resample] = by_ee if is_defined else zero
            gradient[4, column, resample] = by_yy if is_defined else zero
            gradient[5, column, resample] = by_ey if is_defined else zero
