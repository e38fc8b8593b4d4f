"""Distances between pairs of estimates, and their distribution under noise alone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from maxboot.core.inference.quantiles import compute_critical_values
from maxboot.core.inference.smallest_accepted import calibrate_jointly
from maxboot.selection.maps import Maps
from maxboot.selection.noise import Noise, make_variance_ratios
from maxboot.selection.rule import Rule
from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats, Ints

MAX_REPLICATES = 2**27
"""The maximum number of simulated distances, at four bytes each."""


@dataclass(frozen=True, eq=False)
class Comparisons:
    """``maps`` include the loss. Each row of ``pairs`` is (smaller model, larger model).

    The default bias allowance grows with each model's variance divided by its ``baselines``.
    """

    maps: Maps
    pairs: Ints
    noise: Noise
    rule: Rule
    baselines: Floats | float = 1.0

    @property
    def variances(self) -> Floats:
        return self._inner_products.diagonal().copy()

    @cached_property
    def scales(self) -> Floats:
        """The root mean square of each pair's distance."""
        smaller, larger = self.pairs.T
        totals = self.variances[smaller] + self.variances[larger]
        return np.asarray(np.sqrt((totals - 2 * self._inner_products[smaller, larger]).clip(0)))

    @cached_property
    def allowances(self) -> Floats:
        """The bias that each pair may have without counting against the smaller model."""
        relative = self.variances / np.maximum(self.baselines, np.finfo(float).tiny)
        return self.rule.compute_bias(*relative[self.pairs.T]) * self.scales

    def compute_distances(self, scores: Floats) -> Floats:
        compute_squares = self.maps.make_distance_function(self.pairs)
        return np.sqrt(compute_squares(scores[:, None].copy())[:, 0])

    def compute_critical_values(self) -> Floats:
        starts = np.flatnonzero(np.diff(self.pairs[:, 0], prepend=-1))[1:]
        by_model = np.split(self.simulate_distances(), starts)
        squares = np.concatenate([self._calibrate_model(replicates) for replicates in by_model])
        return np.asarray(np.sqrt(squares, dtype=float) * self.scales + self.allowances)

    def simulate_distances(self) -> Floats:
        """Return squared distances divided by their means, shape (n_pairs, n_resamples)."""
        n_pairs, n_resamples = len(self.pairs), self.noise.resampler.n_resamples
        if n_pairs * n_resamples > MAX_REPLICATES:
            raise InputError(
                f"{n_pairs:,} pairs of models times {n_resamples:,} resamples is more than the "
                f"limit of {MAX_REPLICATES:,}.",
                hint="Use fewer models, or a smaller tail or n_resamples.",
            )
        precisions = np.divide(1, self.scales**2, out=np.zeros(n_pairs), where=self.scales > 0)
        statistic = partial(_standardize, self.maps.make_distance_function(self.pairs), precisions)
        n_values = n_pairs + len(self.variances) * self.maps.n_outputs
        replicates = self.noise.collect_replicates(statistic, n_values)
        if self.noise.dof is not None:
            replicates /= make_variance_ratios(self.noise.dof, n_resamples).astype(np.float32)
        return replicates

    @cached_property
    def _inner_products(self) -> Floats:
        return self.maps.compute_inner_products(self.noise.root)

    def _calibrate_model(self, replicates: Floats) -> Floats:
        """Return quantiles for one model's pairs that are jointly exceeded with rate ``alpha``."""
        n_pairs, n_resamples = replicates.shape
        if self.rule.correction == "bonferroni":
            return compute_critical_values(replicates, 1 - self.rule.alpha / n_pairs)
        quantiles, rank = calibrate_jointly(replicates, 1 - self.rule.alpha)
        if rank == n_resamples and (np.sum(replicates == quantiles[:, None], axis=1) == 1).any():
            raise InputError(
                f"{n_resamples} resamples are too few for tail={self.rule.tail:g} with "
                f"{n_pairs + 1} models.",
                parameter="n_resamples",
                value=n_resamples,
                hint=f"Raise n_resamples to {self.rule.count_required_resamples(n_pairs)}.",
            )
        return quantiles


def _standardize(
    compute_squares: Callable[[Floats], Floats], precisions: Floats, scores: Floats
) -> Floats:
    squares = compute_squares(scores)
    standardized = np.empty(squares.shape, np.float32)
    return np.multiply(squares, precisions[:, None], out=standardized, casting="same_kind")
