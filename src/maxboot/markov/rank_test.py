"""A test of the number of states that assumes no emission distribution.

With ``k`` states, the covariance between functions of the past and functions of the present row
has rank at most ``k - 1``. The other combinations of the present are martingale differences, so
their products with the past are uncorrelated, and a multiplier bootstrap needs no block length.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from maxboot.core.resampling.reducers import Block
from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.weights import Weights
from maxboot.markov.features import make_features, summarize_past
from maxboot.markov.order import OrderTests
from maxboot.markov.series import Series
from maxboot.utils.chunking import make_slices
from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats

MIN_TESTED_ROWS = 15
ROWS_PER_FEATURE = 12
MAX_UNITS = 512
"""Consecutive rows share a multiplier in at most this many groups, which bounds the cost."""
RANK_TOLERANCE = 1e-5
"""Relative eigenvalues below this are float32 rounding error, or linear dependence from ties."""


class CanonicalBasis(NamedTuple):
    """The canonical directions of one set of features, as columns, by decreasing correlation."""

    past: Floats
    present: Floats


def run_rank_tests(
    series: Series, max_states: int, resampler: Resampler, level: float
) -> OrderTests:
    """Test each order up to ``max_states`` against all larger sets of features, jointly."""
    values, sizes, is_tested = make_features(series, max_states)
    row_count = int(is_tested.sum())
    if row_count < MIN_TESTED_ROWS:
        raise InputError(
            f"y has {row_count} complete rows that can test the number of states; at least "
            f"{MIN_TESTED_ROWS} are needed. The first row of a sequence does not count.",
            parameter="y",
            hint="Leave out the columns with most missing cells, or pass n_states.",
        )
    sizes = [size for size in sizes if size <= max(row_count / ROWS_PER_FEATURE, sizes[0], 2)]
    past = summarize_past(values, series.is_start)
    past[~is_tested], values[~is_tested] = 0, 0
    units = make_slices(series.n_rows, -(-series.n_rows // MAX_UNITS))
    products = _multiply_by_unit(past, values, units)
    covariance = products.sum(axis=0, dtype=float)
    past_gram, present_gram = (
        _multiply_by_unit(matrix, matrix, units).sum(axis=0, dtype=float)
        for matrix in (past, values)
    )
    bases = [_find_canonical_basis(past_gram, present_gram, covariance, size) for size in sizes]

    resampler = resampler.with_distribution("rademacher", len(units))
    compute_block = partial(_compute_block, resampler.weights, products, bases, max_states)
    replicates = resampler.collect_replicates(compute_block, 4 * covariance.nbytes)
    # Centering and the estimated directions use degrees of freedom, as in Bartlett's correction.
    dof = np.maximum(row_count - 3 * np.array(sizes), 1)
    replicates *= np.sqrt(row_count / dof)[:, None]
    observed = _compute_norms(covariance[None], bases, max_states)

    # Standardizing the statistic together with its replicates keeps them exchangeable.
    norms = np.concatenate([observed, replicates], axis=-1)
    centers, spreads = norms.mean(axis=-1, keepdims=True), norms.std(axis=-1, keepdims=True)
    scores = np.where(spreads > 0, (norms - centers) / np.where(spreads > 0, spreads, 1), -np.inf)
    maxima = np.nan_to_num(scores.max(axis=1), neginf=0)
    return OrderTests.from_replicates(maxima[:, 0], maxima[:, 1:], level)


def _multiply_by_unit(left: Floats, right: Floats, units: list[slice]) -> Floats:
    return np.array([left[rows].T @ right[rows] for rows in units])


def _find_canonical_basis(
    past_gram: Floats, present_gram: Floats, covariance: Floats, size: int
) -> CanonicalBasis:
    past = _compute_whitening(past_gram[: 2 * size, : 2 * size])
    present = _compute_whitening(present_gram[:size, :size])
    left, _, right = np.linalg.svd(past.T @ covariance[: 2 * size, :size] @ present)
    return CanonicalBasis(past @ left, present @ right.T)


def _compute_whitening(gram: Floats) -> Floats:
    eigenvalues, vectors = np.linalg.eigh(gram)
    is_kept = eigenvalues > RANK_TOLERANCE * eigenvalues[-1]
    return np.asarray(vectors[:, is_kept] / np.sqrt(eigenvalues[is_kept]))


def _compute_block(
    weights: Weights, products: Floats, bases: list[CanonicalBasis], max_states: int, block: Block
) -> Floats:
    multipliers = weights.get_block(block.resamples, dtype=np.float32)
    return _compute_norms(np.tensordot(multipliers, products, 1), bases, max_states)


def _compute_norms(covariances: Floats, bases: list[CanonicalBasis], max_states: int) -> Floats:
    """Return the norm outside the first ``k - 1`` directions, shape (orders, bases, resamples).

    It is 0 where a basis has too few directions to test order ``k``.
    """
    norms = np.zeros((max_states, len(bases), len(covariances)))
    for index, (past, present) in enumerate(bases):
        squares = (past.T @ covariances[:, : len(past), : len(present)] @ present) ** 2
        depths = np.minimum.outer(*map(np.arange, squares.shape[1:]))
        is_outside = depths >= np.arange(max_states)[:, None, None]
        norms[:, index] = np.tensordot(is_outside, squares, ([1, 2], [1, 2]))
    return np.sqrt(norms)
