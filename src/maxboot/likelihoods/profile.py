"""Profile likelihoods of many coefficients at once, each along its own direction.

Moving the linear predictor by ``t`` times a coefficient's direction changes that coefficient by
``t``. The other terms of the fitted model are profiled out. Firth's penalty is linearized at each
estimate, which keeps the objective convex, and acts as a continuity correction for sparse data.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from maxboot.likelihoods.base import Expansion
from maxboot.likelihoods.newton import (
    MAX_HALVINGS,
    MAX_ITERATIONS,
    UNDAMPED_ITERATIONS,
    ModelFit,
    compute_max_length,
)
from maxboot.utils.chunking import get_chunk_size
from maxboot.utils.types import Floats, Ints, Mask

CHUNK_BYTES = 2**18
"""The size of one array of directions: a profile's temporaries then stay in the CPU cache."""
TOLERANCE = 2e-3
"""The decrease in the loss below which a minimization stops."""
MEDIAN_FRACTION = 1 / 3
"""This fraction of Firth's adjustment removes the median bias instead of the mean bias. It is used
where the adjustment moves an estimate away from 0, since all of it would make the test liberal."""
MIN_INFORMATION = 1e-10
"""The fraction of a column's information below which it is collinear with the model's terms."""


class ProfilePoints(NamedTuple):
    """One point on each coefficient's profile."""

    shift: Floats  # t
    predictor: Floats
    objective: Floats
    slope: Floats  # of the coefficient's own linearized penalty


@dataclass(frozen=True)
class Profiles:
    """The directions of some coefficients at a fitted model, one to a row."""

    fit: ModelFit
    directions: Floats
    own_residuals: Floats  # `ModelFit.unit_residuals` for a term of the model, and otherwise 0
    coef: Floats  # in the fitted model
    is_term: Mask
    is_identified: Mask

    @classmethod
    def from_scores(cls, fit: ModelFit, columns: Floats, scores: Floats, terms: Ints) -> Self:
        """Build the directions of ``columns`` from ``scores``, their residuals on other columns.

        ``terms`` holds each column's index in ``fit.terms``, or 0 if it is not in the model.
        """
        is_term = terms > 0
        own = fit.unit_residuals[terms] * is_term[:, None]
        directions = fit.remove_terms(scores)
        directions += own * np.vecdot(own, fit.expansion.multiply_hessian(scores))[:, None]
        weighted = fit.expansion.multiply_hessian(directions)
        information = np.vecdot(weighted, directions)
        is_identified = information > MIN_INFORMATION * np.square(scores) @ fit.expansion.curvature
        # A score from a Lasso covaries with its column by more than its own variance.
        scale = np.vecdot(weighted, columns)[is_identified] / information[is_identified]
        return cls(
            fit,
            directions[is_identified] * scale[:, None],
            own[is_identified],
            (fit.coef[terms] * is_term)[is_identified],
            is_term[is_identified],
            is_identified,
        )

    def find_minima(self) -> ProfilePoints:
        """Return the estimates, as shifts from the fitted model."""
        count, expansion = len(self.coef), self.fit.expansion
        score = self.directions @ (expansion.residuals + self.fit.adjustment)
        slope = _compute_firth_slope(expansion, self.directions)
        increases_magnitude = slope * np.where(self.is_term, self.coef, score) > 0
        fraction = np.where(increases_magnitude, MEDIAN_FRACTION, 1.0)
        # A term's own adjustment is already in the fit's.
        slope *= self.is_term * self.fit.is_firth * (fraction - 1)
        predictor = np.tile(self.fit.predictor, (count, 1))
        points = ProfilePoints(np.zeros(count), predictor, np.empty(count), slope)
        self._minimize_objective(points, expansion, np.full(count, TOLERANCE), fraction)
        return points

    def compute_roots(self, minima: ProfilePoints, distance: Floats, tolerance: Floats) -> Floats:
        """Return the signed roots of the likelihood ratios at ``distance`` from the estimates."""
        predictor = minima.predictor + distance[:, None] * self.directions
        points = ProfilePoints(
            minima.shift + distance, predictor, np.empty(len(distance)), minima.slope
        )
        self._minimize_objective(points, self.fit.likelihood.expand_loss(predictor), tolerance)
        return _convert_to_roots(points.objective - minima.objective, distance)

    def compute_null_roots(self, minima: ProfilePoints) -> Floats:
        """Return the signed roots at 0. Outside the model, the fit itself is the null fit."""
        distance = -(self.coef + minima.shift)
        objective = self.fit.expansion.loss - self.fit.predictor @ self.fit.adjustment
        roots = _convert_to_roots(objective - minima.objective, distance)
        if count := np.count_nonzero(rows := self.is_term):
            terms = replace(
                self, directions=self.directions[rows], own_residuals=self.own_residuals[rows]
            )
            term_minima = ProfilePoints(*(field[rows] for field in minima))
            tolerance = np.full(count, TOLERANCE)
            roots[rows] = terms.compute_roots(term_minima, distance[rows], tolerance)
        return roots

    def _minimize_objective(
        self,
        points: ProfilePoints,
        expansion: Expansion,
        tolerance: Floats,
        firth_fraction: Floats | None = None,
    ) -> None:
        """Minimize in place, by gradient steps that the fit's information preconditions.

        The shifts are free if ``firth_fraction`` is given, and otherwise fixed.
        """
        fit, rows = self.fit, np.arange(len(tolerance))
        loss = np.broadcast_to(expansion.loss, len(rows)).copy()
        is_active = np.ones(len(rows), bool)
        for iteration in range(MAX_ITERATIONS):
            own, residuals = self.own_residuals[rows], expansion.residuals + fit.adjustment
            step = residuals @ fit.basis.T @ fit.basis - own * np.vecdot(own, residuals)[:, None]
            decrease, shift = np.vecdot(step, residuals), np.zeros(len(rows))
            if firth_fraction is not None:
                directions, is_term = self.directions[rows], self.is_term[rows]
                slope = firth_fraction[rows] * _compute_firth_slope(expansion, directions)
                points.slope[rows] = np.where(is_term, points.slope[rows], slope)
                score = np.vecdot(directions, residuals) + points.slope[rows]
                shift = score / _compute_information(expansion, directions)
                step += shift[:, None] * directions
                decrease += shift * score
            # One step is always taken, or estimates near 0 would be exactly 0.
            if iteration or firth_fraction is None:
                is_active &= decrease > 2 * tolerance[rows]
            if not is_active.any():
                break
            length = decrease / np.maximum(_compute_information(expansion, step), decrease / 4)
            if firth_fraction is not None and iteration >= UNDAMPED_ITERATIONS:
                length /= 2
            rows, step, shift = rows[is_active], step[is_active], shift[is_active]
            length = np.minimum(length[is_active], compute_max_length(points.predictor[rows], step))
            gain = step @ fit.adjustment + shift * points.slope[rows]
            for _ in range(MAX_HALVINGS):
                predictor = points.predictor[rows] + length[:, None] * step
                expansion = fit.likelihood.expand_loss(predictor)
                is_active = expansion.loss - length * gain <= loss[rows] + TOLERANCE
                if is_active.all():
                    break
                length[~is_active] /= 2
            points.predictor[rows], loss[rows] = predictor, expansion.loss
            points.shift[rows] += length * shift
        points.objective[:] = loss - points.predictor @ fit.adjustment - points.slope * points.shift


def get_profile_chunk_size(n_rows: int) -> int:
    """Return the number of coefficients to profile at once."""
    return get_chunk_size(8 * n_rows, CHUNK_BYTES)


def _compute_information(expansion: Expansion, directions: Floats) -> Floats:
    information = np.vecdot(expansion.multiply_hessian(directions), directions)
    return np.asarray(np.maximum(information, np.finfo(float).tiny))


def _compute_firth_slope(expansion: Expansion, directions: Floats) -> Floats:
    """Return the derivative of half the log information along each direction."""
    change = np.vecdot(expansion.compute_adjustments(directions), directions)
    return np.asarray(change / _compute_information(expansion, directions))


def _convert_to_roots(increase: Floats, distance: Floats) -> Floats:
    return np.asarray(-np.sign(distance) * np.sqrt(2 * np.maximum(increase, 0)))
