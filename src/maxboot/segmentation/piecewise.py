"""Least-squares fits that are piecewise constant (degree 0) or piecewise linear (degree 1)."""

import numpy as np

from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints

SEARCH_GRID_POINTS = 32


@compile_kernel
def accumulate_moments(values: Floats, degree: int) -> Floats:
    """Return the cumulative sums from zero of ``values`` and, for degree 1, of row times value."""
    moments = np.empty((degree + 1, len(values) + 1))
    for power in range(degree + 1):
        total = moments[power, 0] = 0.0
        for row in range(len(values)):
            total += values[row] * row if power else values[row]
            moments[power, row + 1] = total
    return moments


@compile_kernel
def fit_line(moments: Floats, start: int, stop: int) -> tuple[float, float]:
    """Return the mean and the slope of rows ``start:stop``. The slope is 0 for degree 0."""
    length = float(stop - start)
    total = moments[0, stop] - moments[0, start]
    if len(moments) == 1 or length < 2:
        return total / length, 0.0
    cross_product = moments[1, stop] - moments[1, start] - total * (start + stop - 1) / 2
    return total / length, 12 * cross_product / (length * (length * length - 1))


@compile_kernel
def fit_segments(moments: Floats, locations: Ints) -> Floats:
    """Return the fitted value of each row, for segments that begin at 0 and at ``locations``."""
    fitted = np.empty(moments.shape[1] - 1)
    for index in range(len(locations) + 1):
        start = locations[index - 1] if index else 0
        stop = locations[index] if index < len(locations) else len(fitted)
        mean, slope = fit_line(moments, start, stop)
        segment, center = fitted[start:stop], (stop - start - 1) / 2
        for row in range(len(segment)):
            segment[row] = mean + slope * (row - center)
    return fitted


@compile_kernel
def compute_split_gain(
    moments: Floats, start: int, split: int, stop: int, jump_penalty: float
) -> float:
    """Return the decrease in the residual sum of squares when ``start:stop`` is split.

    For degree 1, the two lines are joined unless a discontinuity gains ``jump_penalty`` more.
    """
    left, right = float(split - start), float(stop - split)
    if len(moments) == 1:
        left_sum = moments[0, split] - moments[0, start]
        right_sum = moments[0, stop] - moments[0, split]
        contrast: float = left * right_sum - right * left_sum
        return contrast * contrast / (left * right * (left + right))
    left_mean, left_slope = fit_line(moments, start, split)
    right_mean, right_slope = fit_line(moments, split, stop)
    slope = fit_line(moments, start, stop)[1]
    # The gain is the squared distance between the split fit and the single line.
    gain = (
        (right_mean - left_mean - slope * (left + right) / 2) ** 2 * left * right / (left + right)
    )
    gain += (left_slope - slope) ** 2 * left * (left * left - 1) / 12
    gain += (right_slope - slope) ** 2 * right * (right * right - 1) / 12
    jump = right_mean - right_slope * right / 2 - left_mean - left_slope * left / 2
    jump_variance = 1 / left + 3 * left / (left * left - 1)
    jump_variance += 1 / right + 3 * right / (right * right - 1)
    return gain - min(jump * jump / jump_variance, jump_penalty)


@compile_kernel
def find_best_split(
    moments: Floats,
    variances: Floats,
    start: int,
    stop: int,
    low: int,
    high: int,
    jump_penalty: float,
) -> int:
    """Return the split in ``low..high`` that fits rows ``start:stop`` of all series best.

    ``moments`` and ``variances`` have one entry for each series. A long range is searched on
    successively finer grids.
    """
    # Among many series, the noise of those that did not change would dominate the sum.
    noise_gain = np.log(len(moments))
    gains = np.empty(SEARCH_GRID_POINTS)
    while True:
        step = (high - low) // SEARCH_GRID_POINTS + 1
        point_count = (high - low) // step + 1
        for series in range(len(moments)):
            series_moments, variance = moments[series], variances[series]
            for point in range(point_count):
                split = low + point * step
                gain = compute_split_gain(
                    series_moments, start, split, stop, jump_penalty * variance
                )
                gains[point] = max(gain / variance, noise_gain) + (gains[point] if series else 0.0)
        best_point = 0
        for point in range(point_count):
            if gains[point] > gains[best_point]:
                best_point = point
        best = low + best_point * step
        if step == 1:
            return best
        low, high = max(low, best - step), min(high, best + step)
