"""From significant windows to changes, narrowest window first."""

from itertools import groupby
from typing import NamedTuple, Self

import numpy as np

from maxboot.segmentation import constants
from maxboot.segmentation.piecewise import find_best_split
from maxboot.segmentation.windows import Scale, Scan, find_exceedances
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints, Mask


class Detections(NamedTuple):
    """Changes in order of location, each with its interval and statistic."""

    locations: Ints
    intervals: Ints
    statistics: Floats

    @classmethod
    def make_empty(cls) -> Self:
        return cls(np.empty(0, np.int64), np.empty((0, 2), np.int64), np.empty(0))

    def merge_with(self, other: Detections) -> Detections:
        order = np.argsort(np.concatenate([self.locations, other.locations]))
        return Detections(
            np.concatenate([self.locations, other.locations])[order],
            np.concatenate([self.intervals, other.intervals])[order],
            np.concatenate([self.statistics, other.statistics])[order],
        )


def find_changes(
    moments: Floats, scan: Scan, scales: list[Scale], thresholds: Floats, margins: tuple[int, int]
) -> Detections:
    """Assign a change to each significant window that covers none found so far.

    ``margins`` are the rows before and after a window in which a change can make it significant.
    """
    row_count = moments.shape[2] - 1
    has_change = np.zeros(row_count, np.bool_)
    detections = Detections.make_empty()
    for step, group in groupby(zip(scales, thresholds, strict=True), lambda pair: pair[0].step):
        sums, squares = scan.subsample_sums(step)
        for scale, threshold in group:
            windows, statistics = find_exceedances(sums, squares, scale, scan.degree, threshold)
            if not len(windows):
                continue
            low = np.maximum(windows * step + 1 - margins[0], 1)
            stop = (windows + (scan.degree + 2) * scale.width) * step
            high = np.minimum(stop + margins[1], row_count) - 1
            known = detections.locations
            is_new = known.searchsorted(low) == known.searchsorted(high, "right")
            if not is_new.any():
                continue
            order = np.flatnonzero(is_new)[np.argsort(-statistics[is_new], kind="stable")]
            intervals, statistics = np.column_stack([low[order], high[order]]), statistics[order]
            splits = _assign_splits(
                moments, scan.squares, intervals, has_change, constants.JUMP_PENALTY
            )
            kept = splits > 0
            detections = detections.merge_with(
                Detections(splits[kept], intervals[kept], statistics[kept])
            )
    _refine_locations(
        moments, scan.squares, detections.locations, detections.intervals, constants.JUMP_PENALTY
    )
    return detections


@compile_kernel
def _locate_change(
    moments: Floats,
    squares: Floats,
    start: int,
    stop: int,
    low: int,
    high: int,
    jump_penalty: float,
) -> int:
    variances = np.empty(len(squares))
    for series in range(len(squares)):
        variances[series] = (squares[series, stop] - squares[series, start]) / (stop - start)
    return find_best_split(moments, variances, start, stop, low, high, jump_penalty)


@compile_kernel
def _assign_splits(
    moments: Floats, squares: Floats, intervals: Ints, has_change: Mask, jump_penalty: float
) -> Ints:
    """Locate a change in each interval that has none yet; 0 marks the others."""
    splits = np.zeros(len(intervals), np.int64)
    for index in range(len(intervals)):
        low, high = intervals[index, 0], intervals[index, 1]
        if not has_change[low : high + 1].any():
            splits[index] = _locate_change(
                moments, squares, low - 1, high + 1, low, high, jump_penalty
            )
            has_change[splits[index]] = True
    return splits


@compile_kernel
def _refine_locations(
    moments: Floats, squares: Floats, locations: Ints, intervals: Ints, jump_penalty: float
) -> None:
    """Move each change within its interval, in place, now that its neighbors are known."""
    for index in range(len(locations)):
        low, high = intervals[index, 0], intervals[index, 1]
        previous = locations[index - 1] if index else 0
        following = locations[index + 1] if index + 1 < len(locations) else squares.shape[1] - 1
        reach = (high - low) // 2 + 1
        start, stop = max(previous, low - reach), min(following, high + 1 + reach)
        low, high = max(low, start + 1), min(high, stop - 1)
        locations[index] = _locate_change(moments, squares, start, stop, low, high, jump_penalty)
