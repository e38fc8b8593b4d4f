"""The linear maps from scores to each model's estimate.

Scores are the sufficient statistics ``features.T @ y``, with one column for each resample. Each
row of ``pairs`` is (smaller model, larger model).
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints, Mask

type DistanceFunction = Callable[[Floats], Floats]
"""From scores to each pair's squared distance, shape (n_pairs, n_resamples)."""

ORTHOGONALITY_TOLERANCE = 1e-4


@dataclass(frozen=True, eq=False)
class DenseMaps:
    """Arbitrary maps, as an array of shape (n_models, n_outputs, n_scores)."""

    stack: Floats

    @property
    def n_outputs(self) -> int:
        return int(self.stack.shape[1])

    def get_matrix(self, model: int) -> Floats:
        return np.asarray(self.stack[model])

    def take_models(self, models: slice | Mask) -> DenseMaps:
        return DenseMaps(self.stack[models])

    def premultiply(self, matrix: Floats) -> DenseMaps:
        return DenseMaps(matrix @ self.stack)

    def apply(self, scores: Floats) -> Floats:
        """Return the estimates, shape (n_models, n_outputs, n_resamples)."""
        flat = self.stack.reshape(-1, len(scores)) @ scores
        return flat.reshape(*self.stack.shape[:2], -1)

    def compute_inner_products(self, root: Floats) -> Floats:
        """Return ``E <estimate k, estimate m>`` for scores with covariance ``root @ root.T``."""
        flat = self.apply(root).reshape(len(self.stack), -1)
        return flat @ flat.T

    def make_distance_function(self, pairs: Ints) -> DistanceFunction:
        return partial(_compute_general_distances, self, pairs)


@dataclass(frozen=True, eq=False)
class DiagonalMaps:
    """The maps ``left @ diag(factors[model]) @ right``, with the methods of `DenseMaps`."""

    left: Floats
    factors: Floats
    right: Floats

    @property
    def n_outputs(self) -> int:
        return len(self.left)

    def get_matrix(self, model: int) -> Floats:
        return np.asarray((self.left * self.factors[model]) @ self.right)

    def take_models(self, models: slice | Mask) -> DiagonalMaps:
        return DiagonalMaps(self.left, self.factors[models], self.right)

    def premultiply(self, matrix: Floats) -> DiagonalMaps:
        return DiagonalMaps(matrix @ self.left, self.factors, self.right)

    def apply(self, scores: Floats) -> Floats:
        components = self.right @ scores
        if self.n_outputs < components.shape[1]:
            return DenseMaps(self.left * self.factors[:, None]).apply(components)
        return np.asarray(self.left @ (self.factors[:, :, None] * components))

    def compute_inner_products(self, root: Floats) -> Floats:
        components = self.right @ root
        moments = self._left_gram * (components @ components.T)
        return np.asarray(self.factors @ moments @ self.factors.T)

    def make_distance_function(self, pairs: Ints) -> DistanceFunction:
        if not self._is_orthogonal:
            return partial(_compute_general_distances, self, pairs)
        differences = self.factors[pairs[:, 1]] - self.factors[pairs[:, 0]]
        weights = differences**2 * self._left_gram.diagonal()
        return partial(_compute_orthogonal_distances, weights, self.right)

    @cached_property
    def _left_gram(self) -> Floats:
        return self.left.T @ self.left

    @cached_property
    def _is_orthogonal(self) -> bool:
        """Whether squared distances are weighted sums of squared components."""
        is_used = self.factors.any(axis=0)
        gram = self._left_gram[np.ix_(is_used, is_used)]
        norms = np.sqrt(gram.diagonal())
        tolerances = ORTHOGONALITY_TOLERANCE * np.outer(norms, norms)
        return bool((np.abs(np.triu(gram, 1)) <= tolerances).all())


type Maps = DenseMaps | DiagonalMaps


def _compute_orthogonal_distances(weights: Floats, right: Floats, scores: Floats) -> Floats:
    return weights @ (right @ scores) ** 2


def _compute_general_distances(maps: Maps, pairs: Ints, scores: Floats) -> Floats:
    return _sum_squared_differences(maps.apply(scores), pairs)


@compile_kernel
def _sum_squared_differences(estimates: Floats, pairs: Ints) -> Floats:
    _, n_outputs, n_resamples = estimates.shape
    distances = np.zeros((len(pairs), n_resamples))
    for start in range(0, n_outputs, 8):  # Eight outputs of all models stay in the CPU cache.
        for pair in range(len(pairs)):
            total = distances[pair]
            for output in range(start, min(start + 8, n_outputs)):
                small, large = estimates[pairs[pair, 0], output], estimates[pairs[pair, 1], output]
                for resample in range(n_resamples):
                    total[resample] += (large[resample] - small[resample]) ** 2
    return distances
