"""The Lasso on very many columns: solved on a subset, and checked on all in float32."""

import numpy as np

from maxboot.linalg.lasso.gram import Gram
from maxboot.linalg.lasso.solver import Responses, solve_lasso
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Mask

CANDIDATE_FRACTION = 0.9
"""A column joins the subset if its gradient reaches this fraction of its penalty."""
VIOLATION_FRACTION = 0.999
"""The solution is final if no other gradient reaches this. It allows for float32 rounding."""


def solve_screened_lasso(
    gram: Gram, values: Floats, alpha: float, penalty_weights: Floats, start: Floats
) -> Floats:
    """Return the coefficients of `solve_lasso` for each row of ``values``, from one ``start``."""
    bounds = (alpha * penalty_weights).astype(np.float32)
    subset = np.union1d(np.flatnonzero(start), np.flatnonzero(penalty_weights == 0))
    subset_coef = np.tile(start[subset], (len(values), 1))
    unsolved = np.arange(len(values))
    while len(unsolved):
        subset_gram = Gram.without_matrix(gram.columns[subset])
        responses = Responses.from_values(subset_gram, values[unsolved])
        subset_coef[unsolved] = solve_lasso(
            subset_gram, responses, alpha, penalty_weights[subset], start=subset_coef[unsolved]
        ).coef
        residuals = values[unsolved] - subset_gram.predict(subset_coef[unsolved])
        gradient = (residuals / gram.n_rows).astype(np.float32) @ gram.float32_columns.T
        gradient[:, subset] = 0
        is_unsolved, is_candidate = _find_violations(gradient, bounds)
        unsolved, subset = unsolved[is_unsolved], np.r_[subset, np.flatnonzero(is_candidate)]
        subset_coef = np.pad(subset_coef, ((0, 0), (0, int(is_candidate.sum()))))
    coef = np.zeros((len(values), len(start)))
    coef[:, subset] = subset_coef
    return coef


@compile_kernel
def _find_violations(gradient: Floats, bounds: Floats) -> tuple[Mask, Mask]:
    """Return the fits that may be unsolved, and the columns that are near entering any of them."""
    is_unsolved, is_candidate = np.zeros(len(gradient), np.bool_), np.zeros(len(bounds), np.bool_)
    violation, candidate = np.float32(VIOLATION_FRACTION), np.float32(CANDIDATE_FRACTION)
    for fit in range(len(gradient)):
        row, count = gradient[fit], 0
        for j in range(len(row)):
            count += abs(row[j]) > violation * bounds[j]
        if count:
            is_unsolved[fit] = True
            for j in range(len(row)):
                is_candidate[j] |= abs(row[j]) > candidate * bounds[j]
    return is_unsolved, is_candidate
