"""The result of `screen`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from maxboot.core.data.options import check_positive
from maxboot.core.inference.inference import Inference
from maxboot.core.inference.result import make_read_only
from maxboot.utils.types import Columns, Floats, Names


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Screening(Inference):
    """An `Inference` about marginal associations."""

    def retained(self, strength: float, level: float = 0.95) -> Names:
        """Return the sure-screening set: the columns whose interval reaches ``strength``.

        With probability ``level`` it contains every column whose association is at least
        ``strength`` in absolute value. Excluded columns are always retained.
        """
        strength = check_positive(strength, "strength", or_zero=True)
        low, high = self.conf_int(level)
        return self.names[~((-strength < low) & (high < strength))]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class SeparatelyTestedScreening(Screening):
    """P-values from one analysis, and estimates and intervals from another, ``_estimation``.

    An interval is extended to zero unless its column is rejected.
    """

    _estimation: Inference
    _tests_correlation: bool

    @classmethod
    def from_parts(cls, tests: Inference, estimation: Inference, tests_correlation: bool) -> Self:
        notes = tuple(dict.fromkeys(tests.notes + estimation.notes))
        method = (
            f"For the intervals: {estimation.method} They were extended to zero where the test did "
            f"not reject. For the p-values and q-values: {tests.method}"
        )
        return replace(tests, notes=notes, method=method).as_kind(
            cls, _estimation=estimation, _tests_correlation=tests_correlation
        )

    @cached_property
    def estimate(self) -> Floats:
        return self._select_tested(self._estimation._estimates.estimate)

    @cached_property
    def std_error(self) -> Floats:
        return self._select_tested(self._estimation._estimates.std_error)

    @cached_property
    def statistic(self) -> Floats:
        statistic = self._estimation._estimates.statistic
        # Constant products have no standard error, which leaves the statistic of the test.
        return self._select_tested(
            np.where(np.isfinite(statistic), statistic, self._estimates.statistic)
        )

    def conf_int(self, level: float = 0.95, simultaneous: bool = True) -> tuple[Floats, Floats]:
        low, high = self._estimation.conf_int(level, simultaneous)
        # A column can have a test but no interval, if its products are constant.
        low, high = np.where(np.isnan(low), [[-np.inf], [np.inf]], [low, high])
        if self._tests_correlation:
            correlation_low, correlation_high = super().conf_int(level, simultaneous)
            low = np.where(
                (low <= 0) & (correlation_low > 0), self._convert_limit(correlation_low, low), low
            )
            high = np.where(
                (high >= 0) & (correlation_high < 0),
                self._convert_limit(correlation_high, high),
                high,
            )
        p_values = self.p_adjusted if simultaneous else self.p_value
        is_retained = p_values > 1 - level + 1e-12
        bounds = np.where(is_retained, [np.minimum(low, 0), np.maximum(high, 0)], [low, high])
        bounds[:, np.isnan(p_values)] = np.nan
        return make_read_only(bounds[0]), make_read_only(bounds[1])

    def get_critical_values(self, level: float = 0.95) -> tuple[Floats, Floats]:
        limits = np.array(self.conf_int(level)[::-1])
        is_unchanged = limits == self._estimation.conf_int(level)[::-1]
        with np.errstate(divide="ignore", invalid="ignore"):
            changed = np.where(
                limits == 0, self.statistic, (self.estimate - limits) / self.std_error
            )
        bounds = np.where(is_unchanged, self._estimation.get_critical_values(level), changed)
        return make_read_only(bounds[0]), make_read_only(bounds[1])

    def subset(self, columns: Columns) -> Self:
        return replace(super().subset(columns), _estimation=self._estimation.subset(columns))

    def _convert_limit(self, correlation_limit: Floats, covariance_limit: Floats) -> Floats:
        """Return a limit for the covariance that has the sign of ``correlation_limit``.

        It is that limit times a lower bound on ``sd(x) * sd(y)``. The bound allows the scale, on a
        logarithmic axis, the whole relative margin of the covariance.
        """
        correlation = self._select_shown(self._estimates.estimate)
        with np.errstate(all="ignore"):
            relative_margin = np.abs(covariance_limit / self.estimate - 1)
            scale = np.abs(self.estimate / correlation) * np.exp(-relative_margin)
            return np.asarray(correlation_limit * scale)
