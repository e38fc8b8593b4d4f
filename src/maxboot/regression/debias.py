"""The de-biasing step, for the observed response and for every resample.

With a score ``z`` scaled so that ``z'x = 1``, residuals ``e`` and ``s`` nonzero coefficients::

    correction = z'e
    classic se = |z| |e| / sqrt(n)
    robust se  = |z * e - mean(z * e)|,  after summing within any clusters

``dof="scale"`` multiplies the standard error by ``sqrt(n / (n - 1 - s))``; ``"adjust"`` multiplies
both it and the correction by ``n / (n - 1 - s)``. Absorbed effects count in ``s``. The scores are
already orthogonal to those and to unpenalized columns, ``k`` in all, so the adjustment is then
``(n - k) / (n - 1 - s)``, and for independent rows the standard error has the further factor
``sqrt(n / (n - k))``.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from maxboot.regression.options import Dof, StdError
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints

INFLATION_QUANTILE = 0.99
"""The quantile at which `Debiaser.compute_inflation` compares Student's t with the normal."""


@dataclass(frozen=True)
class Debiaser:
    scores: Floats  # one row for each tested column
    std_error: StdError
    dof: Dof
    clusters: Ints | None
    absorbed_count: int = 0
    control_count: int = 0

    def to_float32(self) -> Self:
        return replace(self, scores=self.scores.astype(np.float32))

    def compute_corrections(self, residuals: Floats, support_sizes: Ints) -> tuple[Floats, Floats]:
        """Return corrections and standard errors, shape (scores, fits).

        ``residuals`` are centered, with shape (fits, rows).
        """
        n_rows = residuals.shape[1]
        residuals = residuals.astype(self.scores.dtype, copy=False).T
        correction = self.scores @ residuals
        variance = self._compute_variance(residuals, correction)
        std_error = np.sqrt(np.maximum(variance, 0, out=variance), out=variance)
        factor = n_rows / np.maximum(n_rows - 1 - self.absorbed_count - support_sizes, 1)
        if self.dof == "adjust":
            free_fraction = 1 - (self.absorbed_count + self.control_count) / n_rows
            correction *= (factor * free_fraction).astype(correction.dtype)
            error_fraction = np.sqrt(free_fraction) if self.clusters is None else free_fraction
            std_error *= (factor * error_fraction).astype(std_error.dtype)
        elif self.dof == "scale":
            std_error *= np.sqrt(factor).astype(std_error.dtype)
        return correction, std_error

    def count_effective_rows(self) -> Floats:
        """Return the number of equally weighted rows that each score amounts to (Kish)."""
        squares = self._squared_scores
        return np.asarray(squares.sum(axis=1) ** 2 / np.vecdot(squares, squares))

    def compute_inflation(self, residuals: Floats) -> Floats:
        """Return the factors that widen robust standard errors that are based on few rows.

        Sign flips keep the magnitude of each residual, so they miss the sampling error of a
        column's own variance. The part of that variance in excess of the classic one has only
        the degrees of freedom of the effective rows, and Satterthwaite's formula gives the total.
        """
        squares = residuals**2
        classic = self._squared_scores.sum(axis=1) * squares.mean()
        excess_fraction = 1 - classic / np.maximum(self._squared_scores @ squares, classic)
        dof = np.maximum(self.count_effective_rows() - 1, 1) / excess_fraction.clip(1e-6) ** 2
        return np.asarray(stdtrit(dof, INFLATION_QUANTILE) / ndtri(INFLATION_QUANTILE))

    def _compute_variance(self, residuals: Floats, correction: Floats) -> Floats:
        if self.std_error == "classic":
            return np.outer(self._squared_scores.sum(axis=1), np.square(residuals).mean(axis=0))
        if self.clusters is None:
            variance, n_units = self._squared_scores @ np.square(residuals), len(residuals)
        else:
            order, sizes = np.argsort(self.clusters, kind="stable"), np.bincount(self.clusters)
            variance = np.zeros_like(correction)
            _add_squared_sums(self.scores, np.ascontiguousarray(residuals), order, sizes, variance)
            n_units = int(np.count_nonzero(sizes))
        variance -= np.square(correction) / n_units
        return variance

    @cached_property
    def _squared_scores(self) -> Floats:
        return np.square(self.scores)


@compile_kernel
def _add_squared_sums(
    scores: Floats, residuals: Floats, order: Ints, sizes: Ints, out: Floats
) -> None:
    """Add each cluster's squared sum of score times residual. ``order`` sorts rows by cluster.

    Unlike `sum_by_group`, this never stores the (scores, fits, clusters) array of sums.
    """
    sums = np.zeros_like(residuals[0])
    for column in range(len(scores)):
        total, start = out[column], 0
        for size in sizes:
            for row in order[start : start + size]:
                score, residual = scores[column, row], residuals[row]
                for fit in range(len(sums)):
                    sums[fit] += score * residual[fit]
            for fit in range(len(sums)):
                total[fit] += sums[fit] * sums[fit]
                sums[fit] = 0
            start += size
