"""The wild bootstrap of a family's scores."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from scipy import special

from maxboot.core.resampling.reducers import Block
from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.weights import Weights
from maxboot.linalg.rows import Rows, compute_gram, compute_matrix_root, sum_by_group
from maxboot.utils.chunking import BLOCK_RESAMPLES, BLOCK_ROWS, get_chunk_size, make_slices
from maxboot.utils.types import Floats

CACHE_BUDGET = 2 * 2**20
"""The size in bytes of a block of replicates that still fits in the CPU cache."""

type Sampler = Callable[[slice], Floats]
"""A function from a slice of resamples to their scores, shape (n_features, n_resamples)."""


@dataclass(frozen=True, eq=False)
class Noise:
    """The distribution of ``features.T @ (multipliers * scales)``.

    ``dof`` is that of the estimated ``scales``, if comparisons are to allow for their error.
    """

    features: Rows
    scales: Floats
    resampler: Resampler
    is_known: bool = False
    dof: float | None = None

    @cached_property
    def covariance(self) -> Floats:
        clusters = self.resampler.weights.clusters
        if clusters is None:
            return compute_gram(self.features, self.scales**2)
        return compute_gram(sum_by_group(self.features, clusters, self.scales))

    @cached_property
    def root(self) -> Floats:
        """The symmetric square root of `covariance`."""
        return compute_matrix_root(self.covariance)

    def collect_replicates(self, statistic: Callable[[Floats], Floats], n_values: int) -> Floats:
        """Apply ``statistic``, which needs ``n_values`` floats a resample, to resampled scores."""
        weights = self.resampler.weights
        block_size = BLOCK_RESAMPLES
        sampler: Sampler
        if weights.distribution == "gaussian" and weights.supplied is None:
            # Sums of Gaussian multipliers are Gaussian, so no pass over the rows is needed.
            standard = weights.with_distribution("gaussian", len(self.root))
            sampler = partial(_draw_gaussian_scores, self.root, standard)
            block_size = max(block_size, get_chunk_size(8 * n_values, CACHE_BUDGET))
        elif weights.clusters is not None and weights.supplied is None:
            units = sum_by_group(self.features, weights.clusters, self.scales)
            unit_scales = np.ones(weights.n_units)
            sampler = partial(_sum_scores, units, unit_scales, weights.get_unit_block)
        else:
            sampler = partial(_sum_scores, self.features, self.scales, weights.get_block)
        return self.resampler.collect_replicates(
            partial(_compute_block, statistic, sampler), 8 * n_values, max_resamples=block_size
        )

    def describe_resampling(self) -> str:
        source = "the known noise" if self.is_known else "a pilot fit's residuals"
        description = f"a wild bootstrap of {source} ({self.resampler.describe_weights()})"
        if self.dof is None:
            return description
        return f"{description}, divided by a variance with {self.dof:.0f} degrees of freedom"


def make_variance_ratios(dof: float, n_resamples: int) -> Floats:
    """Return a ratio of estimated to true variance for each resample: chi-squared quantiles.

    Resamples are exchangeable, so the quantiles need no shuffling.
    """
    # Wilson and Hilferty's approximation, which is much faster than the exact quantile.
    normal, variance = special.ndtri((np.arange(n_resamples) + 0.5) / n_resamples), 2 / (9 * dof)
    return np.asarray((1 - variance + np.sqrt(variance) * normal).clip(0.05) ** 3)


def _compute_block(statistic: Callable[[Floats], Floats], sampler: Sampler, block: Block) -> Floats:
    return statistic(sampler(block.resamples))


def _draw_gaussian_scores(root: Floats, weights: Weights, resamples: slice) -> Floats:
    return root @ weights.get_block(resamples).T


def _sum_scores(
    rows: Rows, scales: Floats, get_multipliers: Callable[[slice, slice], Floats], resamples: slice
) -> Floats:
    terms = (
        rows[chunk].T @ (get_multipliers(resamples, chunk) * scales[chunk]).T
        for chunk in make_slices(len(scales), BLOCK_ROWS)
    )
    return np.asarray(sum(terms))
