"""Validation and decompositions that the family constructors share."""

import numpy as np
lazy import pandas as pd

from maxboot.core.data.frames import get_row_index
from maxboot.core.data.options import make_option_error
from maxboot.core.data.tables import as_vector
from maxboot.selection.family import check_model_count
from maxboot.utils.errors import InputError
from maxboot.utils.types import Data, Floats

RANK_TOLERANCE = 1e-12
GRAM_TOLERANCE = 1e-3
"""Singular values above this fraction of the largest keep ten digits in the Gram matrix."""


def get_row_labels(data: Data) -> pd.DataFrame | None:
    """Return an empty frame with the pandas index of ``data``, to check y against."""
    index = get_row_index(data)
    return None if index is None else pd.DataFrame(index=index)


def as_decreasing_grid(values: Data, parameter: str) -> Floats:
    """Return the distinct positive values in decreasing order, so the simplest model is first."""
    grid = np.unique(as_vector(values, parameter))[::-1]
    if grid[-1] <= 0:
        raise make_option_error(parameter, "positive", float(grid[-1]))
    check_model_count(len(grid), parameter)
    return grid.copy()


def compute_compact_svd(design: Floats) -> tuple[Floats, Floats, Floats]:
    """Return the singular value decomposition, truncated to the numerical rank."""
    if design.shape[0] < design.shape[1]:
        left, values, right = compute_compact_svd(design.T)
        return right.T, values, left.T
    left, values, right = _compute_tall_svd(design)
    rank = np.count_nonzero(values > RANK_TOLERANCE * values[0])
    if rank == 0:
        raise InputError("X must have a nonzero entry.", parameter="X")
    return left[:, :rank], values[:rank], right[:rank]


def _compute_tall_svd(design: Floats) -> tuple[Floats, Floats, Floats]:
    """Use the Gram matrix, which is several times faster, unless it would lose precision."""
    vectors = np.linalg.eigh(design.T @ design).eigenvectors[:, ::-1]
    scaled_left = design @ vectors
    values = np.sqrt(np.einsum("ij,ij->j", scaled_left, scaled_left))
    is_positive = values > RANK_TOLERANCE * values[0]
    if (values[is_positive] < GRAM_TOLERANCE * values[0]).any():
        return np.linalg.svd(design, full_matrices=False)
    scaled_left /= np.where(is_positive, values, 1)
    return scaled_left, values, vectors.T
