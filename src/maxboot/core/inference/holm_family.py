"""Familywise error control from marginal tests: Holm's p-values and Bonferroni's intervals."""

from dataclasses import dataclass, replace
from typing import Protocol, Self

import numpy as np
from scipy.special import ndtr, ndtri

from maxboot.core.inference.estimates import Estimates
from maxboot.core.inference.quantiles import get_symmetric_bounds, orient_statistics
from maxboot.utils.types import Alternative, Floats, Ints


class MarginalTests(Protocol):
    """Tests that need no resamples, each valid for its own column."""

    def compute_p_values(self, columns: Ints, alternative: Alternative) -> Floats: ...

    def compute_interval(
        self, columns: Ints, level: float, alternative: Alternative
    ) -> tuple[Floats, Floats]: ...


@dataclass(frozen=True)
class NormalTests:
    """Tests from the normal limit of each statistic."""

    estimates: Estimates

    def compute_p_values(self, columns: Ints, alternative: Alternative) -> Floats:
        observed = orient_statistics(self.estimates.statistic[columns], alternative)
        return np.maximum(compute_normal_tail(observed, alternative), np.finfo(float).tiny)

    def compute_interval(
        self, columns: Ints, level: float, alternative: Alternative
    ) -> tuple[Floats, Floats]:
        bounds = get_symmetric_bounds(compute_normal_critical(level, alternative), alternative)
        return self.estimates.compute_interval(columns, *bounds)


@dataclass(frozen=True)
class HolmFamily:
    """Columns calibrated by their marginal tests."""

    tests: MarginalTests
    alternative: Alternative
    columns: Ints  # sorted
    max_fraction: float = 1.0
    """Columns selected from a pool by their data get at most their fraction of the error rate."""

    @property
    def p_value(self) -> Floats:
        return self.tests.compute_p_values(self.columns, self.alternative)

    @property
    def p_pooled(self) -> Floats:
        return self.p_value

    @property
    def p_adjusted(self) -> Floats:
        marginal = self.p_value
        order = np.argsort(marginal)
        adjusted = np.empty(len(order))
        adjusted[order] = np.maximum.accumulate(marginal[order] * np.arange(len(order), 0, -1))
        return np.minimum(adjusted, 1.0)

    def restrict_columns(self, columns: Ints) -> Self:
        return replace(self, columns=columns)

    def compute_interval(self, level: float, simultaneous: bool) -> tuple[Floats, Floats]:
        marginal_level = 1 - (1 - level) / len(self.columns) if simultaneous else level
        return self.tests.compute_interval(self.columns, marginal_level, self.alternative)


def compute_normal_tail(oriented: Floats | float, alternative: Alternative) -> Floats:
    return np.asarray((2 if alternative == "two-sided" else 1) * ndtr(-oriented))


def compute_normal_critical(level: float, alternative: Alternative) -> float:
    return float(-ndtri((1 - level) / (2 if alternative == "two-sided" else 1)))
