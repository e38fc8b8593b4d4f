"""A family of estimators that are given as matrices."""

import numpy as np

from maxboot.core.data.frames import make_default_names
from maxboot.core.data.options import make_option_error
from maxboot.core.data.tables import as_table
from maxboot.selection.builders.common import get_row_labels
from maxboot.selection.family import Family, check_model_count, is_smaller, make_ordered_ranks
from maxboot.selection.magnitude import as_bounded_table
from maxboot.selection.maps import DenseMaps
from maxboot.utils.errors import InputError
from maxboot.utils.types import Data, Floats


def matrices(estimators: Data, design: Data = None, *, complexity: Data = None) -> Family:
    """Arbitrary linear estimators: model m has coefficients ``estimators[m] @ y``.

    Parameters
    ----------
    estimators : sequence of array_like of shape (n_coefficients, n_rows)
        In order of increasing variance.
    design : array_like of shape (n_rows, n_coefficients), optional
        The map from coefficients to fitted values, which the bootstrap and the prediction loss
        need. Without it, square estimators are taken to give fitted values.
    complexity : array_like of shape (n_models, n_orders), optional
        A partial order. A model is compared with those at least as large in every column.

    Returns
    -------
    Family

    Raises
    ------
    InputError
        If the shapes differ, or the variances contradict the order.

    Examples
    --------
    >>> import numpy as np, maxboot as mb
    >>> means = [np.kron(np.eye(24 // run), np.full((run, run), 1 / run)) for run in (24, 12, 4)]
    >>> mb.families.matrices(means)
    3 estimators, from model 0 to model 2
    """
    tables = [
        as_bounded_table(matrix, f"estimators[{index}]") for index, matrix in enumerate(estimators)
    ]
    check_model_count(len(tables), "estimators")
    if len({table.values.shape for table in tables}) > 1:
        raise InputError(
            "estimators must all have one shape.",
            parameter="estimators",
            hint="Pad smaller ones with rows of zeros.",
        )
    stack = np.array([table.values for table in tables])
    _, size, n_rows = stack.shape
    table = None if design is None else as_bounded_table(design, "design")
    if table is not None and table.values.shape != (n_rows, size):
        raise make_option_error("design", f"{n_rows} x {size}", table.values.shape)
    columns = None if table is None else table.values
    ranks = _as_ranks(complexity, len(stack))
    _check_order(stack, ranks, columns)
    if columns is None and size == n_rows:
        columns = np.eye(size)

    spanning = stack.reshape(-1, n_rows).T
    spanning = spanning if columns is None else np.hstack([spanning, columns])
    features = np.linalg.qr(spanning)[0] if spanning.shape[1] < n_rows else np.eye(n_rows)
    return Family(
        kind="estimator",
        parameter="model",
        values=np.arange(len(stack)),
        ranks=ranks,
        features=features,
        gram=np.eye(features.shape[1]),
        maps=DenseMaps(stack @ features),
        lift=None if columns is None else features.T @ columns,
        names=make_default_names(size) if table is None else table.names,
        row_labels=get_row_labels(design),
    )


def _as_ranks(complexity: Data, n_models: int) -> Floats:
    if complexity is None:
        return make_ordered_ranks(n_models)
    ranks = as_table(complexity, "complexity").values.copy()
    if len(ranks) != n_models or len(np.unique(ranks, axis=0)) < n_models:
        message = f"complexity must have a different row for each of {n_models} models."
        raise InputError(message, parameter="complexity")
    return ranks


def _check_order(stack: Floats, ranks: Floats, design: Floats | None) -> None:
    smaller = is_smaller(ranks)
    if smaller.all(axis=0, where=~np.eye(len(ranks), dtype=bool)).sum() != 1:
        message = "complexity must have one model that is the largest in every column."
        raise InputError(message, parameter="complexity")
    fitted = stack if design is None else np.linalg.qr(design, mode="r") @ stack
    variances = (fitted**2).sum(axis=(1, 2))
    violations = np.argwhere(smaller & (variances[:, None] > variances * (1 + 1e-6)))
    if len(violations):
        first, second = violations[0]
        raise InputError(
            f"The family is not ordered: model {first} has variance {variances[first]:.4g}, but "
            f"the larger model {second} has only {variances[second]:.4g}.",
            parameter="estimators",
            hint="Sort the estimators by variance, or describe a partial order with complexity=.",
        )
