"""Exceedance counts for single tests and for the Westfall-Young step-down.

The step-down counts resample b against column j if some column k, with a statistic no larger than
j's, has a replicate of at least j's statistic: that is, if j's statistic lies in the span from k's
statistic up to k's replicate. The spans of one resample merge into very few, in any order. Blocks
can therefore be reduced independently, on any machine, and the merged count is exact.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from maxboot.core.resampling.reducers import Block
from maxboot.core.resampling.replicates import Replicates, reduce_columns
from maxboot.core.resampling.resampler import Resampler
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints


class Thresholds(NamedTuple):
    """The values that replicates must reach, with one entry for each column."""

    oriented: Floats  # for the step-down
    lower: Floats  # for the marginal test, which counts replicates outside (lower, upper)
    upper: Floats
    slopes: tuple[float, float]  # an oriented replicate is the larger of these multiples


class ExceedanceCounts(NamedTuple):
    marginal: Ints  # for each column, by its own replicates
    step_down: Ints  # for each column, by the maximum over it and all weaker columns; monotone
    maxima: Floats  # for each resample


def count_exceedances(
    replicates: Replicates, columns: Ints, thresholds: Thresholds, resampler: Resampler
) -> ExceedanceCounts:
    """Count the replicates of the sorted ``columns`` that reach their ``thresholds``."""
    by_column = np.zeros((3, columns[-1] + 1), np.float32)  # Exact in blocks of either precision.
    for row, values in zip(by_column, thresholds[:3], strict=True):
        row[columns] = values
    by_column[1:][np.isinf(by_column[1:])] = np.nan  # No replicate reaches an open side.
    reducer = _StepDownReducer(columns, by_column, thresholds.slopes, replicates.n_resamples)
    return reduce_columns(replicates, reducer, columns, resampler, sort_key=by_column[0])


class _BlockCounts(NamedTuple):
    marginal: Ints
    maxima: Floats
    spans: Floats  # rows of (resample, low, high)


@dataclass(frozen=True)
class _StepDownReducer:
    columns: Ints
    thresholds: Floats  # the oriented, lower and upper ones, indexed by column
    slopes: tuple[float, float]
    n_resamples: int

    def reduce_block(self, values: Iterable[Floats], block: Block) -> _BlockCounts:
        counts = np.empty(len(block.columns), np.int64)
        spans: list[Any] = []
        state, buffer, offset = None, np.empty((0, 3)), 0
        for array in values:
            if state is None:
                state = np.full((3, array.shape[1]), -np.inf, array.dtype)
            maxima, low, high = state
            rows = slice(offset, offset + len(array))
            buffer = buffer if len(buffer) >= array.size else np.empty((array.size, 3))
            thresholds = self.thresholds[:, block.columns[rows]].T.astype(array.dtype, "C")
            slopes = np.array(self.slopes, array.dtype)
            closed_count = _scan_rows(
                np.ascontiguousarray(array), thresholds, slopes, maxima, low, high, counts[rows],
                buffer,
            )  # fmt: skip
            spans.append(buffer[:closed_count].copy())
            offset = rows.stop
        spans.append(np.column_stack([np.arange(len(low)), low, high])[high > -np.inf])
        return _BlockCounts(counts, maxima, np.concatenate(spans))

    def merge_blocks(self, partials: Iterator[tuple[Block, _BlockCounts]]) -> ExceedanceCounts:
        thresholds = self.thresholds[0, self.columns]
        ordered = np.sort(thresholds)
        marginal = np.zeros(self.thresholds.shape[1], np.int64)
        maxima = np.full(self.n_resamples, -np.inf)
        # Spans are ranges of ranks on one axis, with a copy of all ranks for each resample.
        stride = len(ordered) + 1
        spans: Ints = np.empty((0, 2), np.int64)
        for block, counts in partials:
            marginal[block.columns] += counts.marginal
            np.maximum(maxima[block.resamples], counts.maxima, out=maxima[block.resamples])
            resample, low, high = counts.spans.T
            offsets = (resample.astype(np.int64) + block.resamples.start) * stride
            # Rounding down keeps the search in float32 and changes no comparison.
            starts = offsets + np.searchsorted(ordered, _round_down(low), "left")
            stops = offsets + np.searchsorted(ordered, _round_down(high), "right")
            spans = _merge_spans(np.concatenate([spans, np.column_stack([starts, stops])]))

        opened, closed = (np.bincount(ends % stride, minlength=stride) for ends in spans.T)
        coverage = np.cumsum(opened - closed)[:-1]
        monotone = np.maximum.accumulate(coverage[::-1])[::-1]
        step_down = monotone[np.searchsorted(ordered, thresholds)]
        return ExceedanceCounts(marginal[self.columns], step_down, maxima)


def _round_down(values: Floats) -> Floats:
    single = np.minimum(values, np.finfo(np.float32).max).astype(np.float32)
    return np.where(single > values, np.nextafter(single, np.float32(-np.inf)), single)


def _merge_spans(spans: Ints) -> Ints:
    """Merge the rows of (start, stop) that overlap."""
    if not len(spans):
        return spans
    starts, stops = np.sort(spans, axis=0).T
    gaps = starts[1:] > stops[:-1]
    return np.column_stack([starts[np.r_[True, gaps]], stops[np.r_[gaps, True]]])


@compile_kernel
def _scan_rows(
    block: Floats,
    thresholds: Floats,
    slopes: Floats,
    maxima: Floats,
    low: Floats,
    high: Floats,
    counts: Ints,
    closed: Floats,
) -> int:
    """Visit rows by rising threshold, extending each resample's open span or starting another."""
    first_slope, second_slope = slopes[0], slopes[1]
    closed_count = 0
    for row in range(len(block)):
        threshold, replicates = thresholds[row, 0], block[row]
        counts[row], opening_count = _extend_spans(
            replicates, thresholds[row], slopes, maxima, high
        )
        if not opening_count:
            continue
        for resample in range(len(replicates)):
            if high[resample] < threshold:
                value = _orient_value(replicates[resample], first_slope, second_slope)
                if value >= threshold:
                    if high[resample] > -np.inf:
                        closed[closed_count, 0] = resample
                        closed[closed_count, 1] = low[resample]
                        closed[closed_count, 2] = high[resample]
                        closed_count += 1
                    low[resample], high[resample] = threshold, value
    return closed_count


@compile_kernel
def _extend_spans(
    replicates: Floats, thresholds: Floats, slopes: Floats, maxima: Floats, high: Floats
) -> tuple[Any, Any]:
    """Extend the open spans. Count the exceedances, and those that must open a new span."""
    first_slope, second_slope = slopes[0], slopes[1]
    threshold, lower, upper = thresholds[0], thresholds[1], thresholds[2]
    count = opening_count = np.int32(0)
    for resample in range(len(replicates)):
        value, top = _orient_value(replicates[resample], first_slope, second_slope), high[resample]
        replicate = replicates[resample]
        is_outside = (replicate <= lower) | (replicate >= upper) | (replicate != replicate)
        count = np.int32(count + is_outside)
        opening_count = np.int32(opening_count + ((value >= threshold) & (top < threshold)))
        maxima[resample] = np.maximum(maxima[resample], value)
        high[resample] = np.maximum(top, value if top >= threshold else np.float32(-np.inf))
    return count, opening_count


@compile_kernel
def _orient_value(replicate: Any, first_slope: Any, second_slope: Any) -> Any:
    first, second = first_slope * replicate, second_slope * replicate
    value = first if first > second else second
    return value if value == value else np.float32(np.inf)
