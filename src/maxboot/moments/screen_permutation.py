"""The permutation test of independence between each column and a response."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from maxboot.core.data.exclusions import Exclusion
from maxboot.core.data.sources import BLOCK_CELLS, get_block_shape
from maxboot.core.inference.build import build_inference
from maxboot.core.inference.estimates import Estimates
from maxboot.core.inference.inference import Inference
from maxboot.core.resampling.keywords import make_weights
from maxboot.core.resampling.reducers import Block
from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.weights import Weights
from maxboot.moments.derived_sources import ResponseProductSource
from maxboot.moments.options import Options
from maxboot.utils.chunking import BLOCK_RESAMPLES, get_chunk_size, make_slices
from maxboot.utils.types import Floats, Ints, Names

NULL_HYPOTHESIS = "the column is independent of the response"


@dataclass(frozen=True)
class PermutationReplicates:
    """``x @ y / sqrt(n)`` with the observed values of y permuted. Missing cells count as 0."""

    products: ResponseProductSource
    weights: Weights

    @property
    def n_resamples(self) -> int:
        return self.weights.n_resamples

    @property
    def block_shape(self) -> tuple[int, int]:
        n_rows, n_columns = self.products.shape
        resample_count = min(4 * BLOCK_RESAMPLES, get_chunk_size(16 * n_rows))
        return min(get_block_shape(n_rows, n_columns)[1], 2048), resample_count

    def compute_block(self, block: Block) -> Iterator[Floats]:
        permutations = self.weights.get_indices(block.resamples)
        yield self.compute_statistics(permutations, block.columns, np.float32)

    def compute_statistics(self, permutations: Ints, columns: Ints, dtype: type) -> Floats:
        response = self.products.response
        is_observed = ~np.isnan(response)
        permuted: Floats = np.zeros((len(response), len(permutations)), dtype)
        permuted[is_observed] = response[is_observed].astype(dtype)[permutations.T]
        permuted /= np.sqrt(len(response))
        statistics: Floats = np.zeros((len(columns), len(permutations)), dtype)
        for rows in make_slices(len(response), BLOCK_CELLS // len(columns)):
            values = np.nan_to_num(self.products.read_factors(rows, columns)[0], copy=False)
            statistics += values.T.astype(dtype) @ permuted[rows]
        return statistics


def run_permutation_test(
    products: ResponseProductSource, names: Names, excluded: dict[int, Exclusion], options: Options
) -> Inference:
    """Test the centered factors of ``products``. The result's estimates are the statistics."""
    n_observed = int(np.count_nonzero(~np.isnan(products.response)))
    weights = make_weights(None, "permutation", n_observed, options.n_resamples, options.rng, None)
    replicates = PermutationReplicates(products, weights)
    identity = np.arange(n_observed)[None]
    chunks = make_slices(len(names), replicates.block_shape[0])
    statistic = np.concatenate(
        [
            replicates.compute_statistics(identity, np.arange(chunk.start, chunk.stop), np.float64)
            for chunk in chunks
        ]
    )[:, 0]
    resampler = Resampler(weights, options.executor)
    return build_inference(
        Estimates(names, statistic, np.ones(len(names)), excluded=excluded),
        replace(replicates, products=products.copy_inputs()),
        resampler,
        alternative=options.alternative,
        noun="association",
        method=f"The p-values test that {NULL_HYPOTHESIS}, by {resampler.describe_weights()} of "
        "the response.",
        notes=(
            f"These p-values test that {NULL_HYPOTHESIS}. A variance that depends on the response "
            "can make them small when the covariance is zero. The intervals are the bootstrap's.",
        ),
    )
