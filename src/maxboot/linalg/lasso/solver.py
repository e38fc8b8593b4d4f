"""Many Lasso fits on one Gram matrix.

Each minimizes ``|y - X b|^2 / (2 n) + alpha * sum(weight * |b|)``. An iteration solves every fit
exactly on a working set, and then one matrix product checks the optimality of the other columns.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from maxboot.linalg.lasso.active_set import get_tolerance, solve_working_set
from maxboot.linalg.lasso.gram import Gram
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints, Mask

MIN_CANDIDATES = 48
"""The minimum target for the number of inactive columns in a working set."""
MAX_ITERATIONS = 500


@dataclass(frozen=True)
class Responses:
    """The sufficient statistics of some responses, one row for each."""

    correlation: Floats  # X'y / n
    mean_square: Floats  # y'y / n

    @classmethod
    def from_values(cls, gram: Gram, values: Floats) -> Self:
        return cls(gram.correlate(values), np.einsum("ij,ij->i", values, values) / gram.n_rows)

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(self.correlation[rows], self.mean_square[rows])


@dataclass(frozen=True)
class LassoFits:
    coef: Floats  # one row for each response
    alpha: Floats
    refit_variance: Floats  # the residual variance of least squares on the support


def solve_lasso(
    gram: Gram,
    responses: Responses,
    alpha: Floats | float,
    penalty_weights: Floats,
    *,
    start: Floats | None = None,
    ratio: Floats | float = 0.0,
) -> LassoFits:
    """Solve the Lasso of each response.

    ``penalty_weights`` and ``start`` have one row, or one for each response. A weight of 0 leaves
    a column unpenalized, and infinity excludes it. A positive ``ratio`` gives the scaled Lasso,
    whose penalty is ``ratio`` times its own residual sd, and at least ``alpha``.
    """
    correlation, mean_square = responses.correlation, responses.mean_square
    fit_count = len(mean_square)
    min_alpha, ratio = (np.full(fit_count, value, dtype=float) for value in (alpha, ratio))
    penalty = np.maximum(min_alpha, ratio * np.sqrt(mean_square))
    refit_variance = np.empty(fit_count)
    coef, gradient = np.zeros(correlation.shape), correlation
    if start is not None:
        coef[:], gradient = start, correlation - gram.multiply(np.atleast_2d(start))
    penalty_weights = np.atleast_2d(penalty_weights)

    unsolved = np.arange(fit_count)
    for iteration in range(MAX_ITERATIONS):
        updated = _update_fits(
            gram.columns, gram.matrix, correlation, mean_square, penalty_weights, min_alpha, ratio,
            coef, penalty, refit_variance, unsolved, gradient, iteration == 0,
        )  # fmt: skip
        unsolved = unsolved[updated]
        if not len(unsolved):
            return LassoFits(coef, penalty, refit_variance)
        rows = slice(None) if len(unsolved) == fit_count else unsolved
        gradient = gram.multiply(coef[rows])
        np.subtract(correlation[rows], gradient, out=gradient)
    raise ArithmeticError(f"The Lasso did not converge in {MAX_ITERATIONS} iterations.")


@compile_kernel
def _update_fits(
    columns: Floats,
    matrix: Floats,
    correlation: Floats,
    mean_square: Floats,
    weights: Floats,
    min_alpha: Floats,
    ratio: Floats,
    coef: Floats,
    alpha: Floats,
    refit_variance: Floats,
    unsolved: Ints,
    gradient: Floats,
    is_first: bool,
) -> Mask:
    """Run one iteration, and return which fits changed. ``gradient`` follows ``unsolved``."""
    updated = np.zeros(len(unsolved), np.bool_)
    violation, working = np.empty(len(columns)), np.empty(len(columns), np.int64)
    for index in range(len(unsolved)):
        fit = unsolved[index]
        fit_coef, fit_gradient, weight = coef[fit], gradient[index], weights[fit % len(weights)]
        penalty, tolerance = alpha[fit], 2 * get_tolerance(alpha[fit], mean_square[fit])
        support_size, violation_count = 0, 0
        for j in range(len(fit_coef)):
            excess = abs(fit_gradient[j]) - penalty * weight[j]
            violation[j] = excess if fit_coef[j] == 0 else -np.inf
            violation_count += violation[j] > tolerance
            support_size += fit_coef[j] != 0
        if violation_count == 0 and not is_first:
            continue
        updated[index] = True
        threshold = _find_threshold(violation, -0.5 * penalty, max(MIN_CANDIDATES, support_size))
        width = 0
        for j in range(len(fit_coef)):
            if violation[j] >= threshold or fit_coef[j] != 0:
                working[width] = j
                width += 1
        working_coef, working_gradient = np.empty(width), np.empty(width)
        working_correlation, working_weight = np.empty(width), np.empty(width)
        for i in range(width):
            j = working[i]
            working_coef[i], working_gradient[i] = fit_coef[j], fit_gradient[j]
            working_correlation[i], working_weight[i] = correlation[fit, j], weight[j]
        alpha[fit], refit_variance[fit] = solve_working_set(
            columns, matrix, working[:width], working_coef, working_gradient, working_correlation,
            working_weight, penalty, ratio[fit], min_alpha[fit], mean_square[fit],
        )  # fmt: skip
        for i in range(width):
            fit_coef[working[i]] = working_coef[i]
    return updated


@compile_kernel
def _find_threshold(values: Floats, minimum: float, target_count: int) -> float:
    """Bisect for a threshold, at least ``minimum``, that about ``target_count`` values reach."""
    low, high = minimum, minimum
    for j in range(len(values)):
        high = values[j] if values[j] > high else high
    for _ in range(12):
        middle, count = (low + high) / 2, 0
        for j in range(len(values)):
            count += values[j] >= middle
        if count < target_count // 2:
            high = middle
        else:
            low = middle
            if count <= 3 * target_count // 2:
                break
    return low
