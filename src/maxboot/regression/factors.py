"""Detection of numeric columns that together code a factor.

The effects of a factor with many levels, such as the units of a panel, are rarely sparse, and
penalizing them biases every correlated column. Any coding of L levels (indicators, sum, Helmert,
polynomial or cumulative) has about L columns whose rows take only L distinct values.
"""

import numpy as np

from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints

MIN_LEVELS = 4
"""The Lasso can select all the columns of a factor with fewer levels."""
FALSE_DETECTION_RATE = 0.01
MAX_UNPENALIZED_FRACTION = 0.6
"""Of the rows. It admits the units of a panel with two periods, and some controls."""
MIN_LARGE_FACTOR_COLUMNS = 9
MAX_SMALL_FACTOR_FRACTION = 0.2
"""Smaller factors with more columns than this for each row, as in a survey, stay penalized."""


def choose_unpenalized_factors(factors: list[Ints], controls: Ints, n_rows: int) -> Ints:
    """Return the sorted union of ``controls`` and of the ``factors`` that the rows can support."""
    large = [columns for columns in factors if len(columns) >= MIN_LARGE_FACTOR_COLUMNS]
    small = [columns for columns in factors if len(columns) < MIN_LARGE_FACTOR_COLUMNS]
    if sum(map(len, small)) > MAX_SMALL_FACTOR_FRACTION * n_rows:
        small = []
    for columns in [*large, *small]:
        extended = np.union1d(controls, columns)
        if len(extended) <= MAX_UNPENALIZED_FRACTION * n_rows:
            controls = extended
    return controls


def find_factor_columns(columns: Floats) -> list[Ints]:
    """Return the indices of each factor's ``columns`` (transposed), the largest factor first."""
    tie_counts = _count_extreme_ties(columns)
    candidates = np.flatnonzero(tie_counts.max(axis=1) > 1)
    if len(candidates) < MIN_LEVELS - 1:
        return []
    # The probability that independent columns form a factor is about exp(-expected overlaps).
    min_overlaps = np.log(len(candidates) / FALSE_DETECTION_RATE)
    factors: list[Ints] = []
    is_free = np.ones(len(columns), bool)
    # Sorting by level size regroups the indicators of a factor whose columns were shuffled.
    by_size = candidates[np.argsort(tie_counts[candidates].min(axis=1), kind="stable")]
    orders = np.split(candidates, np.flatnonzero(np.diff(candidates) > 1) + 1)
    for order in [*(order for order in orders if len(order) >= MIN_LEVELS - 1), by_size]:
        order, start = order[is_free[order]], 0
        while start < len(order):
            start, stop = _find_next_factor(columns, order, start, min_overlaps)
            if stop > start:
                factors.append(order[start:stop])
                is_free[order[start:stop]] = False
            start = stop
    return sorted(factors, key=len, reverse=True)


@compile_kernel
def _count_extreme_ties(columns: Floats) -> Ints:
    """Return the number of rows at each column's minimum and maximum, shape (columns, 2)."""
    counts = np.zeros((len(columns), 2), np.int64)
    for j in range(len(columns)):
        column = columns[j]
        minimum, maximum = column[0], column[0]
        for value in column:
            minimum, maximum = min(minimum, value), max(maximum, value)
        for value in column:
            counts[j, 0] += value == minimum
            counts[j, 1] += value == maximum
    return counts


@compile_kernel
def _find_next_factor(
    columns: Floats, order: Ints, start: int, min_overlaps: float
) -> tuple[int, int]:
    """Return the next range of ``order`` that codes a factor, or an empty range at its end."""
    n_rows = columns.shape[1]
    for first in range(start, len(order)):
        levels, refined = np.zeros(n_rows, np.int64), np.zeros(n_rows, np.int64)
        level_count = _split_levels(columns[order[first]], levels, 1, n_rows * 2 // 3, refined)
        stop, end = first + 1, first
        while level_count > 0:
            levels, refined = refined, levels
            # One column may be missing, and one may be redundant with the intercept.
            is_saturated = 0 <= level_count - (stop - first) <= 2
            if is_saturated and stop - first >= MIN_LEVELS - 1:
                sizes = np.zeros(level_count)
                for level in levels:
                    sizes[level] += 1
                sizes[sizes.argmax()] = 0
                if (sizes.sum() ** 2 - (sizes * sizes).sum()) / (2 * n_rows) > min_overlaps:
                    end = stop
            if stop == len(order) or stop - first >= level_count:
                break
            column = columns[order[stop]]
            level_count = _split_levels(column, levels, level_count, level_count + 1, refined)
            stop += 1
        if end > first:
            return first, end
    return len(order), len(order)


@compile_kernel
def _split_levels(
    column: Floats, levels: Ints, level_count: int, max_count: int, refined: Ints
) -> int:
    """Write the distinct (level, value) pairs to ``refined``; count them, or 0 above the limit."""
    capacity = max(max_count, level_count)
    values, next_split = np.full(capacity, np.nan), np.full(capacity, -1)
    for row in range(len(column)):
        level = levels[row]
        if np.isnan(values[level]):
            values[level] = column[row]
        # Standardized values that should be equal can differ by the rounding of the coding.
        while abs(values[level] - column[row]) > 1e-9:
            if next_split[level] < 0:
                if level_count >= max_count:
                    return 0
                next_split[level], values[level_count] = level_count, column[row]
                level_count += 1
            level = next_split[level]
        refined[row] = level
    return level_count
