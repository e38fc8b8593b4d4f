"""The Gram matrix of a design, shared by every fit on it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints

MAX_STORED_COLUMNS = 6000  # 288 MB
MAX_CACHED_COLUMNS = 1500
"""A Gram matrix of at most this many columns is assumed to stay in the CPU cache."""
COLLINEAR_VARIANCE = 1e-10
"""A combination of standardized columns with a smaller variance is treated as zero."""


@dataclass(frozen=True)
class Gram:
    """``X'X / n``. If ``matrix`` is empty, entries are computed on demand."""

    columns: Floats  # X transposed, C-contiguous
    matrix: Floats

    @classmethod
    def from_columns(cls, columns: Floats) -> Self:
        """Store the matrix unless it is both large and larger than ``columns``."""
        n_columns, n_rows = columns.shape
        if n_columns > max(MAX_STORED_COLUMNS, n_rows):
            return cls.without_matrix(columns)
        matrix = columns @ columns.T
        matrix /= n_rows
        return cls(columns, matrix)

    @classmethod
    def without_matrix(cls, columns: Floats) -> Self:
        return cls(np.ascontiguousarray(columns), np.empty((0, 0)))

    def __reduce__(self) -> tuple[Any, ...]:
        # A matrix that is larger than the data is faster to recompute than to transfer.
        if self.matrix.size > self.columns.size:
            return Gram.from_columns, (self.columns,)
        return (
            Gram,
            (self.columns, self.matrix),
            {name: value for name, value in vars(self).items() if name == "whitener"},
        )

    @property
    def n_rows(self) -> int:
        return int(self.columns.shape[1])

    @cached_property
    def whitener(self) -> Floats:
        """The matrix W, shape (columns, rank), for which ``X W / sqrt(n)`` is orthonormal."""
        eigenvalues, eigenvectors = np.linalg.eigh(self.get_rows(np.arange(len(self.columns))))
        nonzero = eigenvalues > COLLINEAR_VARIANCE
        return np.asarray(eigenvectors[:, nonzero] / np.sqrt(eigenvalues[nonzero]))

    @cached_property
    def float32_columns(self) -> Floats:
        return self.columns.astype(np.float32)

    def solve(self, correlations: Floats) -> Floats:
        """Return the minimum-norm least-squares coefficients for each row ``X'y / n``."""
        return (correlations @ self.whitener) @ self.whitener.T

    def correlate(self, vectors: Floats) -> Floats:
        """Return ``X'v / n`` for each row v of ``vectors``."""
        return (vectors / self.n_rows) @ self.columns.T

    def get_rows(self, indices: Ints) -> Floats:
        return self.matrix[indices] if self.matrix.size else self.correlate(self.columns[indices])

    def predict(self, coef: Floats) -> Floats:
        """Return ``X b`` for each row b of ``coef``, which is usually sparse."""
        if self.n_rows > 1000 and np.count_nonzero(coef) > coef.size / 50:
            return coef @ self.columns
        return _multiply_sparse_rows(coef, self.columns)

    def multiply(self, coef: Floats) -> Floats:
        """Return ``X'X b / n`` for each sparse row b of ``coef``."""
        # Two products with short columns are faster than reading a large matrix from memory.
        if 0 < len(self.matrix) <= max(MAX_CACHED_COLUMNS, 20 * self.n_rows):
            return _multiply_sparse_rows(coef, self.matrix)
        return self.correlate(self.predict(coef))


@compile_kernel
def fill_gram_row(columns: Floats, matrix: Floats, index: int, others: Ints, out: Floats) -> None:
    """Write the Gram matrix entries ``[index, others]`` to ``out``."""
    if matrix.size:
        stored_row = matrix[index]
        for i in range(len(others)):
            out[i] = stored_row[others[i]]
        return
    column = columns[index]
    for i in range(len(others)):
        other = columns[others[i]]
        total = 0.0
        for row in range(len(column)):
            total += column[row] * other[row]
        out[i] = total / len(column)


@compile_kernel
def _multiply_sparse_rows(coef: Floats, rows: Floats) -> Floats:
    product = np.zeros((len(coef), rows.shape[1]))
    for fit in range(len(coef)):
        total = product[fit]
        for j in range(len(rows)):
            value = coef[fit, j]
            if value != 0:
                row = rows[j]
                for i in range(len(total)):
                    total[i] += value * row[i]
    return product
