"""Families that minimize ``|y - X b|^2 + alpha b' P b``."""

import itertools

import numpy as np
from scipy import linalg

from maxboot.core.data.options import make_option_error
from maxboot.selection.builders.common import (
    as_decreasing_grid,
    compute_compact_svd,
    get_row_labels,
)
from maxboot.selection.family import Family, check_model_count, make_ordered_ranks
from maxboot.selection.magnitude import as_bounded_table
from maxboot.selection.maps import DenseMaps, DiagonalMaps, Maps
from maxboot.selection.spectrum import Spectrum, make_geometric_grid
from maxboot.utils.errors import InputError
from maxboot.utils.types import Data, Floats

GRID_MODELS = 81
"""The approximate number of models in a default grid over several penalties."""


def ridge(X: Data, alphas: Data = None) -> Family:
    """Ridge regression: minimize ``|y - X b|^2 + alpha |b|^2``.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_columns)
        The design, which may have more columns than rows.
    alphas : array_like, optional
        Penalty weights. By default the degrees of freedom grow by 15% up to least squares.

    Returns
    -------
    Family

    Raises
    ------
    InputError
        If X is zero or not finite, or ``alphas`` are not 2 to 200 positive values.

    Examples
    --------
    >>> import numpy as np, maxboot as mb
    >>> mb.families.ridge(np.tri(30), alphas=[0.1, 1, 10])
    3 ridge fits, from alpha 10 to alpha 0.1
    """
    table = as_bounded_table(X, "X")
    features, values, right = compute_compact_svd(table.values)
    spectrum = Spectrum(right.T, values**2, np.ones(len(values)))
    weights = _as_alphas(alphas, spectrum)
    return Family(
        kind="ridge fit",
        parameter="alpha",
        values=weights,
        ranks=make_ordered_ranks(len(weights)),
        features=np.ascontiguousarray(features),
        gram=np.eye(len(values)),
        maps=DiagonalMaps(right.T, spectrum.compute_factors(weights), np.diag(values)),
        lift=values[:, None] * right,
        names=table.names,
        row_labels=get_row_labels(X),
    )


def penalized(X: Data, penalty: Data, alphas: Data = None) -> Family:
    """Any quadratic penalty: minimize ``|y - X b|^2 + alpha b' penalty b``.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_columns)
        The design.
    penalty : array_like of shape (n_columns, n_columns), or a list of two to four
        Positive semi-definite. Each matrix of a list has its own alpha, and the family is the
        partially ordered grid of all combinations.
    alphas : array_like, or a list with one for each penalty, optional
        Penalty weights. By default they span the attainable degrees of freedom.

    Returns
    -------
    Family

    Raises
    ------
    InputError
        If a penalty is not positive semi-definite, or the fit is not unique.

    Examples
    --------
    >>> import numpy as np, maxboot as mb
    >>> steps = np.diff(np.eye(30), axis=0)
    >>> mb.families.penalized(np.tri(30), steps.T @ steps, alphas=[1, 100])
    2 penalized fits, from alpha 100 to alpha 1
    """
    table = as_bounded_table(X, "X")
    is_list = isinstance(penalty, list | tuple | np.ndarray) and np.ndim(penalty[0]) == 2
    matrices = penalty if is_list else [penalty]
    penalties = [_as_penalty(matrix, len(table.names)) for matrix in matrices]
    features, lift = linalg.qr(table.values, mode="economic", check_finite=False)
    gram = lift.T @ lift
    if _compute_rank(_sum_normalized([gram, *penalties])) < len(gram):
        raise InputError(
            "Some combination of X's columns is zero and has no penalty, so the fit is not unique.",
            parameter="X",
            hint="Leave out a redundant column, or penalize it.",
        )

    maps: Maps
    if is_list:
        weights = _make_alpha_grid(gram, penalties, alphas)
        stack = [np.linalg.solve(gram + np.tensordot(row, penalties, 1), lift.T) for row in weights]
        maps, ranks = DenseMaps(np.array(stack)), -np.log(weights)
    else:
        spectrum = _compute_spectrum(gram, penalties[0])
        weights = _as_alphas(alphas, spectrum)
        factors = spectrum.compute_factors(weights)
        maps = DiagonalMaps(spectrum.basis, factors, (lift @ spectrum.basis).T)
        ranks = make_ordered_ranks(len(weights))
    return Family(
        kind="penalized fit",
        parameter="alpha",
        values=weights,
        ranks=ranks,
        features=np.ascontiguousarray(features),
        gram=np.eye(len(lift)),
        maps=maps,
        lift=lift,
        names=table.names,
        row_labels=get_row_labels(X),
    )


def _as_penalty(penalty: Data, size: int) -> Floats:
    matrix = as_bounded_table(penalty, "penalty").values
    if matrix.shape != (size, size):
        raise make_option_error("penalty", f"{size} x {size}, to match X", matrix.shape)
    matrix = (matrix + matrix.T) / 2
    eigenvalues = np.linalg.eigvalsh(matrix)
    if eigenvalues[-1] <= 0 or eigenvalues[0] < -1e-9 * eigenvalues[-1]:
        message = "penalty must be positive semi-definite and not zero, such as D.T @ D."
        raise InputError(message, parameter="penalty")
    return matrix


def _sum_normalized(matrices: list[Floats]) -> Floats:
    return np.asarray(sum(matrix / np.trace(matrix) for matrix in matrices))


def _compute_rank(matrix: Floats) -> int:
    """Return the rank of a positive semi-definite matrix, whatever the units of its rows."""
    scales = np.sqrt(np.where(matrix.diagonal() > 0, matrix.diagonal(), 1.0))
    return int(np.linalg.matrix_rank(matrix / np.outer(scales, scales), hermitian=True, rtol=1e-14))


def _compute_spectrum(gram: Floats, penalty: Floats) -> Spectrum:
    spectrum = Spectrum.from_matrices(gram, penalty, nullity=len(penalty) - _compute_rank(penalty))
    if not (spectrum.information * spectrum.roughness).any():
        message, hint = "penalty changes no fitted value.", "Check it against X's columns."
        raise InputError(message, parameter="penalty", hint=hint)
    return spectrum


def _as_alphas(alphas: Data, spectrum: Spectrum, count: int | None = None) -> Floats:
    if alphas is not None:
        return as_decreasing_grid(alphas, "alphas")
    nullity = np.count_nonzero(spectrum.roughness == 0)
    dof = make_geometric_grid(nullity + 0.5, spectrum.rank)
    if count is not None:
        dof = np.geomspace(dof[0], dof[-1], count)
    # The first model is nearly the unpenalized part alone, and the last is nearly least squares.
    return np.unique(spectrum.find_weights(np.r_[nullity + 0.02, dof]))[::-1].copy()


def _make_alpha_grid(gram: Floats, penalties: list[Floats], alphas: Data) -> Floats:
    if alphas is None:
        # The small term identifies directions that neither the data nor this penalty constrain.
        regularized = gram + 1e-9 * np.trace(gram) * _sum_normalized(penalties)
        count = min(max(2, round(GRID_MODELS ** (1 / len(penalties))) - 1), 30)
        axes = [_as_alphas(None, _compute_spectrum(regularized, each), count) for each in penalties]
    elif len(alphas) == len(penalties):
        axes = [as_decreasing_grid(values, "alphas") for values in alphas]
    else:
        message = f"alphas must hold a list of values for each of {len(penalties)} penalties."
        raise InputError(message, parameter="alphas")
    check_model_count(int(np.prod([len(axis) for axis in axes])), "alphas")
    return np.array(list(itertools.product(*axes)))
