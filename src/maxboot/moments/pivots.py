"""Pivots for correlations and covariances."""

from dataclasses import dataclass

import numpy as np

from maxboot.core.inference.estimates import Estimates, Pivot
from maxboot.utils.types import Floats, Ints

MAX_CORRELATION = 1 - 1e-14
"""Keeps Fisher's z finite."""


def clip_correlation(correlation: Floats | float) -> Floats:
    return np.asarray(np.clip(correlation, -MAX_CORRELATION, MAX_CORRELATION))


@dataclass(frozen=True)
class FisherPivot:
    """Fisher's z, ``arctanh(r)``, with a sandwich standard error that assumes no normality.

    A sample of ``n_units`` contains none of a subpopulation with probability ``exp(-c**2 / 2)`` if
    the others are a fraction ``exp(-c**2 / (2 * n_units))``. If its variables are uncorrelated, the
    true correlation is smaller by that factor. So at the critical value c, an interval extends at
    least that far toward zero.
    """

    n_units: int

    def compute_statistic(self, estimates: Estimates) -> Floats:
        estimate, null = clip_correlation(estimates.estimate), clip_correlation(estimates.null)
        z_error = estimates.std_error / (1 - estimate**2)
        statistic = (np.arctanh(estimate) - np.arctanh(null)) / z_error
        ratio = estimate / null
        bound = np.where(ratio > 1, np.sqrt(2 * self.n_units * np.log(ratio)), np.inf)
        return np.asarray(np.clip(statistic, -bound, bound))

    def invert(
        self, estimates: Estimates, columns: Ints, lower: Floats | float, upper: Floats | float
    ) -> tuple[Floats, Floats]:
        estimate = estimates.estimate[columns]
        clipped = clip_correlation(estimate)
        z_error = estimates.std_error[columns] / (1 - clipped**2)
        low, high = (np.tanh(np.arctanh(clipped) - bound * z_error) for bound in (upper, lower))
        attenuated_low = estimate * np.exp(-(np.maximum(upper, 0) ** 2) / (2 * self.n_units))
        attenuated_high = estimate * np.exp(-(np.minimum(lower, 0) ** 2) / (2 * self.n_units))
        return np.minimum(low, attenuated_low), np.maximum(high, attenuated_high)


@dataclass(frozen=True)
class AsymmetricPivot:
    """``pivot`` with its critical values multiplied by ``factor`` on the side away from zero."""

    pivot: Pivot
    factor: Floats

    def compute_statistic(self, estimates: Estimates) -> Floats:
        statistic = self.pivot.compute_statistic(estimates)
        return np.where(statistic * estimates.estimate < 0, statistic / self.factor, statistic)

    def invert(
        self, estimates: Estimates, columns: Ints, lower: Floats | float, upper: Floats | float
    ) -> tuple[Floats, Floats]:
        estimate, factor = estimates.estimate[columns], self.factor[columns]
        lower = lower * np.where(estimate > 0, factor, 1)
        upper = upper * np.where(estimate < 0, factor, 1)
        return self.pivot.invert(estimates, columns, lower, upper)
