"""Unpenalized fits by Newton's method: maximum likelihood, and Firth's bias reduction."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from maxboot.likelihoods.base import Expansion, Likelihood
from maxboot.utils.types import Floats, Mask

MAX_ITERATIONS = 60
UNDAMPED_ITERATIONS = 8
"""Later steps of Firth's fit are halved. They ignore the penalty's curvature, which equals the
likelihood's at leverage 1, so full steps can oscillate."""
MAX_HALVINGS = 30
MAX_STEP = 4.0
RANK_TOLERANCE = 1e-11
MAX_BIAS = 1 / 3
"""A bias of this many standard errors lowers the coverage of a 95% interval to 93.7%."""


@dataclass(frozen=True)
class ModelFit:
    """A point in the model with an intercept and ``columns``, which hold one column to a row."""

    likelihood: Likelihood
    terms: Floats  # a row of ones, then the columns
    coef: Floats
    is_firth: bool = True

    @classmethod
    def from_columns(
        cls, likelihood: Likelihood, columns: Floats, start: Floats | None = None
    ) -> Self:
        """Return the point ``start`` (intercept first), or else the model without columns."""
        terms = np.vstack([np.ones(columns.shape[1]), columns])
        if start is None:
            start = np.r_[likelihood.null_intercept, np.zeros(len(columns))]
        return cls(likelihood, terms, start)

    @cached_property
    def predictor(self) -> Floats:
        return self.coef @ self.terms

    @cached_property
    def expansion(self) -> Expansion:
        return self.likelihood.expand_loss(self.predictor)

    @cached_property
    def whitener(self) -> Floats:
        """``W`` such that ``W.T @ W`` is a generalized inverse of the information matrix."""
        eigenvalues, eigenvectors, scale = self._spectrum
        is_kept = eigenvalues > RANK_TOLERANCE
        return np.asarray((eigenvectors[:, is_kept] / np.sqrt(eigenvalues[is_kept])).T / scale)

    @cached_property
    def basis(self) -> Floats:
        """Rows that span the terms and are orthonormal under the Hessian."""
        return self.whitener @ self.terms

    @cached_property
    def adjustment(self) -> Floats:
        """Firth's addition to the residuals."""
        if not self.is_firth:
            return np.zeros(self.terms.shape[1])
        return np.asarray(self.expansion.compute_adjustments(self.basis).sum(axis=0))

    @cached_property
    def aliasing(self) -> Mask:
        """Whether two terms are in one linear dependency; the diagonal marks unidentified terms."""
        eigenvalues, eigenvectors, _ = self._spectrum
        null_space = eigenvectors[:, eigenvalues <= RANK_TOLERANCE]
        return np.asarray(np.abs(null_space @ null_space.T) > 1e-6)

    @cached_property
    def std_errors(self) -> Floats:
        """The model-based standard errors; infinite for unidentified terms."""
        return np.where(self.aliasing.diagonal(), np.inf, np.linalg.norm(self.whitener, axis=0))

    @cached_property
    def unit_residuals(self) -> Floats:
        """Each term's residual on the others, scaled to unit information."""
        return (self.whitener / self.std_errors).T @ self.basis

    def remove_terms(self, directions: Floats) -> Floats:
        """Return the residuals of ``directions`` on the terms, under the Hessian."""
        loadings = directions @ self.expansion.multiply_hessian(self.basis).T
        return directions - loadings @ self.basis

    def maximize_likelihood(self, tolerance: float = 1e-7) -> Self:
        """Iterate until the Newton step is shorter than ``tolerance`` standard errors."""
        fit = self
        for iteration in range(MAX_ITERATIONS):
            if np.linalg.norm(fit.whitened_score) < tolerance:
                break
            damping = 0.5 if fit.is_firth and iteration >= UNDAMPED_ITERATIONS else 1.0
            fit = fit._take_step(damping * fit.whitened_score @ fit.whitener)
        return fit

    def refit_dispersion(self, tolerance: float = 1e-7) -> Self:
        """Estimate any dispersion around this fit, and solve again with it."""
        likelihood = self.likelihood.fit_dispersion(self.predictor)
        if likelihood is self.likelihood:
            return self
        return replace(self, likelihood=likelihood).maximize_likelihood(tolerance)

    def drop_negligible_adjustment(self) -> Self:
        """Return the maximum likelihood fit if it exists and is near this solved Firth fit."""
        if np.abs(self.unit_residuals[1:] @ self.adjustment).max(initial=0) > 2 * MAX_BIAS:
            return self
        fit = replace(self, is_firth=False).maximize_likelihood()
        bias = np.abs(fit.coef - self.coef) / self.std_errors
        return fit if bias[1:].max(initial=0) <= MAX_BIAS else self

    @cached_property
    def whitened_score(self) -> Floats:
        return self.basis @ (self.expansion.residuals + self.adjustment)

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats, Floats]:
        scale = np.sqrt(np.square(self.terms) @ self.expansion.curvature) + np.finfo(float).tiny
        scaled = self.terms / scale[:, None]
        return *np.linalg.eigh(self.expansion.multiply_hessian(scaled) @ scaled.T), scale

    def _take_step(self, step: Floats) -> Self:
        """Halve ``step`` until the loss, with any Firth penalty, does not increase."""
        step = step * compute_max_length(self.predictor, step @ self.terms).clip(max=1)
        limit = self.expansion.loss + 1e-12 * np.abs(self.expansion.loss)
        for _ in range(MAX_HALVINGS):
            fit = replace(self, coef=self.coef + step)
            # The trapezoid rule for the change in the penalty, whose gradient is the adjustment.
            gain = (self.adjustment + fit.adjustment) @ (fit.predictor - self.predictor) / 2
            if fit.expansion.loss - gain <= limit:
                return fit
            step = step / 2
        return self


def compute_max_length(predictor: Floats, change: Floats) -> Floats:
    """Return the multiple of ``change`` that at most doubles the spread of ``predictor``.

    Where the curvature is near 0 a full Newton step would overflow the exponential.
    """
    radius = MAX_STEP + np.ptp(predictor, axis=-1)
    return np.asarray(radius / np.maximum(np.abs(change).max(axis=-1), 1e-100))
