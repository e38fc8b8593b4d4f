"""From bootstrap weights to replicate statistics, for wide and for tall tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from maxboot.core.data.sources import BLOCK_CELLS, get_block_shape
from maxboot.core.resampling.executors import Executor
from maxboot.core.resampling.reducers import Block
from maxboot.core.resampling.replicates import StoredReplicates
from maxboot.core.resampling.weights import Weights
from maxboot.linalg.studentize import studentize_in_place
from maxboot.moments.strata import Stratum
from maxboot.utils.chunking import BLOCK_RESAMPLES, MEMORY_BUDGET, make_slices
from maxboot.utils.types import Floats, Ints

PRODUCT_CELLS = 2**20
"""The size of one matrix product's output: efficient for BLAS, and small enough for the cache."""
TASK_MULTIPLICATIONS = 2**33
"""The work in one task, a fraction of a second."""
MIN_VARIANCE_RATIO = 1e-5
"""A resample's variance below this fraction of its second moment is rounding error."""


@dataclass(frozen=True)
class WeightedStratum:
    """A stratum and its weights. A permutation assigns ``first_group_size`` units to one group."""

    stratum: Stratum
    weights: Weights
    is_wild: bool = False
    first_group_size: int | None = None

    def __getstate__(self) -> dict[str, Any]:
        """Pickle without cached weights, which are faster to generate than to send."""
        return {item.name: getattr(self, item.name) for item in fields(self)}

    @cached_property
    def unit_chunks(self) -> list[slice]:
        if self.first_group_size:
            return [slice(0, self.stratum.n_units)]
        return self.stratum.make_unit_chunks()

    def compute_totals(self, features: Floats, resamples: slice, units: slice) -> Floats:
        """Return shape (groups, features, columns, resamples); a permutation has two groups."""
        add_up = self.stratum.sum_wild_features if self.is_wild else self.stratum.sum_features
        parts = [add_up(features, weights) for weights in self._iterate_weights(resamples, units)]
        totals = (parts[0] if len(parts) == 1 else np.concatenate(parts, axis=-1))[None]
        if self.first_group_size:
            grand_totals = features.sum(axis=0, dtype=np.float64).astype(totals.dtype)
            return np.concatenate([totals, grand_totals[..., None] - totals])
        return totals

    def compute_moments(self, totals: Floats, columns: Ints) -> tuple[Floats, Floats]:
        """Return each resample's shift and its variance. ``totals`` may be overwritten."""
        n_units, first_size = self.stratum.n_units, self.first_group_size
        shift, variance = self.stratum.compute_moments(totals[0], columns, first_size or n_units)
        if first_size:
            second = self.stratum.compute_moments(totals[1], columns, n_units - first_size)
            return shift - second.shift, variance + second.variance
        return shift, variance

    def _iterate_weights(self, resamples: slice, units: slice) -> Iterator[Floats]:
        if self._cached_weights is not None:
            yield self._cached_weights[resamples, units]
            return
        for start in range(resamples.start, resamples.stop, BLOCK_RESAMPLES):
            stop = min(start + BLOCK_RESAMPLES, resamples.stop)
            yield self._generate_weights(slice(start, stop), units)

    @cached_property
    def _cached_weights(self) -> Floats | None:
        n_units, n_resamples = self.stratum.n_units, self.weights.n_resamples
        if 4 * n_units * n_resamples > MEMORY_BUDGET // 2:
            return None
        # The products are about 10% faster with each unit's weights contiguous.
        return np.asfortranarray(self._generate_weights(slice(0, n_resamples), slice(0, n_units)))

    def _generate_weights(self, resamples: slice, units: slice) -> Floats:
        if not self.first_group_size:
            return self.weights.get_block(resamples, units, np.float32)
        permutations = self.weights.get_indices(resamples)
        indicators = np.zeros(permutations.shape, np.float32)
        np.put_along_axis(indicators, permutations[:, : self.first_group_size], 1, axis=1)
        return indicators


@dataclass(frozen=True)
class MomentReplicates:
    """The replicates of a sum of independent strata, in units of its standard error."""

    strata: tuple[WeightedStratum, ...]
    studentize: bool
    is_permutation: bool = False

    @property
    def n_resamples(self) -> int:
        return self.strata[0].weights.n_resamples

    @cached_property
    def block_shape(self) -> tuple[int, int]:
        height = max(part.unit_chunks[0].stop for part in self.strata)
        if self._has_row_chunks:
            feature_width = min(1024, 8 * BLOCK_CELLS // height)
        else:
            feature_width = 2 * min(get_block_shape(height, 512)[1], 32 * BLOCK_CELLS // height)
        width = max(1, feature_width // self._n_features)
        multiplications = self._n_units * self._n_features * width * BLOCK_RESAMPLES
        return width, BLOCK_RESAMPLES * min(32, max(1, TASK_MULTIPLICATIONS // multiplications))

    def compute_block(self, block: Block) -> Iterator[Floats]:
        resamples, columns = block
        if self._has_row_chunks:
            totals = [
                sum(self._sum_chunk(block, (index, units)) for units in part.unit_chunks)
                for index, part in enumerate(self.strata)
            ]
            yield self._compute_statistics(totals, columns)
            return
        features = [
            part.stratum.compute_features(part.unit_chunks[0], columns, self._dtype)
            for part in self.strata
        ]
        width = PRODUCT_CELLS // (self._n_features * (resamples.stop - resamples.start))
        for chunk in make_slices(len(columns), width):
            totals = [
                part.compute_totals(values[..., chunk], resamples, part.unit_chunks[0])
                for part, values in zip(self.strata, features, strict=True)
            ]
            yield self._compute_statistics(totals, columns[chunk])

    def copy_inputs(self) -> Self:
        """Return equal replicates that later changes to the caller's arrays can't affect."""
        strata = [replace(part, stratum=part.stratum.copy_inputs()) for part in self.strata]
        return replace(self, strata=tuple(strata))

    def is_tall(self, n_columns: int) -> bool:
        """Return whether the rows are read in chunks, and the totals of all resamples fit."""
        n_totals = self._n_features * n_columns * self.n_resamples
        return self._has_row_chunks and n_columns <= 512 and 8 * n_totals <= MEMORY_BUDGET

    def store_by_rows(self, columns: Ints, executor: Executor) -> StoredReplicates:
        """Compute all replicates in one pass, with a task for each chunk of rows."""
        tasks = [
            (index, units) for index, part in enumerate(self.strata) for units in part.unit_chunks
        ]
        sum_chunk = partial(self._sum_chunk, Block(slice(0, self.n_resamples), columns))
        totals: list[Any] = [0.0] * len(self.strata)
        outcomes = executor.map_tasks(sum_chunk, tasks, portable=True)
        for (index, _), chunk_totals in zip(tasks, outcomes, strict=True):
            totals[index] += chunk_totals
        statistics = self._compute_statistics(totals, columns)
        return StoredReplicates(columns, statistics.astype(np.float32))

    @property
    def _has_row_chunks(self) -> bool:
        return any(len(part.unit_chunks) > 1 for part in self.strata)

    @property
    def _n_features(self) -> int:
        return max(len(part.stratum.degrees) for part in self.strata)

    @property
    def _n_units(self) -> int:
        return sum(part.stratum.n_units for part in self.strata)

    @property
    def _dtype(self) -> type[np.floating[Any]]:
        # With few units a permutation often reproduces the data, and must tie with any statistic.
        return np.float64 if self.is_permutation and self._n_units <= 32 else np.float32

    def _sum_chunk(self, block: Block, task: tuple[int, slice]) -> Floats:
        index, units = task
        features = self.strata[index].stratum.compute_features(units, block.columns, self._dtype)
        totals = self.strata[index].compute_totals(features, block.resamples, units)
        return totals.astype(np.float64)

    def _compute_statistics(self, totals: Sequence[Any], columns: Ints) -> Floats:
        with np.errstate(all="ignore"):  # A resample may contain none of a column's rows.
            shift, variance = self.strata[0].compute_moments(totals[0], columns)
            for part, part_totals in zip(self.strata[1:], totals[1:], strict=True):
                part_shift, part_variance = part.compute_moments(part_totals, columns)
                shift += part_shift
                variance += part_variance
        if not self.studentize:
            return np.nan_to_num(shift, copy=False)
        scalar = shift.dtype.type
        # The bootstrap skips a resample without variance, as it would a constant column.
        fallback = scalar(np.inf if self.is_permutation else 0)
        studentize_in_place(shift, variance, scalar(MIN_VARIANCE_RATIO / self._n_units), fallback)
        return shift
