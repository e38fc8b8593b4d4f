"""One pass over a table: each column's moments, ties and outliers."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce
from itertools import islice
from typing import NamedTuple

import numpy as np

from maxboot.core.data.sources import Source, get_block_shape
from maxboot.core.data.tables import is_constant
from maxboot.core.resampling.executors import Executor
from maxboot.utils.chunking import make_slices
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints, Mask

RARE_EVENT_COUNT = 50
"""With fewer events or outliers, a column's replicates have far heavier tails than the others'."""
MIN_BULK_FRACTION = 0.02
"""Outliers dominate if the rows within one standard deviation have less of the variance."""


class ColumnProfile(NamedTuple):
    """One entry for each column. Missing cells are skipped."""

    size: Floats
    mean: Floats
    sum_of_squares: Floats  # about the mean
    low: Floats
    high: Floats
    low_count: Floats
    high_count: Floats
    bulk_sum_of_squares: Floats  # without the outliers
    outlier_count: Floats

    @property
    def variance(self) -> Floats:
        """The sample variance of one observation."""
        return np.where(self.is_constant, 0, self.sum_of_squares / np.maximum(self.size - 1, 1))

    @property
    def is_constant(self) -> Mask:
        return is_constant(self.low, self.high)

    @property
    def event_count(self) -> Floats:
        """The number of rows that differ from the majority value; ``size`` if there is none."""
        has_constant_bulk = self.bulk_sum_of_squares == 0
        bulk_ties = np.where(has_constant_bulk, self.size - self.outlier_count, 0)
        tie_count = np.maximum(np.maximum(self.low_count, self.high_count), bulk_ties)
        return np.where(2 * tie_count > self.size, self.size - tie_count, self.size)

    @property
    def has_unstable_variance(self) -> Mask:
        """Whether a resample can easily omit the few rows that account for the variance."""
        has_rare_events = self.event_count < np.minimum(self.size, RARE_EVENT_COUNT)
        # In a small sample ordinary skewness produces outliers, and in all columns alike.
        fraction = MIN_BULK_FRACTION * np.minimum(self.size / RARE_EVENT_COUNT, 1) ** 2
        has_few_outliers = self.outlier_count < np.minimum(self.size / 4, RARE_EVENT_COUNT)
        is_dominated = self.bulk_sum_of_squares < fraction * self.sum_of_squares
        return np.asarray(has_rare_events | (has_few_outliers & is_dominated))

    @property
    def is_ordinal(self) -> Mask:
        """Whether a column has many ties but more than two values, as counts and ratings do."""
        has_ties = np.maximum(self.low_count, self.high_count) >= np.maximum(self.size / 5, 2)
        return has_ties & (self.low_count + self.high_count < self.size)

    def select_columns(self, columns: Ints | Mask) -> ColumnProfile:
        return ColumnProfile(*(values[columns] for values in self))


def iterate_profiles(
    sources: Sequence[Source], executor: Executor
) -> Iterator[tuple[Ints, list[ColumnProfile]]]:
    """Yield chunks of columns, each with its profile in every source."""
    heights, widths = zip(*(get_block_shape(*source.shape) for source in sources), strict=True)
    column_chunks = make_slices(sources[0].shape[1], min(widths))
    row_chunks = [
        make_slices(source.shape[0], height)
        for source, height in zip(sources, heights, strict=True)
    ]
    tasks = [
        (index, rows, columns)
        for columns in column_chunks
        for index, chunks in enumerate(row_chunks)
        for rows in chunks
    ]
    blocks = executor.map_tasks(partial(_profile_block, sources), tasks, "Reading", portable=True)
    for columns in column_chunks:
        merged = [reduce(_merge_profiles, islice(blocks, len(chunks))) for chunks in row_chunks]
        yield np.arange(columns.start, columns.stop), merged
    next(blocks, None)  # Exhausts the iterator, which shuts the executor down.


@np.errstate(over="ignore", invalid="ignore")
def _profile_block(sources: Sequence[Source], task: tuple[int, slice, slice]) -> ColumnProfile:
    index, rows, columns = task
    values = sources[index].read_block(rows, np.arange(columns.start, columns.stop))
    size, mean, low, high = _compute_location(values)
    squares, low_count, high_count = _compute_dispersion(values, mean, low, high)
    bulk_size, bulk_squares, *bulk_range = _compute_bulk(values, mean, squares / size.clip(1))
    # Beside a gross outlier, only the range tells a constant bulk from rounding error.
    bulk_squares = np.where(is_constant(*bulk_range), 0, np.maximum(bulk_squares, 1e-16 * squares))
    is_dominated = bulk_squares < MIN_BULK_FRACTION * squares
    return ColumnProfile(
        *(size, mean, squares, low, high, low_count, high_count),
        bulk_sum_of_squares=np.where(is_dominated, bulk_squares, squares),
        outlier_count=np.where(is_dominated, size - bulk_size, 0),
    )


@np.errstate(over="ignore", invalid="ignore")  # The caller rejects such magnitudes.
def _merge_profiles(left: ColumnProfile, right: ColumnProfile) -> ColumnProfile:
    size = left.size + right.size
    weight, difference = right.size / np.maximum(size, 1), right.mean - left.mean
    low, high = np.minimum(left.low, right.low), np.maximum(left.high, right.high)
    return ColumnProfile(
        size,
        left.mean + weight * difference,
        left.sum_of_squares + right.sum_of_squares + left.size * weight * difference**2,
        low,
        high,
        left.low_count * (left.low == low) + right.low_count * (right.low == low),
        left.high_count * (left.high == high) + right.high_count * (right.high == high),
        left.bulk_sum_of_squares + right.bulk_sum_of_squares,
        left.outlier_count + right.outlier_count,
    )


@compile_kernel
def _compute_location(values: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return each column's size, mean, minimum and maximum."""
    width = values.shape[1]
    size, total = np.zeros(width), np.zeros(width)
    low, high = np.full(width, np.inf), np.full(width, -np.inf)
    for row in range(len(values)):
        for column in range(width):
            value = values[row, column]
            size[column] += 1.0 if value == value else 0.0
            total[column] += value if value == value else 0.0
            low[column] = value if value < low[column] else low[column]
            high[column] = value if value > high[column] else high[column]
    for column in range(width):
        mean = total[column] / max(size[column], 1.0)
        total[column] = low[column] if low[column] == high[column] else mean
    return size, total, low, high


@compile_kernel
def _compute_dispersion(
    values: Floats, mean: Floats, low: Floats, high: Floats
) -> tuple[Floats, Floats, Floats]:
    """Return each column's sum of squares, and the counts of its minimum and maximum."""
    width = values.shape[1]
    squares, low_count, high_count = np.zeros(width), np.zeros(width), np.zeros(width)
    for row in range(len(values)):
        for column in range(width):
            value = values[row, column]
            deviation = value - mean[column]
            squares[column] += deviation * deviation if value == value else 0.0
            low_count[column] += 1.0 if value == low[column] else 0.0
            high_count[column] += 1.0 if value == high[column] else 0.0
    return squares, low_count, high_count


@compile_kernel
def _compute_bulk(values: Floats, mean: Floats, variance: Floats) -> tuple[Floats, ...]:
    """Return the size, sum of squares and range of the rows within one standard deviation."""
    width = values.shape[1]
    size, total, squares = np.zeros(width), np.zeros(width), np.zeros(width)
    low, high = np.full(width, np.inf), np.full(width, -np.inf)
    for row in range(len(values)):
        for column in range(width):
            value = values[row, column]
            deviation = value - mean[column]
            # The tolerance keeps rounding from deciding for counts exactly on the boundary.
            is_inside = deviation * deviation < 1.0001 * variance[column]
            size[column] += 1.0 if is_inside else 0.0
            total[column] += deviation if is_inside else 0.0
            squares[column] += deviation * deviation if is_inside else 0.0
            low[column] = value if is_inside & (value < low[column]) else low[column]
            high[column] = value if is_inside & (value > high[column]) else high[column]
    for column in range(width):
        squares[column] -= total[column] * total[column] / max(size[column], 1.0)
    return size, squares, low, high
