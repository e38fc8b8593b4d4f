"""How signed statistics are ordered by their evidence against the null."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from maxboot.core.inference.double_bootstrap import QuantileMap
from maxboot.core.inference.pooled import PooledTails
from maxboot.core.inference.step_down import Thresholds
from maxboot.utils.types import Alternative, Floats

BALANCED_TAIL_PROBABILITY, MIN_BALANCED_RANK = 0.025, 32
"""Where the two tails get equal shares of the error rate. The total is right at every level."""


@dataclass(frozen=True)
class Orientation:
    """The oriented value of a replicate t is ``max(t, -lower_weight * t)``, or one of the two.

    ``lower_weight`` is None for a symmetric test. ``quantile_map`` takes replicates to the scale
    of the statistics; None is the identity.
    """

    alternative: Alternative
    quantile_map: QuantileMap | None = None
    lower_weight: float | None = None

    @property
    def is_equal_tailed(self) -> bool:
        return self.lower_weight is not None

    @property
    def slopes(self) -> tuple[float, float]:
        """The oriented value is the larger of these multiples of a replicate."""
        if self.alternative == "two-sided":
            return 1.0, -(self.lower_weight or 1.0)
        return (1.0, 1.0) if self.alternative == "greater" else (-1.0, -1.0)

    def balance_tails(self, pooled: PooledTails, n_columns: int) -> Self:
        """Weight the lower tail so that both tails reach the critical value equally often."""
        total = pooled.upper.total
        rank = max(int(BALANCED_TAIL_PROBABILITY * total / n_columns), MIN_BALANCED_RANK)
        upper, lower = (tail.get_order_statistics(np.array([rank]))[0] for tail in pooled)
        is_resolved = rank <= total / 8 and min(upper, lower) > 0
        return replace(self, lower_weight=float(np.float32(upper / lower)) if is_resolved else 1.0)

    def to_replicate_scale(self, statistics: Floats) -> Floats:
        return self.quantile_map.invert_map(statistics) if self.quantile_map else statistics

    def to_statistic_scale(self, replicates: Floats) -> Floats:
        return self.quantile_map.apply_map(replicates) if self.quantile_map else replicates

    def orient_values(self, replicates: Floats) -> Floats:
        first, second = self.slopes
        return np.asarray(np.maximum(first * replicates, second * replicates))

    def get_bounds(self, oriented: Floats) -> tuple[Floats, Floats]:
        """Return the lower and upper statistics that have these oriented values."""
        unbounded = np.full_like(oriented, np.inf)
        lower = -unbounded if self.alternative == "greater" else oriented / self.slopes[1]
        upper = unbounded if self.alternative == "less" else oriented
        return self.to_statistic_scale(lower), self.to_statistic_scale(upper)

    def make_thresholds(
        self, observed: Floats, tolerance: float, spread: Floats | float
    ) -> Thresholds:
        """Return the values at which replicates exceed ``observed`` or tie within ``tolerance``."""
        limit = np.finfo(np.float32).max / 2**20  # An infinite statistic ties only with infinity.
        observed = observed.clip(-limit, limit)
        margin = tolerance * (np.abs(observed) + spread)
        unbounded = np.full(len(observed), np.inf)
        if self.alternative == "greater":
            lower, upper = -unbounded, observed - margin
        elif self.alternative == "less":
            lower, upper = observed + margin, unbounded
        elif self.is_equal_tailed:
            lower = np.where(observed < 0, observed + margin, -unbounded)
            upper = np.where(observed < 0, unbounded, observed - margin)
        else:
            upper = np.abs(observed) - margin
            lower = -upper
        oriented = self.orient_values(observed) - margin * max(1, -self.slopes[1])
        return Thresholds(oriented, lower, upper, self.slopes)
