"""Changes in the lag-1 autocorrelation of the noise."""

import numpy as np

from maxboot.segmentation import constants
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats

GRID_ROWS = 8


def find_regime_edges(residuals: Floats, block_weights: Floats, penalty: float) -> list[int]:
    """Return the rows that bound the regimes, from 0 to the length, by binary segmentation."""
    sums = _accumulate_lag_products(residuals, block_weights, constants.BLOCK_ROWS)
    min_length = constants.BLOCK_ROWS // GRID_ROWS
    edges, pending = [0, len(residuals)], [(0, len(sums) - 1)]
    while pending:
        first, last = pending.pop()
        split, statistic = _find_regime_split(sums, first, last, min_length)
        if statistic > penalty:
            edges.append(split * GRID_ROWS)
            pending += [(first, split), (split, last)]
    return sorted(edges)


@compile_kernel
def _accumulate_lag_products(residuals: Floats, block_weights: Floats, block_rows: int) -> Floats:
    """Return the cumulative numerator and denominator of the correlation, every GRID_ROWS rows."""
    sums = np.zeros(((len(residuals) - 1) // GRID_ROWS + 1, 2))
    for cell in range(len(sums) - 1):
        products, squares = 0.0, 0.0
        for row in range(GRID_ROWS):
            index = np.uint64(cell * GRID_ROWS + row)
            earlier, later = residuals[index], residuals[index + np.uint64(1)]
            products += earlier * later
            squares += earlier * earlier + later * later
        weight = block_weights[cell * GRID_ROWS // block_rows]
        sums[cell + 1, 0] = sums[cell, 0] + weight * products
        sums[cell + 1, 1] = sums[cell, 1] + weight * squares / 2
    return sums


@compile_kernel
def _find_regime_split(sums: Floats, first: int, last: int, min_length: int) -> tuple[int, float]:
    """Return the split whose two correlations differ most, and its Wald statistic."""
    best_split, best_statistic = first, 0.0
    for split in range(first + min_length, last - min_length + 1):
        left = (sums[split, 0] - sums[first, 0]) / (sums[split, 1] - sums[first, 1] + 1e-12)
        right = (sums[last, 0] - sums[split, 0]) / (sums[last, 1] - sums[split, 1] + 1e-12)
        left_rows, right_rows = GRID_ROWS * (split - first), GRID_ROWS * (last - split)
        # The second terms are the Dickey-Fuller variance that remains at a correlation of 1.
        variance = (1 - left * left) / left_rows + (4 / left_rows) ** 2
        variance += (1 - right * right) / right_rows + (4 / right_rows) ** 2
        statistic = (left - right) ** 2 / variance
        if statistic > best_statistic:
            best_split, best_statistic = split, statistic
    return best_split, best_statistic
