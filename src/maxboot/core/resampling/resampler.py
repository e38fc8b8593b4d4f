"""The replicate loop that every method uses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

from maxboot.core.resampling.executors import Executor
from maxboot.core.resampling.keywords import MIN_CLUSTERS, check_cluster_count, make_weights
from maxboot.core.resampling.reducers import Block, Collect, Reducer
from maxboot.core.resampling.weights import Distribution, Weights
from maxboot.utils.chunking import BLOCK_RESAMPLES, get_chunk_size, make_slices
from maxboot.utils.formatting import format_count
from maxboot.utils.types import Data, Floats, Ints, Seed


@dataclass(frozen=True)
class Resampler:
    """The validated resampling keywords: which weights to draw, and where to run the blocks."""

    weights: Weights
    executor: Executor = field(default_factory=Executor)

    @classmethod
    def from_keywords(
        cls,
        n_rows: int,
        default: Distribution,
        *,
        weights: Data = None,
        clusters: Data = None,
        n_resamples: int | None = None,
        rng: Seed = None,
        workers: int | None = None,
        progress: bool | None = None,
        min_clusters: int = MIN_CLUSTERS,
    ) -> Self:
        """Validate the keywords. ``default`` is the distribution if ``weights`` is None."""
        executor = Executor(workers, progress)
        validated = make_weights(weights, default, n_rows, n_resamples, rng, clusters)
        check_cluster_count(validated, min_clusters)
        return cls(validated, executor)

    @property
    def n_resamples(self) -> int:
        return self.weights.n_resamples

    def spawn(self, key: int) -> Self:
        """Return a resampler with independent weights, different for each positive ``key``."""
        return replace(self, weights=self.weights.spawn(key))

    def with_distribution(self, distribution: Distribution, n_rows: int) -> Self:
        """Return a resampler on the same stream, for ``n_rows`` unclustered rows."""
        return replace(self, weights=self.weights.with_distribution(distribution, n_rows))

    def with_resample_count(self, n_resamples: int) -> Self:
        """Return a resampler for the first ``n_resamples`` resamples of the same stream."""
        return replace(self, weights=replace(self.weights, n_resamples=n_resamples))

    def describe_weights(self, unit_noun: str = "cluster") -> str:
        """Return a phrase for the methods paragraph, such as "1,999 resamples of the rows"."""
        weights, count = self.weights, format_count(self.n_resamples, "resample")
        units = "the rows" if weights.clusters is None else format_count(weights.n_units, unit_noun)
        if weights.supplied is not None:
            return f"{count} of {units} with supplied weights"
        if weights.distribution == "empirical":
            return f"{count} of {units}"
        if weights.distribution == "permutation":
            return f"{format_count(self.n_resamples, 'permutation')} of {units}"
        return f"{count} of {units} with {weights.distribution.capitalize()} multipliers"

    def make_blocks(
        self,
        bytes_per_resample: int,
        column_chunks: Sequence[Ints] | None = None,
        *,
        max_resamples: int = BLOCK_RESAMPLES,
    ) -> list[Block]:
        """Partition the resamples, for each column chunk, into blocks within the memory budget.

        Raise ``max_resamples`` where a block of the default size is too little work for a task.
        """
        size = min(max_resamples, get_chunk_size(bytes_per_resample))
        if size > BLOCK_RESAMPLES:  # Then no block of weights is generated twice.
            size -= size % BLOCK_RESAMPLES
        slices = make_slices(self.n_resamples, size)
        if column_chunks is None:
            return [Block(resamples) for resamples in slices]
        return [Block(resamples, columns) for columns in column_chunks for resamples in slices]

    def reduce_replicates[Values, Partial, Outcome](
        self,
        compute_block: Callable[[Block], Values],
        reducer: Reducer[Values, Partial, Outcome],
        blocks: Sequence[Block],
        *,
        portable: bool = True,
    ) -> Outcome:
        """Compute and reduce the replicates of every block, on threads or on a Dask cluster.

        ``compute_block`` must pickle and have no side effects, unless ``portable`` is false.
        """
        task = partial(_compute_and_reduce, compute_block, reducer)
        partials = self.executor.map_tasks(task, blocks, portable=portable)
        return reducer.merge_blocks(zip(blocks, partials, strict=True))

    def collect_replicates(
        self,
        compute_block: Callable[[Block], Floats],
        bytes_per_resample: int,
        *,
        max_resamples: int = BLOCK_RESAMPLES,
    ) -> Floats:
        """Return the outputs of ``compute_block``, concatenated along the last axis."""
        blocks = self.make_blocks(bytes_per_resample, max_resamples=max_resamples)
        return self.reduce_replicates(compute_block, Collect(self.n_resamples), blocks)


def _compute_and_reduce[Values, Partial, Outcome](
    compute_block: Callable[[Block], Values],
    reducer: Reducer[Values, Partial, Outcome],
    block: Block,
) -> Partial:
    return reducer.reduce_block(compute_block(block), block)
