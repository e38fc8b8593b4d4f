"""Sums over the rows of a tall matrix, dense or sparse, in linear time and memory."""

from typing import Any

import numpy as np
from scipy import sparse

from maxboot.utils.chunking import make_slices
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints

type Rows = Any
"""A NumPy array or a CSR array, with one row for each observation."""

CHUNK_ROWS = 8192


def compute_gram(rows: Rows, weights: Floats | None = None) -> Floats:
    """Return ``rows.T @ diag(weights) @ rows``."""
    weights = np.ones(rows.shape[0]) if weights is None else weights
    gram = np.zeros((rows.shape[1], rows.shape[1]))
    for chunk in make_slices(rows.shape[0], CHUNK_ROWS):
        if sparse.issparse(rows):
            starts = rows.indptr[chunk.start : chunk.stop + 1]
            _add_outer_products(starts, rows.indices, rows.data, weights[chunk], gram)
        else:
            gram += (rows[chunk].T * weights[chunk]) @ rows[chunk]
    return gram


def compute_quadratic_forms(rows: Rows, matrix: Floats) -> Floats:
    """Return the diagonal of ``rows @ matrix @ rows.T``: leverages, for an inverse Gram matrix."""
    matrix = np.ascontiguousarray(matrix).copy()
    forms = np.empty(rows.shape[0])
    for chunk in make_slices(rows.shape[0], CHUNK_ROWS):
        if sparse.issparse(rows):
            starts = rows.indptr[chunk.start : chunk.stop + 1]
            _fill_quadratic_forms(starts, rows.indices, rows.data, matrix, forms[chunk])
        else:
            forms[chunk] = np.einsum("ij,ij->i", rows[chunk] @ matrix, rows[chunk])
    return forms


def correct_for_leverage(
    residuals: Floats, leverage: Floats, *, power: float, min_remainder: float
) -> Floats:
    """Divide by ``max(1 - leverage, min_remainder) ** power``: HC2 for power 0.5, HC3 for 1."""
    return np.asarray(residuals / np.maximum(1 - leverage, min_remainder) ** power)


def sum_by_group(
    rows: Rows, groups: Ints, weights: Floats | None = None, n_groups: int | None = None
) -> Rows:
    """Return the weighted sum of the rows of each group. Dense rows keep their precision."""
    if weights is None:
        weights = np.ones(len(groups), np.result_type(rows.dtype, np.float32))
    shape = int(groups.max()) + 1 if n_groups is None else n_groups, len(groups)
    return sparse.csr_array((weights, (groups, np.arange(len(groups)))), shape=shape) @ rows


def compute_matrix_root(matrix: Floats) -> Floats:
    """Return the symmetric square root, which unlike a Cholesky factor exists when singular."""
    eigenvalues, eigenvectors = np.linalg.eigh(matrix)
    return np.asarray((eigenvectors * np.sqrt(eigenvalues.clip(0))) @ eigenvectors.T)


@compile_kernel
def take_columns(values: Floats, columns: Ints) -> Floats:
    """Return ``values[:, columns]`` in C order, at several times NumPy's speed."""
    selected = np.empty((len(values), len(columns)))
    for row in range(len(values)):
        for index in range(len(columns)):
            selected[row, index] = values[row, columns[index]]
    return selected


@compile_kernel
def _add_outer_products(
    starts: Ints, columns: Ints, values: Floats, weights: Floats, gram: Floats
) -> None:
    for row in range(len(weights)):
        for a in range(starts[row], starts[row + 1]):
            scaled, gram_row = weights[row] * values[a], gram[columns[a]]
            for b in range(starts[row], starts[row + 1]):
                gram_row[columns[b]] += scaled * values[b]


@compile_kernel
def _fill_quadratic_forms(
    starts: Ints, columns: Ints, values: Floats, matrix: Floats, forms: Floats
) -> None:
    for row in range(len(forms)):
        form = 0.0
        for a in range(starts[row], starts[row + 1]):
            for b in range(starts[row], starts[row + 1]):
                form += values[a] * matrix[columns[a], columns[b]] * values[b]
        forms[row] = form
