"""The likelihood of logistic regression."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import logit, ndtri

from maxboot.likelihoods.base import MAX_EXPONENT, Expansion, Likelihood
from maxboot.utils.types import Floats, Mask


@dataclass(frozen=True)
class BinomialLikelihood(Likelihood):
    """Outcomes of 0 or 1, with the logit link."""

    model_name = "logistic regression"
    ratio_name = "odds ratio"
    event_name = "rows in the smaller class"

    outcome: Floats
    offset: Floats

    @property
    def event_count(self) -> int:
        return int(min(self.outcome.sum(), (1 - self.outcome).sum()))

    @property
    def effective_size(self) -> int:
        return min(len(self.outcome), 4 * self.event_count)

    @property
    def null_intercept(self) -> float:
        return float(logit(self.outcome.mean()) - self.offset.mean())

    def select_rows(self, rows: Mask) -> Self:
        return replace(self, outcome=self.outcome[rows], offset=self.offset[rows])

    def expand_loss(self, predictor: Floats) -> Expansion:
        sign = 2 * self.outcome - 1
        log_odds = -sign * (predictor + self.offset)
        clipped = log_odds.clip(-MAX_EXPONENT, MAX_EXPONENT)
        error_odds = np.exp(clipped)
        likelihood = 1 / (1 + error_odds)
        error_probability = error_odds * likelihood
        loss = (np.maximum(log_odds - clipped, 0) - np.log(likelihood)).sum(axis=-1)
        return _BinomialExpansion(loss, sign * error_probability, error_probability * likelihood)

    def compute_max_noncentrality(self, predictor: Floats) -> float:
        return compute_threshold_noncentrality(self.expand_loss(predictor))


def compute_threshold_noncentrality(expansion: Expansion) -> float:
    """Return the noncentrality of a normal covariate of which a binary outcome is a threshold."""
    # Their covariance is the density at the threshold.
    thresholds = ndtri(np.abs(expansion.residuals).clip(max=1))
    covariances = np.exp(-0.5 * thresholds**2) / np.sqrt(2 * np.pi)
    return float(covariances.sum() ** 2 / expansion.curvature.sum())


class _BinomialExpansion(Expansion):
    def compute_adjustments(self, directions: Floats) -> Floats:
        one_minus_twice_mean = 2 * self.residuals - np.sign(self.residuals)
        return np.asarray(super().compute_adjustments(directions) * one_minus_twice_mean)
