"""One critical value for each scale, calibrated jointly by the wild bootstrap."""

from functools import partial

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from maxboot.core.inference.quantiles import compute_critical_values
from maxboot.core.resampling.reducers import Block, Maximum
from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.weights import Weights
from maxboot.segmentation import constants
from maxboot.segmentation.windows import (
    CONTRAST_STENCILS,
    VARIANCE_STENCILS,
    Scale,
    Stencil,
    compute_window_variance,
)
from maxboot.utils.chunking import make_slices
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints

SERIES_PER_BLOCK = 128
MIN_CELLS = 64


def get_cell_size(row_count: int, series_count: int) -> int:
    """Return the number of consecutive rows that share a multiplier: a power of two."""
    budget = constants.MAX_TOTAL_CELLS // max(series_count, 1)
    max_cells = max(min(constants.MAX_CELLS, budget), MIN_CELLS)
    return 1 << ((row_count - 1) // max_cells).bit_length()


def calibrate_thresholds(
    cells: Floats,
    squares: Floats,
    scales: list[Scale],
    degree: int,
    resampler: Resampler,
    level: float,
) -> Floats:
    """Give every scale the same Bonferroni bound, and bootstrap how large that bound may be.

    ``cells`` holds the innovations of each series, summed over the rows that share a multiplier.
    Scales finer than a cell keep Bonferroni's own bound, on their fraction of the error rate: the
    tails of a self-normalized sum are about as light as the normal's, or lighter.
    """
    cell_size = (squares.shape[1] - 1) // cells.shape[1]
    is_coarse = np.array([scale.step >= cell_size for scale in scales])
    window_counts = np.array([scale.window_count for scale in scales])
    log_counts = np.log(2.0 * len(cells) * (window_counts + constants.WINDOW_OVERLAP))
    log_bounds = np.full(len(scales), np.log((1 - level) / len(scales)))

    coarse_scales = [scale for scale in scales if scale.step >= cell_size]
    maxima = compute_scale_maxima(cells, squares, coarse_scales, degree, resampler)
    neg_log_bounds = -(log_ndtr(-maxima) + log_counts[is_coarse, None]).min(axis=0)
    coarse_level = 1 - (1 - level) * is_coarse.mean()
    log_bounds[is_coarse] = -compute_critical_values(neg_log_bounds, coarse_level)
    # Noiseless series have degenerate replicates, so a single test's critical value is a floor.
    return np.asarray(-ndtri_exp(np.minimum(log_bounds - log_counts, np.log((1 - level) / 2))))


def compute_scale_maxima(
    cells: Floats, squares: Floats, scales: list[Scale], degree: int, resampler: Resampler
) -> Floats:
    """Return the largest replicate statistic of any series, shape (scales, resamples)."""
    cell_size = (squares.shape[1] - 1) // cells.shape[1]
    norms = np.sqrt(squares[:, -1:])  # Single precision needs sums of order 1.
    cell_squares = squares[:, ::cell_size] / norms**2
    sizes = np.array(scales)
    sizes[:, 1] //= cell_size
    radius = constants.BLOCK_ROWS // cell_size
    inverse_sds = _compute_inverse_sds(cell_squares, VARIANCE_STENCILS[degree], sizes, radius)
    stencil = tuple(np.array(CONTRAST_STENCILS[degree], np.float32))
    arrays = (cells / norms).astype(np.float32), inverse_sds, sizes
    series = np.arange(len(cells))
    chunks = [series[chunk] for chunk in make_slices(len(cells), SERIES_PER_BLOCK)]
    return resampler.reduce_replicates(
        partial(_compute_block_maxima, *arrays, stencil, resampler.weights),
        Maximum((len(scales), resampler.n_resamples)),
        resampler.make_blocks(12 * cells.shape[1], chunks),
    )


def _compute_block_maxima(
    cells: Floats,
    inverse_sds: Floats,
    sizes: Ints,
    stencil: Stencil,
    weights: Weights,
    block: Block,
) -> Floats:
    multipliers = np.ascontiguousarray(weights.get_block(block.resamples, dtype=np.float32).T)
    series = block.columns
    return _scan_replicates(cells[series], inverse_sds[series], sizes, stencil, multipliers)


@compile_kernel
def _compute_inverse_sds(squares: Floats, stencil: Stencil, sizes: Ints, radius: int) -> Floats:
    """Return one column for each window of each scale. ``sizes`` has the scales, in cells."""
    inverse_sds = np.empty((len(squares), sizes[:, 2].sum()), np.float32)
    for series in range(len(squares)):
        series_squares, column = squares[series], 0
        for scale in range(len(sizes)):
            step, width = sizes[scale, 1], sizes[scale, 0] * sizes[scale, 1]
            for window in range(sizes[scale, 2]):
                variance = compute_window_variance(
                    series_squares, stencil, window * step, width, radius
                )
                # The padding exceeds the squared rounding error of the single-precision sums.
                inverse_sds[series, column] = 1 / np.sqrt(variance + 1e-11)
                column += 1
    return inverse_sds


@compile_kernel
def _scan_replicates(
    cells: Floats, inverse_sds: Floats, sizes: Ints, stencil: Stencil, multipliers: Floats
) -> Floats:
    cell_count, resample_count = multipliers.shape
    maxima = np.zeros((len(sizes), resample_count), np.float32)
    sums = np.zeros((cell_count + 1, resample_count), np.float32)
    for series in range(len(cells)):
        for cell in range(cell_count):
            before, after, value = sums[cell], sums[cell + 1], cells[series, cell]
            for resample in range(resample_count):
                after[resample] = before[resample] + value * multipliers[cell, resample]
        column = 0
        for scale in range(len(sizes)):
            step, width = sizes[scale, 1], sizes[scale, 0] * sizes[scale, 1]
            # Non-negative floats are ordered like their bits, and an integer maximum vectorizes.
            largest = maxima[scale].view(np.int32)
            for window in range(sizes[scale, 2]):
                inverse_sd, start = inverse_sds[series, column], window * step
                column += 1
                for resample in range(resample_count):
                    contrast = np.float32(0)
                    for edge in range(len(stencil)):
                        contrast += stencil[edge] * sums[np.uint64(start + edge * width), resample]
                    bits = np.float32(abs(contrast) * inverse_sd).view(np.int32)
                    largest[resample] = max(largest[resample], bits)
    return maxima
