"""The likelihood of log-linear regression for counts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import betaln, logsumexp

from maxboot.likelihoods.base import MAX_EXPONENT, Expansion, Likelihood
from maxboot.utils.types import Floats, Mask

DISPERSION_GRID = np.geomspace(1e-6, 100, 65)


@dataclass(frozen=True)
class PoissonLikelihood(Likelihood):
    """Counts with the log link, and working variance ``mean + dispersion * mean**2``.

    A positive ``dispersion`` gives the negative binomial likelihood. Its score has expectation
    zero whenever the mean is right, so it estimates the same coefficients.
    """

    model_name = "Poisson regression"
    ratio_name = "rate ratio"
    event_name = "positive counts"
    has_dispersion = True

    counts: Floats
    offset: Floats
    dispersion: float = 0.0

    @property
    def event_count(self) -> int:
        return int(np.count_nonzero(self.counts))

    @property
    def min_variance_ratio(self) -> float:
        # Counts can be underdispersed, but not relative to a dispersion that was fitted to them.
        return 1.0 if self.dispersion else 0.0

    @property
    def null_intercept(self) -> float:
        return float(np.log(self.counts.sum()) - logsumexp(self.offset))

    def select_rows(self, rows: Mask) -> Self:
        return replace(self, counts=self.counts[rows], offset=self.offset[rows])

    def expand_loss(self, predictor: Floats) -> Expansion:
        log_mean = np.minimum(predictor + self.offset, MAX_EXPONENT)
        mean = np.exp(log_mean)
        if self.dispersion == 0:
            # Relative to the saturated model, so that large counts don't cancel in the sum.
            log_ratio = log_mean - np.log(np.maximum(self.counts, 1))
            residuals = self.counts - mean
            return Expansion(-(residuals + self.counts * log_ratio).sum(axis=-1), residuals, mean)
        size = 1 / self.dispersion
        total = mean + size
        loss = np.log(total) @ (self.counts + size) - log_mean @ self.counts
        weight = size / total
        curvature = weight * mean * (self.counts + size) / total
        return Expansion(loss, weight * (self.counts - mean), curvature)

    def compute_max_noncentrality(self, predictor: Floats) -> float:
        return np.inf  # Under the log link an omitted covariate only adds dispersion.

    def compute_efficiency(self, predictor: Floats) -> float:
        # The ratio of the two estimators' variances for the intercept, at the mean exposure:
        # weights that follow the exposure are the convention for rates.
        offset = logsumexp(self.offset) - np.log(len(predictor))
        mean = np.exp(np.clip(predictor + offset, -MAX_EXPONENT, MAX_EXPONENT))
        inflation = 1 + self.fit_dispersion(predictor).dispersion * mean
        return float(mean.sum() ** 2 / ((mean @ inflation) * (mean / inflation).sum()))

    def fit_dispersion(self, predictor: Floats) -> Self:
        mean = np.exp(np.clip(predictor + self.offset, -MAX_EXPONENT, MAX_EXPONENT))
        size = 1 / DISPERSION_GRID[:, None]
        log_likelihoods = (
            -betaln(size, self.counts + 1)
            - np.log(size + self.counts)
            - size * np.log1p(mean / size)
            - self.counts * np.log1p(size / mean)
        )
        best = log_likelihoods.sum(axis=1).argmax()
        return replace(self, dispersion=float(DISPERSION_GRID[best]) if best else 0.0)
