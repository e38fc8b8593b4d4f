"""The choice between least squares and the de-biased Lasso.

De-biasing needs sparsity: the bias of an estimate is the inner product of the errors of two Lasso
fits, of the response and of its own column. Where least squares is possible, it tests both.
"""

from enum import StrEnum

import numpy as np
from scipy.special import fdtrc

from maxboot.linalg.lasso import Responses, solve_lasso
from maxboot.regression.design import MIN_RESIDUAL_DOF, Design
from maxboot.regression.initial_fit import MIN_ALPHA, ScaledLassoFit
from maxboot.utils.chunking import get_chunk_size, make_slices
from maxboot.utils.types import Floats, Ints

MAX_SUPPORT_FRACTION = 1 / 3
RESPONSE_TEST_LEVEL = 0.05
COLUMN_TEST_LEVEL = 0.2
"""Shared by the targets. A false rejection only costs power, and the test is conservative."""


class LeastSquaresReason(StrEnum):
    MANY_ROWS = "there are at least four rows for each column"
    FEW_PENALIZED = "most columns are factor levels or controls"
    DENSE_RESPONSE = "the data contradict a sparse model for the response"
    DENSE_TARGET = "the data contradict a sparse model for a tested column"


def find_least_squares_reason(
    design: Design, pilot: ScaledLassoFit, targets: Ints
) -> LeastSquaresReason | None:
    """Return why least squares should replace the Lasso, or None if it can't or needn't.

    ``targets`` are indices of input columns.
    """
    gram, weights = design.gram, design.penalty_weights
    if design.is_least_squares:
        return LeastSquaresReason.MANY_ROWS
    if len(weights) > design.effective_rows or design.alpha != "auto" or design.restricted:
        return None
    rank = gram.whitener.shape[1]
    dof = design.effective_rows - 1 - rank
    if dof < min(MIN_RESIDUAL_DOF, design.effective_rows / 2):
        return None
    if 2 * len(np.unique(np.concatenate([design.controls, *design.factors]))) >= len(weights):
        return LeastSquaresReason.FEW_PENALIZED

    response = pilot.response.values[None]
    full_variance = np.var(response - gram.solve(gram.correlate(response)) @ gram.columns)
    extra_dof = rank - np.count_nonzero(pilot.coef)
    p_value = _test_submodels(pilot.refit_variance, full_variance, extra_dof, dof)
    is_dense = np.count_nonzero(pilot.coef * weights) > MAX_SUPPORT_FRACTION * weights.sum()
    if is_dense or p_value < RESPONSE_TEST_LEVEL:
        return LeastSquaresReason.DENSE_RESPONSE
    targets = design.X.locate(targets)
    for chunk in make_slices(len(targets), get_chunk_size(64 * len(weights))):
        if _test_columns(design, targets[chunk], dof + 1).min() < COLUMN_TEST_LEVEL / len(targets):
            return LeastSquaresReason.DENSE_TARGET
    return None


def _test_columns(design: Design, columns: Ints, dof: int) -> Floats:
    """Return the p-value of each column's Lasso support against all the other columns."""
    gram = design.gram
    weights = np.tile(design.penalty_weights, (len(columns), 1))
    weights[np.arange(len(columns)), columns] = np.inf
    responses = Responses(gram.get_rows(columns), np.ones(len(columns)))
    ratio = np.sqrt(2 * np.log(len(gram.columns)) / design.effective_rows)
    fits = solve_lasso(gram, responses, MIN_ALPHA, weights, ratio=ratio)
    full_variance = 1 / np.square(gram.whitener[columns]).sum(axis=1)
    extra_dof = gram.whitener.shape[1] - 1 - np.count_nonzero(fits.coef, axis=1)
    return _test_submodels(fits.refit_variance, full_variance, extra_dof, dof)


def _test_submodels(
    variance: Floats | float, full_variance: Floats | float, extra_dof: Ints | int, dof: int
) -> Floats:
    """Return the p-values of F tests, from the residual variances of nested models."""
    extra_dof = np.maximum(extra_dof, 1)
    increase = np.maximum(variance / np.maximum(full_variance, 1e-30) - 1, 0)
    return np.asarray(fdtrc(extra_dof, dof, increase * dof / extra_dof))
