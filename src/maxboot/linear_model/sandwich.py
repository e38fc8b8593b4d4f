"""Sandwich covariances of contrasts, and the statistics that they studentize."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from maxboot.linalg.rows import sum_by_group
from maxboot.linear_model.least_squares import LeastSquares
from maxboot.linear_model.model import LEVERAGE_POWERS, LinearModel, StdError
from maxboot.utils.chunking import get_chunk_size, make_slices
from maxboot.utils.types import Floats, Ints

MIN_REMAINDER = 1e-8
"""Where one minus the leverage is smaller, the residual is rounding error and is ignored."""


class ClusterBatch(NamedTuple):
    """The singular value decompositions of several clusters of equal size."""

    rows: Ints  # (clusters, size)
    left: Floats  # (clusters, size, rank)
    singular: Floats  # (clusters, rank)


@dataclass(frozen=True)
class Sandwich:
    """The variance of contrast c is the sum over clusters of ``(loadings[:, c] @ e) ** 2``."""

    loadings: Floats  # (rows, contrasts), corrected for leverage
    clusters: Ints | None
    entries: Ints

    @classmethod
    def from_design(
        cls, design: LeastSquares, clusters: Ints | None, std_error: StdError | None = None
    ) -> Self:
        """Correct the design's loadings. ``clusters`` has a code for each row of the model."""
        power = LEVERAGE_POWERS[std_error or design.model.std_error]
        codes = None if clusters is None else clusters[design.rows]
        n_rows, dof = len(design.rows), max(design.residual_dof, 1)
        if not power:
            n_units = n_rows if codes is None else np.count_nonzero(np.bincount(codes))
            loadings = design.loadings * np.sqrt(n_units / max(n_units - 1, 1) * (n_rows - 1) / dof)
        elif codes is None:
            loadings = design.loadings * invert_remainder(1 - design.leverage, power)[:, None]
        else:
            loadings = _correct_cluster_loadings(design, codes, power)
        return cls(loadings, codes, design.model.entries)

    def compute_covariance(self, residuals: Floats) -> Floats:
        """Return the model's covariance entries for each column, shape (entries, columns)."""
        if self.clusters is None:
            first, second = self.entries.T
            covariance = np.zeros((len(self.entries), residuals.shape[1]))
            for rows in make_slices(len(residuals), get_chunk_size(64 * len(self.entries))):
                loadings = self.loadings[rows]
                covariance += (loadings[:, first] * loadings[:, second]).T @ residuals[rows] ** 2
            return covariance
        scores = [sum_by_group(residuals, self.clusters, loading) for loading in self.loadings.T]
        return np.array([np.einsum("gp,gp->p", scores[i], scores[j]) for i, j in self.entries])


def compute_covariances(design: LeastSquares, residuals: Floats) -> list[Floats]:
    """Return the covariance entries; for two clusterings, those of each and the two-way ones."""
    clusterings: list[Ints | None] = [*design.model.clusters] or [None]
    if len(design.model.clusters) == 2:
        first, second = design.model.clusters
        clusterings.append(np.unique(first * (second.max() + 1) + second, return_inverse=True)[1])
    covariances = [
        Sandwich.from_design(design, codes).compute_covariance(residuals) for codes in clusterings
    ]
    if len(covariances) == 3:
        covariances[2] = covariances[0] + covariances[1] - covariances[2]
    return covariances


def compute_statistics(model: LinearModel, shift: Floats, covariance: Floats) -> Floats:
    """Return each test's t or F statistic, from contrasts and entries along the first axis.

    A statistic is infinite if its covariance is not positive definite, unless its shift is zero.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        if not model.is_joint:
            return np.where(shift == 0, 0, shift / np.sqrt(np.maximum(covariance, 0)))
        matrices = unpack_covariance(model, covariance)
        tests = zip(model.tests, matrices, strict=True)
        return np.array([_compute_wald(shift[test].copy(), matrix) for test, matrix in tests])


def unpack_covariance(model: LinearModel, covariance: Floats) -> Iterator[Floats]:
    """Yield each test's symmetric matrix, along the first two axes."""
    for test in model.tests:
        size = test.stop - test.start
        is_member = (model.entries[:, 0] >= test.start) & (model.entries[:, 0] < test.stop)
        first, second = (model.entries[is_member] - test.start).T
        positions = np.empty((size, size), np.intp)
        positions[first, second] = positions[second, first] = np.flatnonzero(is_member)
        yield covariance[positions]


def decompose_clusters(matrix: Floats, clusters: Ints) -> Iterator[ClusterBatch]:
    """Yield the decomposition of each cluster's rows of ``matrix``, batched by cluster size."""
    order = np.argsort(clusters, kind="stable")
    sizes = np.bincount(clusters)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes[sizes > 0]).tolist():
        rows = order[starts[sizes == size, None] + np.arange(size)]
        for chunk in make_slices(len(rows), get_chunk_size(32 * size * matrix.shape[1])):
            left, singular, _ = np.linalg.svd(matrix[rows[chunk]], full_matrices=False)
            yield ClusterBatch(rows[chunk], left, singular)


def invert_remainder(remainder: Floats, power: float) -> Floats:
    """Return the pseudoinverse of one minus the leverage, raised to ``power``."""
    return np.asarray((remainder > MIN_REMAINDER) * remainder.clip(MIN_REMAINDER) ** -power)


def _compute_wald(shift: Floats, matrix: Floats) -> Floats:
    """Return ``shift @ inv(matrix) @ shift / len(shift)`` by elimination, overwriting both."""
    total = np.zeros_like(shift[0])
    tolerances = 64 * np.finfo(matrix.dtype).eps * np.einsum("ii...->i...", matrix)
    for index in range(len(shift)):
        pivot, rest = matrix[index, index], slice(index + 1, None)
        is_positive = pivot > np.abs(tolerances[index])
        total += np.where(shift[index] == 0, 0, shift[index] ** 2 / np.where(is_positive, pivot, 0))
        ratios = np.where(is_positive, matrix[index, rest] / pivot, 0)
        shift[rest] -= ratios * shift[index]
        for row, ratio in enumerate(ratios, index + 1):
            matrix[row, row:] -= ratio * matrix[index, row:]
    return np.asarray(total / len(shift))


def _correct_cluster_loadings(design: LeastSquares, clusters: Ints, power: float) -> Floats:
    """Multiply each cluster's loadings by its block of ``(I - H) ** -power``.

    The absorbed effects' part of that block is replaced by its Rayleigh quotient at the loadings.
    That is exact for effects nested in the clusters and for the periods of a balanced panel.
    """
    corrected = np.empty_like(design.loadings)
    absorbed = _compute_absorbed_leverage(design, clusters)
    for rows, left, singular in decompose_clusters(design.basis, clusters):
        unabsorbed = 1 - absorbed[clusters[rows[:, :1]]]
        eigenvalues = singular[:, :, None] ** 2
        # The bound keeps the approximation from discarding a direction that has a residual.
        remainder = np.maximum(unabsorbed - eigenvalues, unabsorbed * (1 - eigenvalues) / 4)
        # The loadings are in the span of the basis, so ``left`` spans each cluster's.
        corrected[rows] = left @ (
            invert_remainder(remainder, power) * (left.mT @ design.loadings[rows])
        )
    return corrected


def _compute_absorbed_leverage(design: LeastSquares, clusters: Ints) -> Floats:
    leverage = np.zeros((clusters.max() + 1, design.loadings.shape[1]))
    if design.absorber is not None:
        for column, loading in enumerate(design.loadings.T):
            norms = np.sqrt(np.bincount(clusters, loading**2)).clip(np.finfo(float).tiny)
            entries = loading / norms[clusters], (clusters, np.arange(len(clusters)))
            leverage[:, column] = design.absorber.compute_leverage(sparse.csr_array(entries))
    return leverage
