"""Replicate statistics of many columns, which an `Inference` can recompute on demand."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from maxboot.core.resampling.reducers import Block, Reducer
from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.weights import Weights
from maxboot.utils.chunking import BLOCK_RESAMPLES, get_chunk_size, make_slices
from maxboot.utils.types import Floats, Ints


class Replicates(Protocol):
    """Bootstrap statistics, centered at the null, as a lazy matrix (columns, resamples)."""

    @property
    def n_resamples(self) -> int: ...

    @property
    def block_shape(self) -> tuple[int, int]:
        """The number of adjacent columns, and of resamples, in one task."""

    def compute_block(self, block: Block) -> Iterable[Floats]:
        """Yield (columns, resamples) arrays that, stacked, follow the order of ``block.columns``.

        Each array is consumed before the next is requested. NaN counts as an exceedance.
        """


@dataclass(frozen=True)
class FunctionReplicates:
    """Replicates from ``function(weights, columns)``, with weights of shape (resamples, rows)."""

    function: Callable[[Floats, Ints], Floats]
    weights: Weights

    @property
    def n_resamples(self) -> int:
        return self.weights.n_resamples

    @property
    def block_shape(self) -> tuple[int, int]:
        n_rows = self.weights.n_rows
        column_count = get_chunk_size(8 * max(n_rows, 16 * BLOCK_RESAMPLES))
        return column_count, min(BLOCK_RESAMPLES, get_chunk_size(8 * n_rows))

    def compute_block(self, block: Block) -> Iterable[Floats]:
        yield self.function(self.weights.get_block(block.resamples), block.columns)


@dataclass(frozen=True)
class StoredReplicates:
    """Replicates held in memory, for methods where recomputing them is expensive."""

    columns: Ints  # sorted
    values: Floats

    @property
    def n_resamples(self) -> int:
        return int(self.values.shape[1])

    @property
    def block_shape(self) -> tuple[int, int]:
        return max(1, 2**21 // self.n_resamples), self.n_resamples

    def compute_block(self, block: Block) -> Iterable[Floats]:
        yield self.values[np.searchsorted(self.columns, block.columns), block.resamples]


def reduce_columns[Partial, Outcome](
    replicates: Replicates,
    reducer: Reducer[Iterable[Floats], Partial, Outcome],
    columns: Ints,
    resampler: Resampler,
    *,
    sort_key: Floats | None = None,
    n_resamples: int | None = None,
) -> Outcome:
    """Reduce the replicates of the sorted ``columns``, ordered in each block by ``sort_key``.

    ``n_resamples`` limits the reduction to the first resamples. Column chunks end at multiples of
    their width, so that they align with chunks on disk.
    """
    width, resample_count = replicates.block_shape
    chunks = np.split(columns, np.flatnonzero(np.diff(columns // width)) + 1)
    if sort_key is not None:
        chunks = [chunk[np.argsort(sort_key[chunk])] for chunk in chunks]
    slices = make_slices(n_resamples or replicates.n_resamples, resample_count)
    blocks = [Block(resamples, chunk) for chunk in chunks for resamples in slices]
    # Stored replicates cost more to send to a cluster than to reduce here.
    portable = not isinstance(replicates, StoredReplicates)
    return resampler.reduce_replicates(replicates.compute_block, reducer, blocks, portable=portable)


def collect_columns(replicates: Replicates, columns: Ints, resampler: Resampler) -> Floats:
    """Return all replicates of the sorted ``columns`` in float32, shape (columns, resamples)."""
    reducer = _CollectColumns(columns, replicates.n_resamples)
    return reduce_columns(replicates, reducer, columns, resampler)


def count_storable_columns(replicates: Replicates) -> int:
    """Return the number of columns whose replicates fit in the memory budget together."""
    return get_chunk_size(4 * replicates.n_resamples)


def store_if_small(replicates: Replicates, columns: Ints, resampler: Resampler) -> Replicates:
    if len(columns) > count_storable_columns(replicates):
        return replicates
    columns = np.sort(columns)
    return StoredReplicates(columns, collect_columns(replicates, columns, resampler))


@dataclass(frozen=True)
class _CollectColumns:
    columns: Ints  # sorted
    n_resamples: int

    def reduce_block(self, values: Iterable[Floats], block: Block) -> Floats:
        return np.concatenate([array.astype(np.float32) for array in values])

    def merge_blocks(self, partials: Iterator[tuple[Block, Floats]]) -> Floats:
        collected = np.empty((len(self.columns), self.n_resamples), np.float32)
        for block, values in partials:
            start = np.searchsorted(self.columns, block.columns[0])
            collected[start : start + len(values), block.resamples] = values
        return collected
