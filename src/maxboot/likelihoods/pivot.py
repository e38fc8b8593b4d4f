"""Intervals from a tabulated profile likelihood."""

from dataclasses import dataclass

import numpy as np

from maxboot.core.inference.estimates import Estimates
from maxboot.likelihoods.variance import convert_from_normal
from maxboot.utils.types import Floats, Ints


@dataclass(frozen=True)
class ProfilePivot:
    """The signed root of the likelihood ratio, interpolated linearly between knots.

    Each limit is multiplied by ``max_attenuation``, or divided by ``max_inflation``, where that
    widens the interval. So an interval excludes 0 exactly when the test rejects.
    """

    statistic: Floats
    knots: Floats
    roots: Floats
    dof: Floats
    max_attenuation: Floats
    max_inflation: float = 1.0

    def compute_statistic(self, estimates: Estimates) -> Floats:
        return self.statistic

    def invert(
        self, estimates: Estimates, columns: Ints, lower: Floats | float, upper: Floats | float
    ) -> tuple[Floats, Floats]:
        low, high = (
            self._interpolate_limits(columns, upper),
            self._interpolate_limits(columns, lower),
        )
        factor = self.max_attenuation[columns]
        return (
            np.minimum(low / self.max_inflation, factor * low),
            np.maximum(high / self.max_inflation, factor * high),
        )

    def _interpolate_limits(self, columns: Ints, deviate: Floats | float) -> Floats:
        knots, roots, rows = self.knots[columns], self.roots[columns], np.arange(len(columns))
        critical = convert_from_normal(deviate, self.dof[columns])
        index, last = (roots > critical[:, None]).sum(axis=1), roots.shape[1] - 1
        # Beyond the knots the loss is extrapolated linearly, which by convexity is conservative.
        # That skips one knot, since 0 can be arbitrarily near its neighbor.
        left = np.select([index == 0, index > last], [0, last - 2], index - 1)
        right = np.select([index == 0, index > last], [2, last], index)
        power = right - left
        with np.errstate(divide="ignore", invalid="ignore"):
            start, stop = roots[rows, left] ** power, roots[rows, right] ** power
            fraction = (critical**power - start) / (stop - start)
            limits = knots[rows, left] + fraction * (knots[rows, right] - knots[rows, left])
        return np.where(np.isfinite(limits), limits, np.copysign(np.inf, -critical))
