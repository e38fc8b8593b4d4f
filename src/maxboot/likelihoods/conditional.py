"""Likelihoods given the outcome's total in each stratum, which eliminates its intercept."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from maxboot.likelihoods.base import MAX_EXPONENT, Expansion, Likelihood
from maxboot.likelihoods.binomial import BinomialLikelihood, compute_threshold_noncentrality
from maxboot.likelihoods.cox import CoxLikelihood
from maxboot.likelihoods.inclusion import compute_inclusion_series
from maxboot.likelihoods.poisson import PoissonLikelihood
from maxboot.linalg.rows import sum_by_group
from maxboot.utils.types import Floats, Ints, Mask

MIN_CURVATURE = 1e-30
"""The curvature in a stratum without information, so that weighted means are defined."""


def condition_on_strata(likelihood: Likelihood, strata: Ints) -> Likelihood:
    """Return the likelihood with a free intercept for each of the codes 0, 1, ... in ``strata``."""
    match likelihood:
        case CoxLikelihood():
            return replace(likelihood, strata=likelihood.strata * (strata.max() + 1) + strata)
        case PoissonLikelihood():
            return ConditionalPoisson(likelihood.counts, likelihood.offset, strata)
    assert isinstance(likelihood, BinomialLikelihood)
    return ConditionalBinomial(likelihood.outcome, likelihood.offset, strata)


@dataclass(frozen=True)
class _ConditionalLikelihood(Likelihood):
    has_intercept = False

    outcome: Floats
    offset: Floats
    strata: Ints

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.strata)

    @cached_property
    def totals(self) -> Floats:
        return np.asarray(np.bincount(self.strata, self.outcome), float)

    @property
    def null_intercept(self) -> float:
        return 0.0

    def select_rows(self, rows: Mask) -> Self:
        strata = np.unique(self.strata[rows], return_inverse=True)[1]
        return type(self)(self.outcome[rows], self.offset[rows], strata)

    def sum_within_strata(self, values: Floats) -> Floats:
        """Replace each entry by the sum over its stratum."""
        sums = sum_by_group(np.atleast_2d(values).T, self.strata).T
        return np.asarray(sums[:, self.strata]).reshape(values.shape)


class ConditionalPoisson(_ConditionalLikelihood):
    """Multinomial counts. The estimates equal those with an indicator for each stratum."""

    model_name = "conditional Poisson regression"
    ratio_name = "rate ratio"
    event_name = "positive counts within levels"
    has_dispersion = True

    @property
    def event_count(self) -> int:
        return min(int(np.count_nonzero(self.outcome)), len(self.outcome) - self.absorbed_count)

    @property
    def absorbed_count(self) -> int:
        return len(self.outcome) - int((self.sizes - 1) @ (self.totals > 0)) - 1

    @property
    def min_variance_ratio(self) -> float:
        return 0.0

    def expand_loss(self, predictor: Floats) -> Expansion:
        log_rate = predictor + self.offset
        log_rate = np.maximum(log_rate - log_rate.max(axis=-1, keepdims=True), -2 * MAX_EXPONENT)
        rate = np.exp(log_rate)
        mean = rate / self.sum_within_strata(rate) * self.totals[self.strata] + MIN_CURVATURE
        loss = -np.log(mean / np.maximum(self.outcome, 1)) @ self.outcome
        return _StratifiedExpansion(loss, self.outcome - mean, mean, self)

    def compute_max_noncentrality(self, predictor: Floats) -> float:
        return np.inf


class ConditionalBinomial(_ConditionalLikelihood):
    """The exact conditional logit, for any number of cases in a stratum."""

    model_name = "conditional logistic regression"
    ratio_name = "odds ratio"
    event_name = "discordant pairs within levels"

    @cached_property
    def minority_counts(self) -> Ints:
        return np.minimum(self.totals, self.sizes - self.totals).astype(np.intp)

    @cached_property
    def signs(self) -> Floats:
        """-1 in strata where most rows are cases: the recursion counts the smaller class."""
        return np.where(2 * self.totals > self.sizes, -1.0, 1.0)[self.strata]

    @property
    def event_count(self) -> int:
        return int(self.minority_counts.sum())

    @property
    def effective_size(self) -> int:
        return min(int((self.sizes - 1) @ (self.minority_counts > 0)), 4 * self.event_count)

    def compute_series(self, predictor: Floats, directions: Floats) -> tuple[Floats, Floats]:
        """Return `compute_inclusion_series` for the smaller class of each stratum."""
        log_odds, slopes = np.broadcast_arrays(predictor + self.offset, directions)
        series, log_normalizers = compute_inclusion_series(
            np.ascontiguousarray(np.atleast_2d(log_odds * self.signs)),
            np.ascontiguousarray(np.atleast_2d(slopes * self.signs)),
            np.argsort(self.strata), np.r_[0, self.sizes.cumsum()], self.minority_counts,
        )  # fmt: skip
        return series.reshape(3, *slopes.shape), log_normalizers.reshape(slopes.shape[:-1])

    def expand_loss(self, predictor: Floats) -> Expansion:
        (probability, _, _), log_normalizer = self.compute_series(predictor, np.zeros(1))
        is_minority = np.where(self.signs > 0, self.outcome, 1 - self.outcome)
        loss = log_normalizer - (predictor + self.offset) @ (self.signs * is_minority)
        # The negative covariances add this factor to the variance of a contrast.
        factor = (self.sizes / np.maximum(self.sizes - 1, 1))[self.strata]
        curvature = np.maximum(factor * probability * (1 - probability), MIN_CURVATURE)
        residuals = self.signs * (is_minority - probability)
        return _LogitExpansion(loss, residuals, curvature, self, predictor)

    def compute_max_noncentrality(self, predictor: Floats) -> float:
        return compute_threshold_noncentrality(self.expand_loss(predictor))


@dataclass(frozen=True)
class _StratifiedExpansion[L: _ConditionalLikelihood](Expansion):
    """The Hessian is diagonal for directions that have a weighted mean of 0 in each stratum."""

    likelihood: L

    def multiply_hessian(self, directions: Floats) -> Floats:
        return self.curvature * self._center_directions(directions)

    def compute_scores(self, directions: Floats) -> Floats:
        return self.residuals * self._center_directions(directions)

    def compute_leverage(self, basis: Floats) -> Floats:
        return super().compute_leverage(self._center_directions(basis)) + self._shares

    def compute_adjustments(self, directions: Floats) -> Floats:
        return 0.5 * self.multiply_hessian(np.square(self._center_directions(directions)))

    @cached_property
    def _shares(self) -> Floats:
        return self.curvature / self.likelihood.sum_within_strata(self.curvature)

    def _center_directions(self, directions: Floats) -> Floats:
        return directions - self.likelihood.sum_within_strata(self._shares * directions)


@dataclass(frozen=True)
class _LogitExpansion(_StratifiedExpansion[ConditionalBinomial]):
    predictor: Floats

    def multiply_hessian(self, directions: Floats) -> Floats:
        return self._compute_taylor_term(directions, 1)

    def compute_adjustments(self, directions: Floats) -> Floats:
        return self._compute_taylor_term(directions, 2)

    def _compute_taylor_term(self, directions: Floats, degree: int) -> Floats:
        series, _ = self.likelihood.compute_series(self.predictor, directions)
        return np.asarray(self.likelihood.signs * series[degree])
