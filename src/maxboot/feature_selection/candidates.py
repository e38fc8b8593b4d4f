"""The t statistic of each column on entering a least-squares fit, and its bootstrap maximum.

The statistic uses the larger of the robust and the classic standard error, since the robust one
is unstable for a column that varies in few rows.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from maxboot.core.inference.quantiles import get_critical_rank
from maxboot.core.resampling.reducers import Block, SequentialTest
from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.weights import Weights
from maxboot.linalg.forward_selection import SubsetFit
from maxboot.linalg.rows import sum_by_group
from maxboot.utils.chunking import get_chunk_size, make_slices
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints, Mask

CHUNK_BYTES = 2**23
BATCH_SIZE = 16


@dataclass(frozen=True)
class CandidateFit(SubsetFit):
    """A fit of a centered response on standardized columns, with tests of the other columns."""

    clusters: Ints | None

    @property
    def column_chunks(self) -> list[slice]:
        return make_slices(len(self.columns), get_chunk_size(8 * len(self.response), CHUNK_BYTES))

    def find_best_column(self) -> tuple[int, float]:
        """Return the column with the largest statistic, and that statistic.

        The classic t is cheap and is an upper bound, so few columns need the robust one.
        """
        gains = self.compute_gains()
        order, best, largest = np.argsort(-gains), 0, 0.0
        for batch in make_slices(len(order), BATCH_SIZE):
            if gains[order[batch.start]] < self.get_min_slope(largest) ** 2:
                break
            statistics = self.compute_statistics(order[batch])
            if statistics.max() > largest:
                best, largest = int(order[batch][statistics.argmax()]), float(statistics.max())
        return best, largest

    def compute_statistics(self, indices: slice | Ints) -> Floats:
        directions = self.get_directions(indices)
        products = self.sum_by_unit(directions * self.residuals)
        squares = self.sum_by_unit(np.square(directions))
        slope = products.sum(axis=1)
        robust = np.square(products - slope[:, None] * squares).sum(axis=1)
        n_rows = len(self.response)
        classic = (self.sum_of_squares - slope**2) / n_rows
        # The fit removes noise from the residuals, but not from their resamples.
        dof_fraction = (n_rows - 1 - self.basis.shape[1]) / n_rows
        variance = np.maximum(np.maximum(robust, classic), 1e-30)
        return np.asarray(np.abs(slope) * np.sqrt(dof_fraction / variance))

    def exceeds_critical_value(self, statistic: float, resampler: Resampler, level: float) -> bool:
        """Return whether ``statistic`` exceeds the ``level`` quantile of the maximum statistic.

        It must do so with multipliers, which preserve unequal variances, and for independent rows
        also with permutations, which preserve skewness.
        """
        count = resampler.n_resamples
        test = SequentialTest(count, count - get_critical_rank(level, count))
        resamplers = [resampler]
        if self.clusters is None and resampler.weights.supplied is None:
            resamplers.append(
                resampler.with_distribution("permutation", len(self.response)).spawn(1)
            )
        chunks = [np.arange(chunk.start, chunk.stop) for chunk in self.column_chunks]
        blocks = resampler.make_blocks(4 * max(len(self.response), len(chunks[0])), chunks)
        for scheme in resamplers:
            exceedances = _Exceedances(self, scheme.weights, statistic)
            if not scheme.reduce_replicates(
                exceedances.compute_block, test, blocks, portable=False
            ):
                return False
        return True

    def get_min_slope(self, statistic: float) -> float:
        """Return the slope at which the classic t equals ``statistic``."""
        return float(statistic * np.sqrt(self.sum_of_squares / (len(self.response) + statistic**2)))

    def sum_by_unit(self, values: Floats) -> Floats:
        if self.clusters is None:
            return values
        return np.ascontiguousarray(sum_by_group(values.T, self.clusters).T)


class _Exceedances:
    """Flags the resamples in which any column's statistic reaches ``statistic``."""

    def __init__(self, fit: CandidateFit, weights: Weights, statistic: float) -> None:
        self.fit, self.weights, self.statistic = fit, weights, statistic
        # Consecutive blocks share a column chunk; threads can be in two chunks at once.
        self.get_terms = lru_cache(maxsize=2)(self._compute_terms)

    def compute_block(self, block: Block) -> Mask:
        terms, squares = self.get_terms(block.columns[0], block.columns[-1] + 1)
        if self.weights.distribution == "permutation":
            indices = self.weights.get_indices(block.resamples)
            values: Floats = self.fit.residuals.astype(np.float32)[indices]
        else:
            values = self.weights.get_block(block.resamples, dtype=np.float32)
            if self.fit.clusters is not None:
                values = values.take(self._first_rows, axis=1)
        min_slope = self.fit.get_min_slope(self.statistic)
        return _flag_exceedances(
            values @ terms.T, values, terms, squares, self.statistic, min_slope
        )

    def _compute_terms(self, start: int, stop: int) -> tuple[Floats, Floats]:
        """Return the factors of the resampled values, and the squared directions, by unit."""
        directions = self.fit.get_directions(slice(start, stop))
        is_permutation = self.weights.distribution == "permutation"
        terms = directions if is_permutation else directions * self.fit.residuals
        return (
            self.fit.sum_by_unit(terms).astype(np.float32),
            self.fit.sum_by_unit(np.square(directions)).astype(np.float32),
        )

    @cached_property
    def _first_rows(self) -> Ints:
        assert self.fit.clusters is not None
        return np.unique(self.fit.clusters, return_index=True)[1]


@compile_kernel
def _flag_exceedances(
    slopes: Floats,
    values: Floats,
    terms: Floats,
    squares: Floats,
    statistic: float,
    min_slope: float,
) -> Mask:
    """Compute the robust variance only for the few slopes whose classic t reaches ``statistic``."""
    exceeds = np.zeros(len(slopes), np.bool_)
    for resample in range(len(slopes)):
        for column in range(len(terms)):
            slope = slopes[resample, column]
            if abs(slope) >= min_slope:
                variance = 0.0
                for unit in range(terms.shape[1]):
                    term = values[resample, unit] * terms[column, unit]
                    variance += (term - slope * squares[column, unit]) ** 2
                if slope**2 >= statistic**2 * variance:
                    exceeds[resample] = True
                    break
    return exceeds
