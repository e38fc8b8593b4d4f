"""Cross-validation of a penalty."""

from collections.abc import Callable

import numpy as np

from maxboot.linalg.lasso.gram import Gram
from maxboot.linalg.lasso.solver import Responses
from maxboot.utils.types import Floats, Ints

FOLD_COUNT = 5

type Solver = Callable[[Gram, Responses, float, Floats | None], Floats]
"""A function from the training data, a penalty and a warm start to coefficients."""


def compute_cv_errors(
    gram: Gram, values: Floats, units: Ints, grid: Floats, solver: Solver
) -> Floats:
    """Return the held-out squared error of each row of ``values`` along a decreasing ``grid``.

    Rows with equal ``units``, such as a cluster or the copies of a row, share a fold.
    """
    folds = np.unique(units, return_inverse=True)[1] % FOLD_COUNT
    errors = np.zeros((len(values), len(grid)))
    for fold in np.unique(folds):
        is_test = folds == fold
        columns = gram.columns - gram.columns[:, ~is_test].mean(axis=1, keepdims=True)
        centered = values - values[:, ~is_test].mean(axis=1, keepdims=True)
        training = Gram.without_matrix(columns[:, ~is_test])
        test = Gram.without_matrix(columns[:, is_test])
        responses, coef = Responses.from_values(training, centered[:, ~is_test]), None
        for index, alpha in enumerate(grid):
            coef = solver(training, responses, alpha, coef)
            errors[:, index] += np.square(centered[:, is_test] - test.predict(coef)).sum(axis=1)
    return errors
