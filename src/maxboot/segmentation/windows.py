"""The windows that are scanned, and the self-normalized contrast in each of them.

A window has ``degree + 2`` adjacent blocks of equal width. Its contrast is the difference of order
``degree + 1`` of the block sums, which is zero for a polynomial of that degree.
"""

from typing import NamedTuple

import numpy as np

from maxboot.segmentation import constants
from maxboot.segmentation.outliers import Outliers
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints

type Stencil = tuple[float, ...]

# By degree, the coefficients of the cumulative sums at the edges of the blocks. The blocks
# themselves have coefficients (-1, 1) or (1, -2, 1), and the squares of those for the variance.
CONTRAST_STENCILS = ((1.0, -2.0, 1.0), (-1.0, 3.0, -3.0, 1.0))
VARIANCE_STENCILS = ((-1.0, 0.0, 1.0), (-1.0, -3.0, 3.0, 1.0))
SCREENING_CHUNK = 256


class Scale(NamedTuple):
    """Windows that start every ``step`` rows, with blocks of ``width`` steps."""

    width: int
    step: int
    window_count: int


def make_scales(row_count: int, degree: int) -> list[Scale]:
    """Return a geometric grid of scales, narrowest first, with O(n) windows in all."""
    sizes = [(width, 1) for width in (1, 2, 3, 4, 6)]
    sizes += [(width, 1 << k) for k in range(row_count.bit_length()) for width in (8, 10, 13)]
    scales = [
        Scale(width, step, row_count // step - (degree + 2) * width + 1) for width, step in sizes
    ]
    return [scale for scale in scales if scale.window_count > 0]


class Scan(NamedTuple):
    """Cumulative sums of the whitened series and of their squared innovations, one series a row."""

    sums: Floats
    squares: Floats
    outliers: list[Outliers]
    outlier_innovations: list[Floats]
    degree: int

    def subsample_sums(self, step: int) -> tuple[Floats, Floats]:
        """Return both sums every ``step`` rows, with the outliers winsorized for that step."""
        if step == 1:
            return self.sums, self.squares
        sums, squares = self.sums[:, ::step].copy(), self.squares[:, ::step].copy()
        for series, outliers in enumerate(self.outliers):
            if len(outliers.rows):
                innovations = self.outlier_innovations[series]
                excess = outliers.get_restored_excess(step)
                added_squares = np.maximum(excess * (excess + 2 * innovations), excess**2)
                _add_increments(sums[series], outliers.rows // step + 1, excess)
                _add_increments(squares[series], outliers.rows // step + 1, added_squares)
        return sums, squares


@compile_kernel
def _add_increments(sums: Floats, indices: Ints, increments: Floats) -> None:
    """Add each increment to ``sums`` from its index on. ``indices`` are sorted."""
    total = 0.0
    for item in range(len(indices)):
        total += increments[item]
        stop = indices[item + 1] if item + 1 < len(indices) else len(sums)
        sums[indices[item] : stop] += total


@compile_kernel
def accumulate_squares(innovations: Floats, out: Floats) -> None:
    """Write the cumulative squares, padded so that rounding can't make a window look noiseless."""
    total = 0.0
    for row in range(len(innovations)):
        total += innovations[row] ** 2
    # Series are scaled to [-1, 1], so the second term bounds the rounding of their own sums.
    padding = 1e-15 * total + (1e-14 * len(innovations)) ** 2
    total = out[0] = 0.0
    for row in range(len(innovations)):
        total += innovations[row] ** 2 + padding
        out[row + 1] = total


def find_exceedances(
    sums: Floats, squares: Floats, scale: Scale, degree: int, threshold: float
) -> tuple[Ints, Floats]:
    """Return the windows where the statistic of any series exceeds ``threshold``, and its size."""
    stencils = CONTRAST_STENCILS[degree], VARIANCE_STENCILS[degree]
    radius = constants.BLOCK_ROWS // scale.step
    return _find_exceedances(sums, squares, *stencils, scale.width, radius, threshold)


@compile_kernel
def apply_stencil(sums: Floats, stencil: Stencil, start: int, width: int) -> float:
    total = 0.0
    for edge in range(len(stencil)):
        total += stencil[edge] * sums[np.uint64(start + edge * width)]
    return total


@compile_kernel
def compute_window_variance(
    squares: Floats, stencil: Stencil, start: int, width: int, radius: int
) -> float:
    """Return the variance of a window's contrast.

    The window's own squares make the contrast self-normalized, whatever the tails of the noise.
    The mean square within ``radius`` of its center is a floor, because a few squares may be small.
    """
    variance = apply_stencil(squares, stencil, start, width)
    length = (len(stencil) - 1) * width
    if length >= 2 * radius:
        return variance
    center = start + length // 2
    first, last = max(center - radius, 0), min(center + radius, len(squares) - 1)
    coefficient_norm = 0.0
    for edge in range(len(stencil)):
        coefficient_norm += stencil[edge] * edge * width
    floor: float = coefficient_norm * (squares[last] - squares[first]) / (last - first)
    return max(variance, floor)


@compile_kernel
def _find_exceedances(
    sums: Floats,
    squares: Floats,
    contrast_stencil: Stencil,
    variance_stencil: Stencil,
    width: int,
    radius: int,
    threshold: float,
) -> tuple[Ints, Floats]:
    window_count = sums.shape[1] - (len(contrast_stencil) - 1) * width
    windows, statistics = np.empty(window_count, np.int64), np.empty(window_count)
    largest, count = np.zeros(SCREENING_CHUNK), 0
    for first in range(0, window_count, SCREENING_CHUNK):
        size, has_candidate = min(SCREENING_CHUNK, window_count - first), False
        for series in range(len(sums)):
            row_sums, row_squares = sums[series], squares[series]
            # Without the floor on the variance, this loop vectorizes, and it settles most chunks.
            candidate_count = 0
            for offset in range(size):
                contrast = apply_stencil(row_sums, contrast_stencil, first + offset, width)
                variance = apply_stencil(row_squares, variance_stencil, first + offset, width)
                candidate_count += contrast * contrast > threshold * threshold * variance
            if not candidate_count:
                continue
            has_candidate = True
            for offset in range(size):
                start = first + offset
                contrast = apply_stencil(row_sums, contrast_stencil, start, width)
                variance = compute_window_variance(
                    row_squares, variance_stencil, start, width, radius
                )
                largest[offset] = max(largest[offset], abs(contrast) / np.sqrt(variance))
        for offset in range(size if has_candidate else 0):
            if largest[offset] > threshold:
                windows[count], statistics[count] = first + offset, largest[offset]
                count += 1
            largest[offset] = 0.0
    return windows[:count], statistics[:count]
