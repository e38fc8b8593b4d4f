"""The coefficients and the noise that the bootstrap simulates from."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from maxboot.linalg.lasso import Gram
from maxboot.linalg.rows import correct_for_leverage
from maxboot.regression.design import Design
from maxboot.utils.types import Floats, Ints

MAX_LEVERAGE = 0.8
"""The residual of a row with leverage near 1 is uninformative, so its inflation is bounded."""


@dataclass(frozen=True)
class BootstrapModel:
    coef: Floats
    noise: Floats

    @classmethod
    def from_debiased(
        cls,
        design: Design,
        coef: Floats,
        residuals: Floats,
        debiased: Floats,
        clusters: Ints | None,
    ) -> Self:
        """Undo the shrinkage of ``coef``, so that the refits are as biased as the initial fit.

        ``debiased`` has an estimate for each column of the support, or NaN where there is none.
        """
        gram, support = design.gram, np.flatnonzero(coef)
        selected = gram if len(support) == len(coef) else Gram.without_matrix(gram.columns[support])
        if np.isnan(debiased).any():
            refitted = coef[support] + selected.solve(selected.correlate(residuals))
            debiased = np.where(np.isnan(debiased), refitted, debiased)
        unshrunk = np.zeros_like(coef)
        unshrunk[support] = debiased
        basis = np.empty((gram.n_rows, 1 + selected.whitener.shape[1]))
        basis[:, 0] = design.nuisance.root_weight  # The intercept.
        np.matmul(selected.columns.T, selected.whitener, out=basis[:, 1:])
        basis /= np.sqrt(gram.n_rows)
        noise = compute_jackknife_residuals(basis, residuals, clusters)
        if clusters is None:  # Each resample loses this much variance to the absorbed effects.
            noise *= np.sqrt(gram.n_rows / design.effective_rows)
        return cls(unshrunk, design.nuisance.residualize(noise[None])[0])


def compute_jackknife_residuals(basis: Floats, residuals: Floats, clusters: Ints | None) -> Floats:
    """Return each row's or cluster's residuals from the fit on ``basis`` that leaves it out."""
    if clusters is None:
        leverage = np.vecdot(basis, basis)
        return correct_for_leverage(residuals, leverage, power=1, min_remainder=1 - MAX_LEVERAGE)
    corrected = residuals.copy()
    order, sizes = np.argsort(clusters, kind="stable"), np.bincount(clusters)
    starts = np.cumsum(sizes) - sizes
    for size in np.unique(sizes):
        rows = order[starts[sizes == size, None] + np.arange(size)]
        vectors, singular_values, _ = np.linalg.svd(basis[rows], full_matrices=False)
        leverage = np.minimum(singular_values**2, MAX_LEVERAGE)
        increments = np.einsum("gik,gi->gk", vectors, residuals[rows]) * leverage / (1 - leverage)
        corrected[rows] += np.einsum("gik,gk->gi", vectors, increments)
    return corrected
