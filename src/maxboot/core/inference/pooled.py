"""The distribution of the replicates of all columns together, from a streaming histogram.

Pooling (Liu and Shao, 2014) resolves tail probabilities down to ``1 / (resamples * columns)``. The
pooled tail times the column count bounds the expected number of false positives even when the
columns' distributions differ.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from maxboot.core.resampling.reducers import Block
from maxboot.core.resampling.replicates import Replicates, reduce_columns
from maxboot.core.resampling.resampler import Resampler
from maxboot.utils.chunking import BLOCK_RESAMPLES
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints

POOLED_REPLICATES, MIN_POOLED_RESAMPLES = 2**19, 3 * BLOCK_RESAMPLES
POOLED_UNIT_DRAWS = 2**16

# A bin is the leading bits of a float32 magnitude: the exponent and 9 bits, a width of 0.2%.
DISCARDED_BITS = 14
FIRST_BIN = int(np.float32(2.0**-4).view(np.int32)) >> DISCARDED_BITS
BIN_COUNT = 20 << (23 - DISCARDED_BITS)
BIN_EDGES = ((FIRST_BIN + np.arange(BIN_COUNT, dtype="i4")) << DISCARDED_BITS).view("f4") * 1.0
BIN_EDGES[0] = 0
LOG_BIN_EDGES = np.log(BIN_EDGES.clip(BIN_EDGES[1] / 2), dtype=float)


def get_pooled_resample_count(n_resamples: int, n_columns: int, n_units: float = np.inf) -> int:
    """Return how many resamples are pooled. With many columns, a part of them is enough.

    A double bootstrap passes the ``n_units`` of its smallest stratum. With few units the tail
    comes from rare resamples that repeat a few of them, in all columns alike, so it needs more.
    """
    count = max(POOLED_REPLICATES // n_columns, int(POOLED_UNIT_DRAWS / n_units))
    return min(n_resamples, max(MIN_POOLED_RESAMPLES, count - count % BLOCK_RESAMPLES))


@dataclass(frozen=True)
class Tail:
    """The magnitudes of the pooled replicates of one sign, in multiples of ``unit``."""

    counts: Ints  # for each bin
    total: int  # of both signs
    unit: float

    def count_at_least(self, values: Floats) -> Ints:
        """Count the replicates that reach ``values``, including all of each value's own bin."""
        bins = np.searchsorted(BIN_EDGES, values / self.unit, "right") - 1
        return np.asarray(self._cumulative_counts[bins.clip(0)])

    def get_order_statistics(self, ranks: Ints) -> Floats:
        """Return the ``ranks``-th largest magnitudes, or 0 where there are too few."""
        bins = np.searchsorted(-self._cumulative_counts, -ranks, "right") - 1
        return np.asarray(self.unit * BIN_EDGES[bins.clip(0)].astype(float))

    def average_largest(self, counts: Ints) -> Floats:
        """Return the mean logarithm of the largest ``counts`` magnitudes."""
        cumulative_counts = np.r_[0, self._cumulative_counts[::-1]]
        cumulative_logs = np.r_[0, np.cumsum((self.counts * LOG_BIN_EDGES)[::-1])]
        sums = np.interp(counts, cumulative_counts, cumulative_logs)
        return np.asarray(sums / counts + np.log(self.unit))

    @cached_property
    def _cumulative_counts(self) -> Ints:
        return np.cumsum(self.counts[::-1])[::-1]


class PooledTails(NamedTuple):
    upper: Tail
    lower: Tail


def pool_replicates(
    replicates: Replicates, columns: Ints, resampler: Resampler, n_resamples: int, unit: float
) -> PooledTails:
    """Pool the first ``n_resamples`` replicates. ``unit`` is their typical standard deviation."""
    reducer = _HistogramReducer(unit)
    counts = reduce_columns(replicates, reducer, columns, resampler, n_resamples=n_resamples)
    total = len(columns) * n_resamples
    return PooledTails(Tail(counts[0], total, unit), Tail(counts[1], total, unit))


@dataclass(frozen=True)
class _HistogramReducer:
    unit: float

    def reduce_block(self, values: Iterable[Floats], block: Block) -> Ints:
        counts = np.zeros((2, BIN_COUNT), np.int32)
        for array in values:
            scaled = array if self.unit == 1 else array / np.float64(self.unit)
            with np.errstate(over="ignore"):
                bits = np.ascontiguousarray(scaled, np.float32).view(np.int32)
            _accumulate_histogram(bits.ravel(), counts)
        return counts

    def merge_blocks(self, partials: Iterator[tuple[Block, Ints]]) -> Ints:
        counts = np.zeros((2, BIN_COUNT), np.int64)
        for _, block_counts in partials:
            counts += block_counts
        return counts


@compile_kernel
def _accumulate_histogram(bits: Any, counts: Ints) -> None:
    """Count float32 bit patterns by sign and bin. NaN counts in the last bin of both signs."""
    for index in range(len(bits)):
        magnitude = bits[index] & 0x7FFFFFFF
        sign = (bits[index] >> 31) & 1
        counts[sign, min(max((magnitude >> DISCARDED_BITS) - FIRST_BIN, 0), BIN_COUNT - 1)] += 1
        if magnitude > 0x7F800000:
            counts[1 - sign, BIN_COUNT - 1] += 1
