"""Candidate segmentations for the noise fit, by bottom-up merging."""

from collections.abc import Iterator

import numpy as np

from maxboot.segmentation import constants
from maxboot.segmentation.piecewise import (
    accumulate_moments,
    compute_split_gain,
    find_best_split,
    fit_segments,
)
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints


def generate_segmentations(
    moments: Floats, block_variances: Floats
) -> Iterator[tuple[Ints, float]]:
    """Yield ever fewer change locations, down to none, each time with their smallest gain.

    Gains are in units of the local variance. The sequence does not depend on a model of the
    serial correlation, so it contains the large changes even where such a model would absorb them.
    """
    min_length = constants.MAX_OUTLIER_RUN
    spacing = 2 * min_length * len(moments)
    locations = np.arange(spacing, moments.shape[1] - min_length, spacing)
    data = moments, accumulate_moments(block_variances, 0)[0], constants.BLOCK_ROWS
    threshold = constants.FIRST_MERGE_GAIN
    while len(locations):
        locations = _merge_segments(*data, locations, min_length, threshold)[0]
        # Moving may leave a short segment, as when two changes on either side of a step meet at it.
        _relocate_changes(*data, locations, constants.JUMP_PENALTY)
        locations, min_gain = _merge_segments(*data, locations, min_length, threshold)
        if len(locations):
            yield locations, min_gain
            threshold = max((1 + constants.MERGE_GAIN_GROWTH) * threshold, 1.001 * min_gain)
    yield locations, np.inf


def fit_ramps(values: Floats, steps: Floats, locations: Ints) -> tuple[Floats, int]:
    """Refit ``steps`` as if they went through a moving average; return the fit and its width.

    Smoothed noise is close to a random walk over a few rows, so the ramps are located by least
    squares on first differences.
    """
    jumps = steps[locations] - steps[locations - 1]
    width, starts = _find_ramp_starts(values, locations, jumps, constants.MAX_RAMP_ROWS)
    if width == 1:
        return steps, width
    offsets = np.arange(width)
    increments = np.bincount(
        (starts[:, None] + offsets).ravel(), np.repeat(jumps / width, width), len(values)
    )
    ramps = np.cumsum(increments)
    # The rows on a ramp biased the segment means, and so the jumps.
    return ramps + fit_segments(accumulate_moments(values - ramps, 0), locations), width


@compile_kernel
def _find_ramp_starts(
    values: Floats, locations: Ints, jumps: Floats, max_width: int
) -> tuple[int, Ints]:
    """Return the common width of the ramps, and the first row that each of them changes."""
    best_gain, best_width, best_starts = -np.inf, 1, locations.copy()
    for width in range(1, max_width + 1):
        total_gain, starts = 0.0, locations.copy()
        for index in range(len(locations)):
            jump, largest = jumps[index], -np.inf
            last_start = min(locations[index], len(values) - width)
            for start in range(max(locations[index] - width + 1, 1), last_start + 1):
                gain = jump * (2 * (values[start + width - 1] - values[start - 1]) - jump) / width
                if gain > largest:
                    largest, starts[index] = gain, start
            total_gain += largest
        if total_gain > best_gain:
            best_gain, best_width, best_starts = total_gain, width, starts
    return best_width, best_starts


@compile_kernel
def _get_mean_variance(variance_sums: Floats, block_rows: int, start: int, stop: int) -> float:
    first, last = start // block_rows, (stop - 1) // block_rows + 1
    return float((variance_sums[last] - variance_sums[first]) / (last - first))


@compile_kernel
def _compute_gains(
    moments: Floats, variance_sums: Floats, block_rows: int, locations: Ints, min_length: int
) -> Floats:
    """Return the gain of each change between its neighbors, over the variance of its contrast.

    Beside a segment of fewer than ``min_length`` rows, gains are negative but keep their order.
    """
    gains = np.empty(len(locations))
    start = 0
    left_variance = _get_mean_variance(variance_sums, block_rows, start, locations[0])
    for index in range(len(locations)):
        split = locations[index]
        stop = locations[index + 1] if index + 1 < len(locations) else moments.shape[1] - 1
        right_variance = _get_mean_variance(variance_sums, block_rows, split, stop)
        variance = left_variance * (stop - split) + right_variance * (split - start)
        gain = compute_split_gain(moments, start, split, stop, 0.0) * (stop - start) / variance
        gains[index] = gain if min(split - start, stop - split) >= min_length else -1 / (1 + gain)
        start, left_variance = split, right_variance
    return gains


@compile_kernel
def _merge_segments(
    moments: Floats,
    variance_sums: Floats,
    block_rows: int,
    locations: Ints,
    min_length: int,
    threshold: float,
) -> tuple[Ints, float]:
    """Remove the changes whose gain is at most ``threshold``, local minima first.

    Return the others, and their smallest gain.
    """
    locations = locations.copy()
    while len(locations):
        gains = _compute_gains(moments, variance_sums, block_rows, locations, min_length)
        kept_count, previous_gain, min_gain = 0, np.inf, np.inf
        for index in range(len(gains)):
            next_gain = gains[index + 1] if index + 1 < len(gains) else np.inf
            locations[kept_count] = locations[index]
            kept_count += gains[index] > min(threshold, next_gain) or gains[index] >= previous_gain
            previous_gain, min_gain = gains[index], min(min_gain, gains[index])
        if kept_count == len(gains):
            return locations, min_gain
        locations = locations[:kept_count]
    return locations, np.inf


@compile_kernel
def _relocate_changes(
    moments: Floats, variance_sums: Floats, block_rows: int, locations: Ints, jump_penalty: float
) -> None:
    """Move each change, in place, to the best split between its neighbors."""
    series_moments, variances = moments[None], np.empty(1)
    for index in range(len(locations)):
        start = locations[index - 1] if index else 0
        stop = locations[index + 1] if index + 1 < len(locations) else moments.shape[1] - 1
        variances[0] = _get_mean_variance(variance_sums, block_rows, start, stop)
        locations[index] = find_best_split(
            series_moments, variances, start, stop, start + 1, stop - 1, jump_penalty
        )
