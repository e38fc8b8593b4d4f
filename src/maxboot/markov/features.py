"""Bounded functions of the past and of the present row, for the rank test."""

from typing import NamedTuple

import numpy as np

from maxboot.markov.series import Series
from maxboot.markov.starts import MAX_PAIRED_COLUMNS
from maxboot.utils.chunking import get_chunk_size, make_slices
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints, Mask

MIN_DEGREE = 8
DECAY = 0.85
"""Of the past's exponential average: locally optimal where the chain has this eigenvalue."""
MAX_DIRECT_COLUMNS = 3
"""With more columns, a training subset selects the features."""
TRAINING_BLOCK_ROWS, TRAINING_STRIDE, MAX_TRAINING_ROWS = 20, 4, 10_000
TRAINING_DEGREE = 4


class Features(NamedTuple):
    """``values`` has shape (rows, features); each of ``sizes`` leading features is one model.

    Only ``is_tested`` rows serve as the present. They are complete: a combination of columns that
    is unpredictable in complete rows is predictable where one of the columns is missing.
    """

    values: Floats
    sizes: list[int]
    is_tested: Mask


def make_features(series: Series, max_states: int) -> Features:
    """Return cosines of the ranks, from the lowest frequency to the highest."""
    degree = max(MIN_DEGREE, max_states)
    is_tested = series.is_observed.all(axis=0) & ~series.is_start
    projection, sizes = None, list(range(1, degree + 1))
    if series.n_columns > MAX_DIRECT_COLUMNS:
        stride = max(TRAINING_STRIDE, series.n_rows // MAX_TRAINING_ROWS)
        is_training = np.arange(series.n_rows) // TRAINING_BLOCK_ROWS % stride == 0
        projection = _find_predictable_directions(series, np.flatnonzero(is_training))[:, :degree]
        degree, is_tested = TRAINING_DEGREE, is_tested & ~is_training
    elif series.n_columns > 1:
        groups = _compute_cosines(series, np.arange(1), degree)
        sizes = np.cumsum([len(group) for group in groups]).tolist()

    values = np.empty((series.n_rows, sizes[-1]), np.float32)
    for rows in make_slices(series.n_rows, get_chunk_size(32 * degree * series.n_columns**2)):
        cosines = np.concatenate(_compute_cosines(series, rows, degree)).T
        values[rows] = cosines if projection is None else cosines @ projection
    if is_tested.any():
        values -= values.mean(axis=0, dtype=float, where=is_tested[:, None])
    return Features(values, sizes, is_tested)


@compile_kernel
def summarize_past(values: Floats, is_start: Mask) -> Floats:
    """Return each feature's previous value and exponential sum over earlier rows, interleaved."""
    n_rows, n_features = values.shape
    past = np.zeros((n_rows, 2 * n_features), values.dtype)
    for row in range(1, n_rows):
        if not is_start[row]:
            for feature in range(n_features):
                previous = values[row - 1, feature]
                past[row, 2 * feature] = previous
                past[row, 2 * feature + 1] = previous + DECAY * past[row - 1, 2 * feature + 1]
    return past


def _compute_cosines(series: Series, rows: slice | Ints, degree: int) -> list[Floats]:
    """Return groups of features, shape (features, rows), that are 0 where a cell is missing."""
    angles, is_observed = np.pi * series.ranks[:, rows], series.is_observed[:, rows]
    # The division favors low frequencies when features are selected.
    groups = [np.cos(k * angles) * is_observed / np.sqrt(k) for k in range(1, degree + 1)]
    if 1 < series.n_columns <= MAX_PAIRED_COLUMNS:
        first, second = np.triu_indices(series.n_columns, 1)
        groups.insert(2, groups[0][first] * groups[0][second])
    return groups


def _find_predictable_directions(series: Series, rows: Ints) -> Floats:
    """Return combinations of the cosines, ordered by their covariance with the past in ``rows``."""
    values = np.concatenate(_compute_cosines(series, rows, TRAINING_DEGREE)).T
    values = np.ascontiguousarray(values - values.mean(axis=0), np.float32)
    past = summarize_past(values, series.is_start[rows] | (rows % TRAINING_BLOCK_ROWS == 0))
    past[:, 1::2] *= np.sqrt(1 - DECAY**2)
    return np.asarray(np.linalg.svd(past.T @ values, full_matrices=False).Vh.T)
