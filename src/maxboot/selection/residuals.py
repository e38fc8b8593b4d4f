"""Residuals of a linear fit, and their correction for leverage."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from maxboot.linalg.rows import compute_quadratic_forms, sum_by_group
from maxboot.selection import constants
from maxboot.selection.family import Family
from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats, Ints

MIN_PILOT_DOF = 3


@dataclass(frozen=True, eq=False)
class Residuals:
    """``remainders`` are the fractions of each row's noise variance that ``values`` keep."""

    values: Floats
    remainders: Floats

    @classmethod
    def from_fit(cls, family: Family, hat: Floats, y: Floats, clusters: Ints | None) -> Self:
        """Return the residuals of the fit ``features @ hat @ features.T @ y``."""
        features = family.features
        absorbed = 2 * hat - hat @ family.gram @ hat.T
        leverage = compute_quadratic_forms(features, absorbed)
        if clusters is not None:
            # A fit also absorbs part of the component that a cluster's rows share.
            cluster_leverage = compute_quadratic_forms(sum_by_group(features, clusters), absorbed)
            leverage = np.maximum(leverage, (cluster_leverage / np.bincount(clusters))[clusters])
        return cls(y - features @ (hat @ (features.T @ y)), (1 - leverage).clip(0))

    @property
    def dof(self) -> float:
        return float(self.remainders.sum())

    def compute_scales(self) -> Floats:
        """Return the residuals, rescaled to the variance of the noise (HC2)."""
        mean_variance = (self.values**2).sum() / self.dof
        remainders = self.remainders.clip(constants.MIN_REMAINDER)
        variances = (self.values**2 + (remainders - self.remainders) * mean_variance) / remainders
        return np.asarray(np.copysign(np.sqrt(variances), self.values))


def estimate_variance_dof(residuals: Residuals, clusters: Ints | None) -> float:
    """Return Satterthwaite's degrees of freedom for the residuals' total variance.

    For Gaussian noise, unequal variances reduce them by a third of the pooled kurtosis.
    """
    terms = residuals.compute_scales()
    terms = terms if clusters is None else np.bincount(clusters, terms)
    squares = (terms / max(np.abs(terms).max(), np.finfo(float).tiny)) ** 2
    kurtosis = np.mean(squares**2) / np.mean(squares) ** 2 if squares.any() else 3
    dof = min(residuals.dof, len(terms) - 1) * min(1, 3 / kurtosis)
    return max(float(dof), MIN_PILOT_DOF)


def fit_pilot(family: Family, y: Floats, clusters: Ints | None) -> tuple[int, Residuals]:
    """Return the index of the default pilot model, and its residuals."""
    for index in np.argsort(family.ranks.sum(axis=1), kind="stable")[::-1]:
        residuals = Residuals.from_fit(family, family.hat(index), y, clusters)
        if residuals.dof >= max(constants.PILOT_REMAINDER * len(y), MIN_PILOT_DOF):
            return int(index), residuals
    raise InputError(
        f"With {len(y)} rows, even the smallest model leaves too few residuals to estimate the "
        "noise.",
        parameter="family",
        hint="Add smaller models, or pass noise= if it is known.",
    )
