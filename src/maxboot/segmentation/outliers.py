"""Winsorization around a running median, and the local variance."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from maxboot.segmentation import constants
from maxboot.utils.types import Floats, Ints, Mask

NORMAL_ABSOLUTE_QUARTILE = 1.15  # The upper quartile of |N(0, 1)|.


class Outliers(NamedTuple):
    """Rows that were winsorized, the signed excess that was removed, and the limit at each."""

    rows: Ints
    excess: Floats
    limits: Floats

    def get_restored_excess(self, step: int) -> Floats:
        """Return the excess that windows on a grid of ``step`` rows keep.

        The limit grows as the root of the window's width. One outlier then has bounded influence
        on a standardized contrast, while the bias for skewed noise vanishes in wide windows.
        """
        bound = self.limits * (np.sqrt(step) - 1)
        return np.clip(self.excess, -bound, bound)


class Winsorized(NamedTuple):
    """A series scaled to [-1, 1]; the input is ``values * scale`` plus a constant and outliers."""

    values: Floats
    block_variances: Floats  # Half the mean squared difference, in each block of BLOCK_ROWS rows.
    outliers: Outliers
    scale: float


def winsorize_series(series: Floats, degree: int) -> Winsorized:
    """Winsorize short excursions of ``series``, keeping steps and, if ``degree`` is 1, slopes."""
    values = series / 4  # Then no difference of differences overflows.
    differences: Floats = np.diff(values)
    slope = float(np.median(differences)) if degree else 0.0
    differences = _split_into_blocks(np.abs(differences - slope, out=differences), len(values))
    limits = constants.OUTLIER_LIMIT * _estimate_block_scales(differences)

    suspects = _find_suspect_rows(differences > limits[:, None], len(values))
    row_limits = limits[suspects // constants.BLOCK_ROWS]
    medians = _compute_running_medians(values, suspects, slope)
    clipped = np.clip(values[suspects], medians - row_limits, medians + row_limits)
    excess = values[suspects] - clipped
    values[suspects] = clipped

    low, high = values.min(), values.max()
    scale = float(high - low) / 2 or 1.0
    values -= low + (high - low) / 2
    values /= scale
    np.minimum(differences, limits[:, None], out=differences)
    differences /= scale
    variances = np.vecdot(differences, differences) / (2 * differences.shape[1])
    variances += constants.VARIANCE_FLOOR * variances.mean() + np.finfo(float).eps ** 2
    is_outlier = excess != 0
    with np.errstate(over="ignore"):  # An infinite excess is clipped wherever it is used.
        excess = excess[is_outlier] / scale
    outliers = Outliers(suspects[is_outlier], excess, row_limits[is_outlier] / scale)
    return Winsorized(values, variances, outliers, 4 * scale)


def _split_into_blocks(differences: Floats, row_count: int) -> Floats:
    """Return one row for each block of the series, completing the last block by reflection."""
    padding = -row_count % constants.BLOCK_ROWS + 1
    reflected = np.resize(differences[: -padding - 1 : -1], padding)
    return np.concatenate([differences, reflected]).reshape(-1, constants.BLOCK_ROWS)


def _estimate_block_scales(differences: Floats) -> Floats:
    """Return a standard deviation of each block's differences, robust to a quarter of them."""
    quartiles = np.sort(differences, axis=1)[:, differences.shape[1] * 3 // 4 - 1]
    if not quartiles.all() and differences.any():  # Mostly ties, as with rare events.
        nonzero_quartile = np.quantile(differences[differences > 0], 0.25, method="lower")
        quartiles = np.where(quartiles > 0, quartiles, nonzero_quartile)
    # The median of three blocks survives one that is full of outliers. The maximum then gives a
    # block in which the variance jumps the larger of its two scales.
    padded = np.concatenate([quartiles[:2][-1:], quartiles, quartiles[-2:][:1]])
    medians = np.sort([padded[:-2], padded[1:-1], padded[2:]], axis=0)[1]
    padded = np.concatenate([medians[:1], medians, medians[-1:]])
    return np.asarray(np.max([padded[:-2], medians, padded[2:]], axis=0) / NORMAL_ABSOLUTE_QUARTILE)


def _find_suspect_rows(is_large_difference: Mask, row_count: int) -> Ints:
    """Return the rows that may belong to an excursion: those near a large difference."""
    run = constants.MAX_OUTLIER_RUN
    rows = np.flatnonzero(is_large_difference)[:, None] + np.arange(1 - run, run + 1)
    return np.unique(rows[(rows >= 0) & (rows < row_count)], sorted=True)


def _compute_running_medians(values: Floats, rows: Ints, slope: float) -> Floats:
    """Return the running median at ``rows``, with windows shifted inward at the ends."""
    width = min(2 * constants.MAX_OUTLIER_RUN + 1, len(values))
    starts = np.clip(rows - width // 2, 0, len(values) - width)
    windows = sliding_window_view(values, width)[starts]
    windows -= slope * (np.arange(width) + (starts - rows)[:, None])
    return np.sort(windows, axis=1)[:, width // 2]
