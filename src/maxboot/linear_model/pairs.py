"""The pairs bootstrap, refitted for all outcomes at once by matrix products.

With counts w, the refitted coefficients are ``inv(Q'WQ) Q'W e``, where the matrix in front of the
residuals e depends on the resample alone. Clusters are first reduced to a few rows each.

A copy of a row may have its residual's sign flipped. With cumulative signs s and coefficients d
at each level, its refitted residual is ``e - Q @ sum(s * d)``, up to a sign.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from maxboot.linear_model.case_weights import SIGNS, CaseWeights
from maxboot.linear_model.least_squares import LeastSquares, OutcomeFit
from maxboot.linear_model.model import LEVERAGE_POWERS
from maxboot.linear_model.pairs_kernels import (
    accumulate_covariance,
    correct_loadings,
)
from maxboot.linear_model.products import (
    CACHE_COLUMNS,
    MAX_PRODUCT_CONTRASTS,
    stack_operators,
    studentize_by_products,
    to_single_precision,
)
from maxboot.linear_model.reduction import choose_refit_basis, compress_units
from maxboot.linear_model.sandwich import compute_statistics
from maxboot.utils.chunking import BLOCK_RESAMPLES, get_chunk_size, make_slices
from maxboot.utils.types import Floats, Ints

RIDGE = 1e-9
"""Added to Q'WQ. A resample that loses a level then estimates the part that is still identified."""
MAX_OUTER_PRODUCT_RANK = 10
CACHE_BYTES, MIN_CHUNK_RESAMPLES = 2**22, 8


@dataclass(frozen=True)
class PairsBootstrap:
    """Replicates of the first level, or of the second, centered at the first."""

    case_weights: CaseWeights
    is_nested: bool = False

    @property
    def max_resamples(self) -> int:
        """The resamples of one task, whose counts are held in memory together."""
        size = get_chunk_size((64 if self.is_nested else 16) * self.case_weights.n_units)
        return BLOCK_RESAMPLES * min(max(size // BLOCK_RESAMPLES, 1), 16)

    def prepare_resamples(self, resamples: slice) -> Callable[[LeastSquares, OutcomeFit], Floats]:
        """Return a function that gives statistics of shape (outcomes, tests, resamples)."""
        levels = [self.case_weights.get_first_level(resamples)]
        if self.is_nested:
            levels.append(self.case_weights.get_second_level(resamples))
        return partial(self._compute_replicates, levels)

    def _compute_replicates(
        self, levels: list[Floats], design: LeastSquares, fit: OutcomeFit
    ) -> Floats:
        refit = _Refit.from_design(design, self.case_weights)
        residuals = to_single_precision(refit.compression @ fit.residuals)
        n_contrasts, rank = refit.contrasts.shape
        # Each resample holds a few matrices with a column for each row, or for each outcome.
        row_bytes = 16 * len(residuals) * (2 * rank + n_contrasts) * len(levels)
        outcome_bytes = 16 * min(residuals.shape[1], CACHE_COLUMNS) * len(design.model.entries)
        size = get_chunk_size(max(row_bytes, outcome_bytes), CACHE_BYTES)
        count = levels[0].shape[1]
        out = np.empty((residuals.shape[1], len(design.model.tests), count), np.float32)
        for chunk in make_slices(count, max(size, MIN_CHUNK_RESAMPLES)):
            counts = [level[:, chunk].take(refit.units, axis=2).astype(float) for level in levels]
            refit.fill_statistics(counts, residuals, out[:, :, chunk])
        return out


@dataclass(frozen=True)
class _Refit:
    """The regression that each resample repeats, on compressed rows sorted by unit."""

    design: LeastSquares
    compression: Any  # sparse, (compressed rows, rows), orthonormal
    basis: Floats  # (compressed rows, rank)
    contrasts: Floats  # (contrasts, rank)
    units: Ints  # for each compressed row
    starts: Ints  # the first compressed row of each unit that has any, and the end

    @classmethod
    def from_design(cls, design: LeastSquares, case_weights: CaseWeights) -> Self:
        units = case_weights.units[design.rows]
        basis = choose_refit_basis(design, case_weights.n_units)
        compression, units = compress_units(basis, units)
        starts = np.flatnonzero(np.diff(units, prepend=-1, append=-1))
        contrasts = design.loadings.T @ basis
        return cls(
            design, compression, np.asfortranarray(compression @ basis), contrasts, units, starts
        )

    def fill_statistics(self, levels: list[Floats], residuals: Floats, out: Floats) -> None:
        """Fill ``out`` for the last of ``levels``, each of shape (classes, resamples, rows)."""
        model, basis = self.design.model, self.basis
        estimators: list[Floats] = []  # (resamples, rank, rows): each level's coefficients
        for counts in levels:
            signs = SIGNS[len(estimators) + 1]
            gram = self._compute_grams(counts.sum(axis=0))
            solved = np.linalg.inv(gram + RIDGE * np.eye(basis.shape[1])) @ basis.T
            estimator = solved * np.tensordot(signs[:, -1], counts, 1)[:, None]
            if estimators:  # The second level resamples the first level's residuals.
                last_signs = np.tensordot(signs.prod(axis=1), counts, 1)
                estimator -= (solved * last_signs[:, None]) @ basis @ estimators[0]
            estimators.append(estimator)

        loadings, power = self.contrasts @ solved, LEVERAGE_POWERS[model.std_error]
        correct_loadings(loadings, solved, basis, counts.sum(axis=0), self.starts, power)
        n_units = len(self.starts) - 1
        if model.std_error == "HC1":
            loadings *= np.sqrt(n_units / max(n_units - basis.shape[1], 1))
        is_small = not model.is_joint and len(self.contrasts) <= MAX_PRODUCT_CONTRASTS
        fill = self._expand_squares if is_small and n_units == len(basis) else self._form_residuals
        fill(np.concatenate(estimators, axis=1), loadings, counts, signs, residuals, out)

    @cached_property
    def _outer_products(self) -> Floats:
        return np.asarray(
            np.einsum("ni,nj->nij", self.basis, self.basis).reshape(len(self.basis), -1)
        )

    def _compute_grams(self, weights: Floats) -> Floats:
        """Return Q'WQ for the weights along the last axis."""
        n_rows, rank = self.basis.shape
        if rank > MAX_OUTER_PRODUCT_RANK:  # The outer products would be too large to keep.
            return np.asarray((self.basis.T * weights[..., None, :]) @ self.basis)
        grams = weights.reshape(-1, n_rows) @ self._outer_products
        return np.asarray(grams.reshape(*weights.shape[:-1], rank, rank))

    def _expand_squares(
        self,
        estimator: Floats,
        loadings: Floats,
        counts: Floats,
        signs: Floats,
        residuals: Floats,
        out: Floats,
    ) -> None:
        squares = loadings**2
        grams = [
            [
                self._compute_grams(squares * np.tensordot(first * second, counts, 1)[:, None])
                for second in signs.T
            ]
            for first in signs.T
        ]
        cross = np.block(grams) @ estimator[:, None]
        for part, level_signs in zip(np.split(cross, signs.shape[1], axis=2), signs.T, strict=True):
            weights = squares * np.tensordot(2 * level_signs, counts, 1)[:, None]
            part -= weights[:, :, None] * self.basis.T
        squares *= counts.sum(axis=0)[:, None]
        studentize_by_products(estimator, cross, squares, self.contrasts, residuals, out)

    def _form_residuals(
        self,
        estimator: Floats,
        loadings: Floats,
        counts: Floats,
        signs: Floats,
        residuals: Floats,
        out: Floats,
    ) -> None:
        model, rank = self.design.model, self.basis.shape[1]
        operators = stack_operators(estimator).T
        basis, contrasts, signs, counts, loadings = (
            np.ascontiguousarray(array, np.float32)
            for array in (self.basis, self.contrasts, signs, counts, loadings.mT)
        )
        for columns in make_slices(residuals.shape[1], CACHE_COLUMNS):
            block = np.ascontiguousarray(residuals[:, columns])
            coefficients = (operators @ block).reshape(-1, rank, len(estimator), block.shape[1])
            by_class = np.tensordot(signs, coefficients, 1)
            covariance = accumulate_covariance(
                block, basis, by_class, loadings, counts, self.starts, model.entries
            )
            shift = np.tensordot(contrasts, coefficients[-1], 1)
            out[columns] = compute_statistics(model, shift, covariance).transpose(2, 0, 1)
