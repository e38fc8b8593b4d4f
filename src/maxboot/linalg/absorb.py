"""Projection on the complement of fixed effects, without dense indicator columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse
lazy from scipy.sparse import csgraph
lazy from scipy.sparse import linalg as sparse_linalg

from maxboot.linalg.rows import compute_quadratic_forms
from maxboot.utils.chunking import get_chunk_size, make_slices
from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats, Ints

MAX_DENSE_LEVELS = 1000
"""With more secondary levels, conjugate gradients replace the dense pseudoinverse."""
MAX_LEVERAGE_OPERATIONS = 10**9
"""Beyond this cost, the secondary factors contribute their mean leverage to every row."""
SOLVER_TOLERANCE = 1e-13
EIGENVALUE_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Absorber:
    """The orthogonal projection that removes the indicators of one or more factors.

    The factor with the most levels (primary) is removed by subtracting means. The others
    (secondary) are solved through their Schur complement. Indicator columns have unit norm.
    """

    primary: Any  # sparse, (rows, primary levels)
    secondary: Any  # sparse, (rows, secondary levels)
    overlap: Any  # primary.T @ secondary
    inverse: Floats | None  # the Schur complement's pseudoinverse, if it is small
    rank: int

    @classmethod
    def from_codes(cls, factors: Sequence[Ints], sample_weight: Floats | None = None) -> Self:
        """Prepare to absorb ``factors``, each an integer code for every row.

        With a positive ``sample_weight``, vectors must be multiplied by its square root first.
        """
        weight = np.ones(len(factors[0])) if sample_weight is None else sample_weight
        indicators = [_make_indicators(codes, weight) for codes in factors]
        primary, *others = sorted(indicators, key=lambda matrix: -matrix.shape[1])
        secondary = sparse.hstack([sparse.csr_array((len(weight), 0)), *others], format="csr")
        overlap = (primary.T @ secondary).tocsr()
        if secondary.shape[1] > MAX_DENSE_LEVELS:
            # Exact for two factors, and an upper bound for more.
            rank = sum(other.shape[1] - _count_components(primary, other) for other in others)
            return cls(primary, secondary, overlap, None, primary.shape[1] + rank)
        schur = (secondary.T @ secondary - overlap.T @ overlap).toarray()
        eigenvalues, eigenvectors = np.linalg.eigh(schur)
        is_kept = eigenvalues > EIGENVALUE_TOLERANCE
        root = eigenvectors[:, is_kept] / np.sqrt(eigenvalues[is_kept])
        return cls(primary, secondary, overlap, root @ root.T, primary.shape[1] + root.shape[1])

    def residualize(self, values: Floats) -> Floats:
        """Return the residuals of the columns of ``values``, shape (rows, columns)."""
        residuals = self._subtract_primary(values)
        if self.secondary.shape[1]:
            effects = self._solve_secondary(residuals, values)
            residuals -= self._subtract_primary(self.secondary @ effects)
        return residuals

    def compute_leverage(self, vectors: Any = None) -> Floats:
        """Return the squared norm of the projection on the indicators of each unit vector.

        ``vectors`` is sparse, with shape (vectors, rows). The default, the identity, gives the
        diagonal of the hat matrix.
        """
        n_rows, n_primary = self.primary.shape
        vectors = sparse.eye_array(n_rows, format="csr") if vectors is None else vectors
        on_primary = vectors @ self.primary
        leverage: Floats = on_primary.power(2).sum(axis=1)
        if self.rank == n_primary:
            return leverage
        count = len(leverage)
        width = min(self.secondary.shape[1], on_primary.nnz / count * self.overlap.nnz / n_primary)
        if self.inverse is None or count * width**2 > MAX_LEVERAGE_OPERATIONS:
            remainder = (self.rank - n_primary) / (n_rows - n_primary)
            return np.asarray(leverage + (1 - leverage) * remainder)
        for chunk in make_slices(count, get_chunk_size(64 * int(width + 1))):
            remainder = vectors[chunk] @ self.secondary - on_primary[chunk] @ self.overlap
            leverage[chunk] += compute_quadratic_forms(remainder, self.inverse)
        return leverage

    def _subtract_primary(self, values: Floats) -> Floats:
        fitted = self.primary @ (self.primary.T @ values)
        return np.asarray(np.subtract(values, fitted, out=fitted))

    def _solve_secondary(self, residuals: Floats, values: Floats) -> Floats:
        right_sides = self.secondary.T @ residuals
        if self.inverse is not None:
            return np.asarray(self.inverse @ right_sides)
        overlap = sparse_linalg.aslinearoperator(self.overlap)
        gram = sparse_linalg.aslinearoperator(self.secondary.T @ self.secondary)
        schur = gram - overlap.T @ overlap
        effects = np.empty_like(right_sides)
        # The right sides carry rounding error in proportion to the values, not the residuals.
        for column, norm in enumerate(np.linalg.norm(values, axis=0)):
            effects[:, column], status = sparse_linalg.cg(
                schur, right_sides[:, column], rtol=0, atol=SOLVER_TOLERANCE * norm
            )
            if status:
                raise InputError(
                    f"The fixed effects in absorb did not converge in {status} iterations.",
                    parameter="absorb",
                    hint="Absorb fewer factors, or merge levels that share few rows.",
                )
        return np.asarray(effects)


def _make_indicators(codes: Ints, weight: Floats) -> Any:
    is_used = np.bincount(codes) > 0
    levels = (np.cumsum(is_used) - 1)[codes]
    values = np.sqrt(weight / np.bincount(levels, weight)[levels])
    return sparse.csr_array((values, levels, np.arange(len(levels) + 1)))


def _count_components(first: Any, second: Any) -> int:
    """Count the connected components of the bipartite graph of two factors' levels."""
    edges = first.T @ second
    graph = sparse.block_array([[None, edges], [edges.T, None]])
    return int(csgraph.connected_components(graph, return_labels=False))
