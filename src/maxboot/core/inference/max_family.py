"""Familywise error control by the bootstrap distribution of the maximum."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from maxboot.core.inference.double_bootstrap import QuantileMap, Refinement
from maxboot.core.inference.estimates import Estimates
from maxboot.core.inference.orientation import Orientation
from maxboot.core.inference.pooled import PooledTails, get_pooled_resample_count, pool_replicates
from maxboot.core.inference.quantiles import (
    compute_critical_values,
    compute_p_values,
    is_level_resolved,
)
from maxboot.core.inference.step_down import count_exceedances
from maxboot.core.resampling.replicates import Replicates, collect_columns, count_storable_columns
from maxboot.core.resampling.resampler import Resampler
from maxboot.utils.chunking import make_slices
from maxboot.utils.types import Alternative, Floats, Ints

TIE_TOLERANCE = 4e-6
"""The relative distance within which a replicate ties with a statistic: float32 rounding."""


@dataclass(frozen=True)
class MaxFamily:
    """Columns calibrated together by the Westfall-Young step-down."""

    estimates: Estimates
    replicates: Replicates
    resampler: Resampler
    refinement: Refinement | None
    orientation: Orientation
    pooled: PooledTails
    columns: Ints  # sorted
    p_value: Floats
    p_adjusted: Floats
    maxima: Floats  # oriented

    @classmethod
    def from_replicates(
        cls,
        estimates: Estimates,
        replicates: Replicates,
        columns: Ints,
        alternative: Alternative,
        resampler: Resampler,
        refinement: Refinement | None = None,
    ) -> Self:
        spread = estimates.get_statistic_spread(columns)
        unit = float(np.median(spread))
        second_level = refinement and refinement.second_level
        pooled_count = get_pooled_resample_count(replicates.n_resamples, len(columns))
        pooled_count = second_level.n_resamples if second_level else pooled_count
        pooled = pool_replicates(replicates, columns, resampler, pooled_count, unit)
        quantile_map = None
        if refinement:
            nested = None
            if second_level:
                nested = pool_replicates(second_level, columns, resampler, pooled_count, unit)
            quantile_map = QuantileMap.from_pooled(pooled, nested, refinement.dof)
        orientation = Orientation(alternative, quantile_map)
        if refinement and alternative == "two-sided":
            orientation = orientation.balance_tails(pooled, len(columns))

        observed = orientation.to_replicate_scale(estimates.statistic[columns])
        thresholds = orientation.make_thresholds(observed, TIE_TOLERANCE, spread)
        counts = count_exceedances(replicates, columns, thresholds, resampler)
        marginal = compute_p_values(counts.marginal, replicates.n_resamples)
        adjusted = compute_p_values(counts.step_down, replicates.n_resamples)
        if orientation.is_equal_tailed:
            marginal = np.minimum(2 * marginal, 1)
            # The two tests differ by Monte Carlo error, which must not reverse their order.
            adjusted = marginal if len(columns) == 1 else adjusted
            marginal = np.minimum(marginal, adjusted)
        return cls(
            estimates, replicates, resampler, refinement, orientation, pooled, columns, marginal,
            adjusted, counts.maxima,
        )  # fmt: skip

    @property
    def p_pooled(self) -> Floats:
        return self.compute_pooled_p_values(self.columns)

    def restrict_columns(self, columns: Ints) -> Self:
        if len(columns) == len(self.columns):
            return self
        replicates, refinement = self.replicates, self.refinement
        if refinement and refinement.refine_subset:
            replicates, refinement = refinement.refine_subset(columns)
        alternative = self.orientation.alternative
        return self.from_replicates(
            self.estimates, replicates, columns, alternative, self.resampler, refinement
        )

    def get_critical_values(self, level: float) -> tuple[Floats, Floats]:
        """Return the simultaneous lower and upper critical values, each of shape (1,)."""
        if self.orientation.is_equal_tailed and len(self.columns) == 1:
            return self._compute_pointwise_critical(level)
        return self.orientation.get_bounds(_compute_resolved_quantile(self.maxima[None], level))

    def compute_interval(self, level: float, simultaneous: bool) -> tuple[Floats, Floats]:
        compute = self.get_critical_values if simultaneous else self._compute_pointwise_critical
        return self.estimates.compute_interval(self.columns, *compute(level))

    def compute_single_step(self, columns: Ints) -> Floats:
        """Return the p-values of other columns against this family's maximum."""
        observed = self.orientation.to_replicate_scale(self.estimates.statistic[columns])
        below_count = np.searchsorted(
            np.sort(self.maxima), self.orientation.orient_values(observed)
        )
        return compute_p_values(len(self.maxima) - below_count, len(self.maxima))

    def compute_pooled_p_values(self, columns: Ints) -> Floats:
        """Return the p-values of any columns against all of this family's replicates."""
        upper, lower = self.pooled
        observed = self.orientation.to_replicate_scale(self.estimates.statistic[columns])
        thresholds = self.orientation.make_thresholds(observed, TIE_TOLERANCE, upper.unit)
        counts = upper.count_at_least(thresholds.upper) * (thresholds.upper < np.inf)
        counts += lower.count_at_least(-thresholds.lower) * (thresholds.lower > -np.inf)
        tail_count = 2 if self.orientation.is_equal_tailed else 1
        p_values = np.minimum(tail_count * compute_p_values(counts, upper.total), 1)
        # A one-sided statistic on the null's side of zero is no evidence against it.
        return np.where(thresholds.oriented > 0, p_values, 1)

    def _compute_pointwise_critical(self, level: float) -> tuple[Floats, Floats]:
        orientation, parts = self.orientation, []
        for chunk in make_slices(len(self.columns), count_storable_columns(self.replicates)):
            stored = collect_columns(self.replicates, self.columns[chunk], self.resampler)
            for rows in make_slices(len(stored), 256):
                if orientation.is_equal_tailed:
                    lower = -_compute_resolved_quantile(-stored[rows], (1 + level) / 2)
                    upper = _compute_resolved_quantile(stored[rows], (1 + level) / 2)
                    parts.append(orientation.to_statistic_scale(np.array([lower, upper])))
                else:
                    oriented = orientation.orient_values(stored[rows])
                    bounds = orientation.get_bounds(_compute_resolved_quantile(oriented, level))
                    parts.append(np.array(bounds))
        lower, upper = np.hstack(parts)
        return lower, upper


def _compute_resolved_quantile(replicates: Floats, level: float) -> Floats:
    """Return each row's critical value; infinity if the resamples don't resolve ``level``."""
    if not is_level_resolved(level, replicates.shape[1]):
        return np.full(len(replicates), np.inf)
    critical = compute_critical_values(replicates, level)
    return np.where(np.isnan(critical), np.inf, critical)
