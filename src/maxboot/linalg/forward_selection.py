"""Least squares on a subset of the columns, and forward selection of that subset."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
lazy from scipy.linalg import orth
lazy from scipy.special import stdtrit

from maxboot.linalg.rows import compute_matrix_root
from maxboot.utils.types import Floats, Ints, Mask

MIN_REMAINING_VARIANCE = 1e-10
"""A column with a smaller fraction of its variance outside the fit's span can't enter it."""


@dataclass(frozen=True)
class SubsetFit:
    """Least squares of ``response`` on the ``support`` of ``columns``, without an intercept."""

    columns: Floats  # X transposed, each with unit mean square
    response: Floats
    support: list[int]

    @cached_property
    def basis(self) -> Floats:
        """An orthonormal basis of the support's span, shape (rows, rank)."""
        if not self.support:
            return np.empty((len(self.response), 0))
        return np.asarray(orth(self.columns[self.support].T))

    @cached_property
    def residuals(self) -> Floats:
        return self.response - self.basis @ (self.basis.T @ self.response)

    @cached_property
    def sum_of_squares(self) -> float:
        return float(self.residuals @ self.residuals)

    def compute_gains(self) -> Floats:
        """Return the decrease in ``sum_of_squares`` if each column were added."""
        products = self.columns @ np.column_stack([self.residuals, self.basis])
        remaining = len(self.response) - np.einsum("ij,ij->i", products[:, 1:], products[:, 1:])
        return np.asarray(products[:, 0] ** 2 / self._exclude_spanned(remaining))

    def get_directions(self, indices: slice | Ints) -> Floats:
        """Return these columns' unit-norm residuals from the support; zero for spanned columns."""
        directions = self.columns[indices] - (self.columns[indices] @ self.basis) @ self.basis.T
        remaining = np.einsum("ij,ij->i", directions, directions)
        directions /= np.sqrt(self._exclude_spanned(remaining))[:, None]
        return directions

    def _exclude_spanned(self, remaining: Floats) -> Floats:
        return np.where(remaining > MIN_REMAINING_VARIANCE * len(self.response), remaining, np.inf)


def extend_fit(
    fit: SubsetFit,
    total_dof: int,
    max_size: int,
    get_threshold: Callable[[int], float],
    is_candidate: Mask | bool = True,
) -> SubsetFit:
    """Add the best column while its F statistic exceeds ``get_threshold(residual dof)``.

    ``total_dof`` is the residual degrees of freedom of an empty support.
    """
    min_remaining = 1e-14 * len(fit.response)  # rounding error
    while len(fit.support) < max_size:
        gains, dof = fit.compute_gains() * is_candidate, total_dof - len(fit.support) - 1
        best = int(np.argmax(gains))
        if gains[best] * dof <= get_threshold(dof) * max(
            fit.sum_of_squares - gains[best], min_remaining
        ):
            break
        fit = SubsetFit(fit.columns, fit.response, [*fit.support, best])
    return fit


def select_forward(gram: Floats, n_rows: int, entry_p_value: float) -> Ints:
    """Return the sorted indices of the columns of X that forward selection adds.

    ``gram`` holds the cross products of ``(1, X, y)`` over ``n_rows`` rows. The best column is
    added while its two-sided t test is significant at ``entry_p_value``, up to ``n_rows / 4``.
    """
    # The rows of a square root have the same cross products as the columns of the data.
    norms = np.sqrt(np.maximum(np.diag(gram), np.finfo(float).tiny))
    root = compute_matrix_root(gram / norms / norms[:, None]) * np.sqrt(len(gram))
    fit = extend_fit(
        SubsetFit(root[:-1], root[-1], [0]),
        n_rows,
        n_rows // 4 + 1,
        lambda dof: stdtrit(dof, entry_p_value / 2) ** 2,
    )
    return np.sort(np.array(fit.support[1:], np.intp)) - 1
