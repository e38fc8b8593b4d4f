"""Estimates, tests and intervals of coefficients, from their profile likelihoods."""

from typing import NamedTuple

import numpy as np

from maxboot.likelihoods.profile import Profiles
from maxboot.likelihoods.variance import TINY, ScoreVariance, convert_to_normal
from maxboot.utils.types import Floats

KNOTS = (-5.0, -2.0, 2.0, 5.0)
"""The distances from the estimate, in standard errors, at which a profile is evaluated."""
KNOT_TOLERANCE = 0.02
"""The relative error of the loss at a knot, which is twice that of an interval's width."""


class CoefficientTests(NamedTuple):
    """One entry, or one row, for each coefficient."""

    estimate: Floats
    std_error: Floats
    statistic: Floats
    knots: Floats  # increasing values of the coefficient, among them 0 and the estimate
    roots: Floats  # the studentized root at each knot
    dof: Floats  # of the roots
    influences: Floats  # of the rows or clusters, with unit norm


def compute_coefficient_tests(
    profiles: Profiles, variance: ScoreVariance, *, is_robust: bool = True
) -> CoefficientTests:
    """Studentize the likelihood roots by the larger of the pooled and the sandwich variance.

    The sandwich alone is far too small for a column whose rows have few events.
    """
    minima, is_term = profiles.find_minima(), profiles.is_term
    expansion = profiles.fit.likelihood.expand_loss(minima.predictor)
    sandwich = variance.compute_sandwich(expansion, profiles.directions, is_term)
    ratio: Floats = np.ones(len(is_term))
    dof = sandwich.dof
    if is_robust:
        ratio = variance.combine_ratios(sandwich.ratio, profiles.directions)
        dof = np.minimum(dof, variance.compute_dof(is_term))
    estimate, std_error = profiles.coef + minima.shift, np.sqrt(ratio / sandwich.information)

    roots = [profiles.compute_null_roots(minima), np.zeros(len(estimate))]
    roots += [
        profiles.compute_roots(minima, knot * std_error, KNOT_TOLERANCE * ratio * knot**2 / 2)
        for knot in KNOTS
    ]
    studentized = (roots / np.sqrt(ratio)).T
    knots = np.c_[np.zeros(len(estimate)), estimate[:, None] + np.outer(std_error, (0, *KNOTS))]
    if is_robust and not profiles.fit.is_firth:
        # With many events, report the conventional error of a maximum likelihood estimate.
        conventional = variance.compute_sandwich(expansion, profiles.directions, is_term, power=1)
        std_error = np.sqrt(conventional.ratio / conventional.information)
    norms = np.linalg.norm(sandwich.influences, axis=1, keepdims=True)
    return CoefficientTests(
        estimate,
        std_error,
        convert_to_normal(studentized[:, 0], dof),
        *_sort_knots(knots, studentized),
        dof,
        (sandwich.influences / (norms + TINY)).astype(np.float32),
    )


def _sort_knots(knots: Floats, roots: Floats) -> tuple[Floats, Floats]:
    """Sort by knot, and clip the roots to either side of the first one, which is at knot 0."""
    statistic = roots[:, :1]
    roots = np.where(knots < 0, np.maximum(roots, statistic), np.minimum(roots, statistic))
    return np.sort(knots, axis=1), -np.sort(-roots, axis=1)
