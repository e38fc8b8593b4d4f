"""Weighted least squares with absorbed fixed effects, factorized once for many outcomes."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from maxboot.linalg.absorb import Absorber
from maxboot.linear_model.model import LinearModel
from maxboot.utils.scaling import compute_scales
from maxboot.utils.types import Floats, Ints, Mask

RANK_TOLERANCE = 1e-10
"""Smaller singular values of the unit-norm columns are rounding error."""
IDENTIFICATION_TOLERANCE = 1e-5
"""A unit contrast with a larger component in the null space of the design is not identified."""
EXACT_FIT_TOLERANCE = 1e-11
"""Residuals below this fraction of the centered outcome are rounding error."""


class OutcomeFit(NamedTuple):
    """The fit of several outcomes, each divided by its ``scale``."""

    shift: Floats  # (contrasts, outcomes): the estimates over their contrasts' scales
    residuals: Floats  # (rows, outcomes), multiplied by the root weights
    scale: Floats
    centered_norm: Floats  # of the outcomes before the fit

    @property
    def rounding_norm(self) -> Floats:
        """The largest norm of residuals that are only rounding error."""
        floor = np.finfo(float).eps * len(self.residuals) ** 0.5
        return np.asarray(EXACT_FIT_TOLERANCE * self.centered_norm + floor)


@dataclass(frozen=True)
class LeastSquares:
    """An orthonormal basis of the design, on the rows that have positive weight.

    Vectors are multiplied by ``root_weight``, which makes the fit an orthogonal projection. The
    estimate of contrast c is ``contrast_scale[c] * loadings[:, c] @ y``.
    """

    model: LinearModel
    rows: Ints
    root_weight: Floats
    absorber: Absorber | None
    basis: Floats  # (rows, rank), orthogonal to the absorbed effects
    coordinates: Floats  # (rank, contrasts): the loadings in that basis, of unit norm or zero
    contrast_scale: Floats
    constant_shift: Floats | None  # the shift for an outcome of ones, if the model can fit it

    @classmethod
    def from_model(cls, model: LinearModel, weight: Floats | None = None) -> Self:
        """Factorize the design. ``weight`` replaces the model's and has a positive entry."""
        weight = model.sample_weight if weight is None else weight
        weight = np.ones(len(model.X)) if weight is None else weight / weight.max()
        rows = np.flatnonzero(weight)
        root_weight = np.sqrt(weight[rows])
        absorber = None
        if model.absorb:
            absorber = Absorber.from_codes([codes[rows] for codes in model.absorb], weight[rows])

        X = model.X[rows]
        contrasts, contrast_scale, has_constant = _standardize_columns(X, model, root_weight)
        if absorber is not None:
            X = absorber.residualize(X)
        basis, triangle = linalg.qr(X, mode="economic", overwrite_a=True, check_finite=False)
        left, singular, right = np.linalg.svd(triangle, full_matrices=False)
        rank = int(np.sum(singular > RANK_TOLERANCE))
        projected = right[:rank] @ contrasts.T
        missed = np.linalg.norm(contrasts.T - right[:rank].T @ projected, axis=0)
        coordinates = projected / singular[:rank, None] * (missed < IDENTIFICATION_TOLERANCE)
        contrast_scale *= _normalize_columns(coordinates)
        basis = basis @ left[:, :rank]
        constant_shift = None
        if has_constant:
            constant_shift = root_weight @ basis @ coordinates
            # Rounding error here would be multiplied by the outcome's mean.
            constant_shift *= np.abs(constant_shift) > 1e-7 * np.linalg.norm(root_weight)
        return cls(
            model, rows, root_weight, absorber, basis, coordinates, contrast_scale, constant_shift
        )

    @property
    def is_identified(self) -> Mask:
        return np.asarray(self.coordinates.any(axis=0))

    @property
    def residual_dof(self) -> int:
        absorbed_rank = 0 if self.absorber is None else self.absorber.rank
        return len(self.rows) - int(self.basis.shape[1]) - absorbed_rank

    @cached_property
    def loadings(self) -> Floats:
        return self.basis @ self.coordinates

    @cached_property
    def leverage(self) -> Floats:
        leverage: Floats = np.einsum("ij,ij->i", self.basis, self.basis)
        return leverage if self.absorber is None else leverage + self.absorber.compute_leverage()

    def project_values(self, values: Floats) -> tuple[Floats, Floats]:
        """Return the shifts and the residuals of ``values``, which are already weighted."""
        if self.absorber is not None:
            values = self.absorber.residualize(values)
        coefficients = self.basis.T @ values
        fitted = self.basis @ coefficients
        return self.coordinates.T @ coefficients, np.subtract(values, fitted, out=fitted)

    def fit_outcomes(self, values: Floats) -> OutcomeFit:
        """Fit outcomes in their own units. ``values`` has one row for each of ``rows``."""
        scale = compute_scales(values)
        values = values / scale
        offset: Floats | float = 0.0
        if self.constant_shift is not None:
            weight = self.root_weight**2
            center = weight @ values / weight.sum()
            values -= center
            offset = np.outer(self.constant_shift, center)
        values *= self.root_weight[:, None]
        shift, residuals = self.project_values(values)
        norm = np.sqrt(np.einsum("ij,ij->j", values, values))
        return OutcomeFit(shift + offset, residuals, scale, norm)


def _standardize_columns(
    X: Floats, model: LinearModel, root_weight: Floats
) -> tuple[Floats, Floats, bool]:
    """Center, weight and normalize ``X`` in place.

    Return the equivalent unit contrasts, their norms, and whether a constant is in the model.
    """
    scale = compute_scales(X)
    X /= scale
    contrasts = model.contrasts / scale
    contrast_scale = compute_scales(contrasts.T)
    contrasts /= contrast_scale[:, None]
    constants = np.flatnonzero((X[0] == X).all(axis=0) & (X[0] != 0))[:1]
    has_constant = bool(model.absorb or len(constants))
    if has_constant:
        center = np.where((X[0] == X).all(axis=0), X[0], X.mean(axis=0))
        center[constants] = 0
        X -= center
        contrasts -= np.outer(contrasts[:, constants] @ (1 / X[0, constants]), center)
    X *= root_weight[:, None]
    contrasts /= _normalize_columns(X)
    return contrasts, contrast_scale * _normalize_columns(contrasts.T), has_constant


def _normalize_columns(values: Floats) -> Floats:
    """Divide the nonzero columns by their norms in place, and return the divisors."""
    norms = np.sqrt(np.einsum("ij,ij->j", values, values))
    divisors = np.where(norms > 0, norms, 1.0)
    values /= divisors
    return divisors
