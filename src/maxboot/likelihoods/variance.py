"""The ratio of a score's true variance to the model's information."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from maxboot.likelihoods.base import Expansion
from maxboot.likelihoods.newton import ModelFit
from maxboot.linalg.rows import correct_for_leverage, sum_by_group
from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats, Ints, Mask

MIN_REMAINDER = 0.01
"""The floor of one minus a leverage."""
MIN_DISPERSION = 1e-10
MAX_SCORE = 0.1
TINY = np.finfo(float).tiny


class Sandwich(NamedTuple):
    """Estimates for the score along each direction."""

    information: Floats
    ratio: Floats  # the sandwich variance over the information
    dof: Floats
    influences: Floats  # (directions, rows or clusters)


@dataclass(frozen=True)
class ScoreVariance:
    """Variance estimators at a fitted model. ``clusters`` holds the codes 0, 1, ..."""

    fit: ModelFit
    clusters: Ints | None

    @cached_property
    def leverage(self) -> Floats:
        return self.fit.expansion.compute_leverage(self.fit.basis)

    @cached_property
    def dispersion(self) -> float:
        """The variance ratio, pooled over all rows."""
        if self.fit.likelihood.has_dispersion:
            squares = np.square(self.fit.expansion.residuals)
            ratio = float(squares.sum() / self._residual_variances.sum())
            return max(ratio, self.fit.likelihood.min_variance_ratio)
        # Fitted terms reduce the information, as they reduce a residual sum of squares.
        size = self.fit.likelihood.effective_size
        return size / max(size - len(self.fit.terms) + 1, 1)

    def compute_dof(self, is_term: Mask) -> Floats:
        """Return the degrees of freedom of each statistic, before any allowance for clusters."""
        likelihood, (n_terms, n_rows) = self.fit.likelihood, self.fit.terms.shape
        residual_dof = max(n_rows - n_terms - likelihood.absorbed_count, 1)
        if not likelihood.has_dispersion:
            dof = residual_dof if likelihood.has_random_information else np.inf
            return np.full(len(is_term), float(dof))
        # Outside the model the dispersion is that of the null fit, so the tails are not heavy.
        effective = _count_effective(self._residual_variances).clip(1, residual_dof)
        return np.where(is_term, effective, np.inf)

    def check_fit(self) -> None:
        """Raise `InputError` unless the fit has converged and leaves a variance to estimate."""
        likelihood, count = self.fit.likelihood, len(self.fit.terms) - 1
        if count > likelihood.event_count / 2:
            raise InputError(
                f"{count} unpenalized columns are too many for {likelihood.event_count} "
                f"{likelihood.event_name}.",
                parameter="controls",
                value=count,
                hint=f"Use at most {likelihood.event_count // 2} controls.",
            )
        if self.dispersion < MIN_DISPERSION:
            message = "The model fits y exactly, so its variance can't be estimated."
            raise InputError(message, parameter="y")
        # A test would credit its column with whatever the fit has left to gain.
        if not np.linalg.norm(self.fit.whitened_score) < MAX_SCORE * np.sqrt(self.dispersion):
            hint = "Check X and y for extreme values, and for a column that is derived from y."
            raise InputError(f"The {likelihood.model_name} did not converge.", hint=hint)

    def compute_sandwich(
        self, expansion: Expansion, directions: Floats, is_term: Mask, power: float = 0.5
    ) -> Sandwich:
        """Use the residuals of ``expansion``; without clusters, HC2 for ``power`` 0.5, or HC3."""
        weighted = expansion.multiply_hessian(directions)
        information = np.maximum(np.vecdot(weighted, directions), TINY)
        influences, dof = expansion.compute_scores(directions), np.full(len(directions), np.inf)
        if self.clusters is None:
            influences = _divide_by_remainder(influences, self.leverage, power)
        else:
            influences = sum_by_group((influences + weighted * self._refits).T, self.clusters).T
            shares = sum_by_group((weighted**2 / (expansion.curvature + TINY)).T, self.clusters).T
            shares /= shares.sum(axis=1, keepdims=True) + TINY
            # The fit's leverage lacks that of a direction outside the model.
            influences = _divide_by_remainder(influences, shares * ~is_term[:, None], 0.5)
            dof = np.maximum(_count_effective(shares) - 1, 1)
        ratio = np.vecdot(influences, influences) / information
        return Sandwich(information, ratio, dof, influences)

    def combine_ratios(self, sandwich_ratio: Floats, directions: Floats) -> Floats:
        """Return the pooled ratio, plus the excess of each sandwich ratio over it.

        For counts the sandwich is so noisy that this would inflate most errors, so the excess is
        shrunk by its standard error, with the James-Stein factor.
        """
        excess = np.maximum(sandwich_ratio - self.dispersion, 0)
        if self.fit.likelihood.has_dispersion and self.clusters is None:
            dof = _count_effective(self.fit.expansion.curvature * np.square(directions))
            noise = self.dispersion * np.sqrt(2 / dof)
            excess = np.maximum(excess - noise**2 / np.maximum(excess, noise), 0)
        return np.asarray(self.dispersion + excess)

    @property
    def _residual_variances(self) -> Floats:
        return self.fit.expansion.curvature * np.maximum(1 - self.leverage, MIN_REMAINDER)

    @cached_property
    def _refits(self) -> Floats:
        """The change in each row's predictor, to first order, from adding its cluster to the fit.

        This gives the cluster jackknife (CR3). CR2 is too small when the clusters are few, since
        the coefficients are then inflated too.
        """
        assert self.clusters is not None
        expansion, basis = self.fit.expansion, self.fit.basis
        root_curvature = np.sqrt(expansion.curvature + TINY)
        loadings = expansion.multiply_hessian(basis) / root_curvature
        totals = sum_by_group(expansion.compute_scores(basis).T, self.clusters)
        members = np.split(np.argsort(self.clusters), np.cumsum(np.bincount(self.clusters))[:-1])
        refits = np.zeros(len(self.clusters))
        for rows, total in zip(members, totals, strict=True):
            left, singular, right = np.linalg.svd(loadings[:, rows], full_matrices=False)
            gain = (_divide_by_remainder(np.ones_like(singular), singular**2, 1) - 1) / (
                singular + TINY
            )
            refits[rows] = (total @ left * gain) @ right
        return refits / root_curvature


def convert_to_normal(statistics: Floats, dof: Floats) -> Floats:
    """Map Student's t statistics to the normal deviates with the same tail probability."""
    magnitude = np.abs(statistics)
    tail = stdtr(dof, -magnitude)
    finite_dof = np.minimum(dof, 1e12)
    asymptote = np.sqrt(finite_dof * np.log1p(magnitude**2 / finite_dof))
    return np.asarray(np.copysign(np.where(tail > 1e-300, ndtri(tail), asymptote), statistics))


def convert_from_normal(deviates: Floats | float, dof: Floats) -> Floats:
    """Invert `convert_to_normal`."""
    tail = ndtr(-np.abs(deviates))
    return np.asarray(np.copysign(np.where(tail > 0, stdtrit(dof, tail), np.inf), deviates))


def _count_effective(weights: Floats) -> Floats:
    """Return Satterthwaite's degrees of freedom for a weighted sum of squares."""
    squares = np.vecdot(weights, weights) + TINY
    return np.asarray(weights.sum(axis=-1) ** 2 / squares)


def _divide_by_remainder(values: Floats, leverage: Floats, power: float) -> Floats:
    return correct_for_leverage(values, leverage, power=power, min_remainder=MIN_REMAINDER)
