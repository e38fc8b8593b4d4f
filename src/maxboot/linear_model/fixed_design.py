"""The wild bootstrap and Freedman-Lane permutation, which keep the design fixed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maxboot.core.resampling.weights import Weights
from maxboot.linear_model.least_squares import LeastSquares, OutcomeFit
from maxboot.linear_model.products import (
    MAX_PRODUCT_CONTRASTS,
    studentize_by_products,
    to_single_precision,
)
from maxboot.linear_model.sandwich import Sandwich, compute_statistics, invert_remainder
from maxboot.utils.chunking import BLOCK_RESAMPLES, get_chunk_size, make_slices
from maxboot.utils.types import Floats

MIN_PRODUCT_ROWS = 30
"""With fewer rows a resample can equal the sample, and float32 could lose that tie."""
CACHE_CELLS = 2**16
"""The size of the block of new outcomes that stays in cache, unless the design is larger."""


@dataclass(frozen=True)
class FixedDesignBootstrap:
    """Replicates from residuals times multipliers, or from permuted residuals."""

    weights: Weights

    @property
    def max_resamples(self) -> int:
        """The resamples of one task. Fitting the outcomes again is cheap beside this many."""
        return 4 * BLOCK_RESAMPLES

    def prepare_resamples(self, resamples: slice) -> Callable[[LeastSquares, OutcomeFit], Floats]:
        """Return a function that gives statistics of shape (outcomes, tests, resamples)."""
        return partial(self._compute_replicates, resamples)

    def _compute_replicates(
        self, resamples: slice, design: LeastSquares, fit: OutcomeFit
    ) -> Floats:
        model, n_rows = design.model, len(design.rows)
        sandwich = Sandwich.from_design(design, model.clusters[0] if model.clusters else None)
        residuals = self._prepare_residuals(design, fit)
        count, rank = resamples.stop - resamples.start, design.basis.shape[1]
        out = np.empty((residuals.shape[1], len(model.tests), count), np.float32)
        fill, size = _form_residuals, min(max(BLOCK_RESAMPLES, rank), get_chunk_size(8 * n_rows))
        if _can_expand_squares(design, residuals.shape[1]):
            fill, size = _expand_squares, min(size, get_chunk_size(64 * n_rows * rank))
            residuals = to_single_precision(residuals)
        for chunk in make_slices(count, size):
            requested = slice(resamples.start + chunk.start, resamples.start + chunk.stop)
            fill(
                design, sandwich, self._draw_weights(design, requested), residuals, out[:, :, chunk]
            )
        return out

    def _prepare_residuals(self, design: LeastSquares, fit: OutcomeFit) -> Floats:
        """Impose the null hypothesis of a single test; several tests share the full residuals."""
        if len(design.model.tests) == 1:
            return fit.residuals + design.basis @ (np.linalg.pinv(design.coordinates.T) @ fit.shift)
        if design.model.clusters or self.weights.distribution == "permutation":
            return fit.residuals
        return fit.residuals * invert_remainder(1 - design.leverage, 0.5)[:, None]

    def _draw_weights(self, design: LeastSquares, resamples: slice) -> NDArray[Any]:
        """Return float multipliers, or integer row indices, of shape (rows, resamples)."""
        if self.weights.distribution != "permutation":
            return np.ascontiguousarray(self.weights.get_block(resamples).T[design.rows])
        indices = self.weights.get_indices(resamples)
        if design.absorber is None and len(design.rows) == indices.shape[1]:
            return np.ascontiguousarray(indices.T)
        # Ranking the indices gives a permutation of the observed rows, within absorbed levels.
        levels = np.zeros(len(design.rows), np.intp)
        if design.absorber is not None:
            levels = design.absorber.primary.indices.astype(np.intp)
        shuffled = np.argsort(levels * indices.shape[1] + indices[:, design.rows], axis=1)
        permutations = np.empty((len(levels), len(indices)), np.intp)
        permutations[np.argsort(levels, kind="stable")] = shuffled.T
        return permutations


def _can_expand_squares(design: LeastSquares, n_outcomes: int) -> bool:
    """Return whether matrix products apply, and have enough outcomes to repay their set-up."""
    model = design.model
    if model.is_joint or model.clusters or model.absorb or len(design.rows) < MIN_PRODUCT_ROWS:
        return False
    return len(model.tests) <= MAX_PRODUCT_CONTRASTS and n_outcomes >= 4 * design.basis.shape[1]


def _expand_squares(
    design: LeastSquares,
    sandwich: Sandwich,
    resampled: NDArray[Any],
    residuals: Floats,
    out: Floats,
) -> None:
    """Apply the multipliers or the inverse permutations to the operators, not the residuals."""
    estimator, squares = design.basis.T, sandwich.loadings.T**2
    weighted = squares[:, None] * estimator
    cross = weighted @ design.basis @ estimator - 2 * weighted
    if resampled.dtype.kind == "i":
        inverse = np.argsort(resampled.T, axis=1)
        operators = [np.moveaxis(part[..., inverse], -2, 0) for part in (estimator, cross, squares)]
    else:
        multipliers = resampled.T[:, None]
        operators = [
            estimator * multipliers,
            cross * multipliers[:, None],
            squares * multipliers**2,
        ]
    estimators, crosses, weights = operators
    studentize_by_products(estimators, crosses, weights, design.coordinates.T, residuals, out)


def _form_residuals(
    design: LeastSquares,
    sandwich: Sandwich,
    resampled: NDArray[Any],
    residuals: Floats,
    out: Floats,
) -> None:
    width = max(CACHE_CELLS // len(resampled), design.basis.shape[1]) // resampled.shape[1]
    for columns in make_slices(residuals.shape[1], width):
        if resampled.dtype.kind == "i":
            values = residuals[:, columns][resampled]
        else:
            values = residuals[:, None, columns] * resampled[:, :, None]
        shift, refitted = design.project_values(values.reshape(len(resampled), -1))
        statistics = compute_statistics(design.model, shift, sandwich.compute_covariance(refitted))
        out[columns] = statistics.reshape(-1, *values.shape[1:]).transpose(2, 0, 1)
