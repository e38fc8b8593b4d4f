"""The pivot of F tests, and Student t tests for contrasts that a bootstrap can't calibrate."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from maxboot.core.inference.estimates import Estimates
from maxboot.core.inference.quantiles import orient_statistics
from maxboot.utils.types import Alternative, Floats, Ints


@dataclass(frozen=True)
class QuadraticPivot:
    """F statistics. The interval bounds the norm of the effect over the confidence ellipsoid."""

    statistic: Floats
    semi_axis: Floats  # the longest one, for a critical value of 1

    def compute_statistic(self, estimates: Estimates) -> Floats:
        return self.statistic

    def invert(
        self, estimates: Estimates, columns: Ints, lower: Floats | float, upper: Floats | float
    ) -> tuple[Floats, Floats]:
        estimate, margin = estimates.estimate[columns], np.sqrt(upper) * self.semi_axis[columns]
        return np.maximum(estimate - margin, 0), estimate + margin


@dataclass(frozen=True)
class StudentTests:
    """Marginal tests that refer each statistic to Student's t."""

    estimates: Estimates
    dof: Floats

    def compute_p_values(self, columns: Ints, alternative: Alternative) -> Floats:
        observed = orient_statistics(self.estimates.statistic[columns], alternative)
        tail = stdtr(self.dof[columns], -observed) * (2 if alternative == "two-sided" else 1)
        return np.asarray(np.maximum(tail, np.finfo(float).tiny))

    def compute_interval(
        self, columns: Ints, level: float, alternative: Alternative
    ) -> tuple[Floats, Floats]:
        tail = (1 - level) / (2 if alternative == "two-sided" else 1)
        critical = -stdtrit(self.dof[columns], tail)
        lower = -np.inf if alternative == "greater" else -critical
        upper = np.inf if alternative == "less" else critical
        return self.estimates.compute_interval(columns, lower, upper)
