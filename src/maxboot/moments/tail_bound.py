"""A bound on how far a mean can be in the direction of a tail that the sample has mostly missed.

No resample has values beyond the sample's. Among many independent columns some show the tail, and
raise the critical value of all. With few, the bound comes from a shifted lognormal distribution,
whose shape the bulk of the sample reveals. It can only widen intervals and raise p-values.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import ndtr, ndtri

from maxboot.core.data.sources import Source, get_block_shape
from maxboot.core.inference.estimates import Estimates
from maxboot.core.inference.holm_family import HolmFamily
from maxboot.core.resampling.executors import Executor
from maxboot.moments.lognormal import LognormalFit, fit_lognormal
from maxboot.utils.chunking import make_slices
from maxboot.utils.types import Alternative, Floats, Ints

PILOT_COLUMNS = 32
MAX_EFFECTIVE_COLUMNS, MAX_EFFECTIVE_EXTREME_COLUMNS = 3, 10
"""With more effectively independent columns, the bootstrap alone holds the error rate."""
EXTREME_LOG_VARIANCE = 1.5
"""A median above this is extreme. Exponential columns have about 1, and need no joint bound."""
Z_GRID = np.linspace(0, 12, 97)


@dataclass(frozen=True)
class TailTests:
    """Tests on the side of the long tail. On the other side they constrain nothing.

    Simultaneous tests add ``z_offset`` to the normal quantile. Their margins, in standard errors,
    are at least ``min_margins``, which is tabulated on `Z_GRID`.
    """

    estimates: Estimates
    columns: Ints  # sorted
    fit: LognormalFit  # of ``columns``
    z_offset: float = 0.0
    min_margins: Floats | None = None

    def compute_p_values(self, columns: Ints, alternative: Alternative) -> Floats:
        fit = self.fit.select_columns(np.searchsorted(self.columns, columns))
        distance = fit.sign * (self.estimates.null - self.estimates.estimate)[columns]
        low, high = np.zeros(len(columns)), np.full(len(columns), 8.0)
        for _ in range(24):
            middle = (low + high) / 2
            is_rejected = self._compute_margin(fit, columns, middle) < distance
            low, high = np.where(is_rejected, middle, low), np.where(is_rejected, high, middle)
        opposite_sign = {"two-sided": 0, "greater": 1, "less": -1}[alternative]
        p_values = ndtr(-low) * (2 if alternative == "two-sided" else 1)
        return np.where((distance > 0) & (fit.sign != opposite_sign), p_values, 0)

    def compute_interval(
        self, columns: Ints, level: float, alternative: Alternative
    ) -> tuple[Floats, Floats]:
        fit = self.fit.select_columns(np.searchsorted(self.columns, columns))
        z = max(-ndtri((1 - level) / (2 if alternative == "two-sided" else 1)), 0)
        limit = self.estimates.estimate[columns] + fit.sign * self._compute_margin(fit, columns, z)
        return np.where(fit.sign < 0, limit, np.inf), np.where(fit.sign > 0, limit, -np.inf)

    def _compute_margin(self, fit: LognormalFit, columns: Ints, z: Floats | float) -> Floats:
        margin = fit.compute_margin(z + self.z_offset)
        if self.min_margins is None:
            return margin
        minimum = np.interp(z + self.z_offset, Z_GRID, self.min_margins)
        return np.asarray(np.maximum(margin, minimum * self.estimates.std_error[columns]))


@dataclass(frozen=True, kw_only=True)
class TailFamily(HolmFamily):
    """Marginal ``tests``, and ``joint_tests`` in place of Holm's and Bonferroni's adjustments."""

    joint_tests: TailTests

    @property
    def p_adjusted(self) -> Floats:
        return self.joint_tests.compute_p_values(self.columns, self.alternative)

    def compute_interval(self, level: float, simultaneous: bool) -> tuple[Floats, Floats]:
        tests = self.joint_tests if simultaneous else self.tests
        return tests.compute_interval(self.columns, level, self.alternative)


def fit_tail_bounds(
    source: Source,
    estimates: Estimates,
    alternative: Alternative,
    executor: Executor,
    columns: Ints,
) -> TailFamily | None:
    """Return tests for those of ``columns`` that need a bound. Whole columns are read at once."""
    pilot = columns[:: -(-len(columns) // PILOT_COLUMNS)]
    squared_correlation = _estimate_squared_correlation(source, pilot)
    effective_count = len(columns) / (1 + (len(columns) - 1) * squared_correlation)
    if effective_count >= MAX_EFFECTIVE_EXTREME_COLUMNS:
        return None
    pilot_fit = fit_lognormal(source, pilot)
    is_extreme = len(columns) > 1 and (
        np.median(pilot_fit.log_variance * pilot_fit.is_adequate) > EXTREME_LOG_VARIANCE
    )
    if effective_count >= MAX_EFFECTIVE_COLUMNS and not is_extreme:
        return None
    width = get_block_shape(*source.shape)[1]
    chunks = [columns[chunk] for chunk in make_slices(len(columns), width)]
    parts = executor.map_tasks(partial(fit_lognormal, source), chunks, "Reading", portable=True)
    fit = LognormalFit(*np.concatenate(list(parts), axis=1))
    is_bounded = (fit.sign if is_extreme else fit.is_adequate) != 0
    if not is_bounded.any():
        return None
    tests = joint_tests = TailTests(estimates, columns[is_bounded], fit.select_columns(is_bounded))
    if is_extreme:
        # The columns that look mildest are those that err, so all get the median margin. The
        # maximum of equicorrelated normals is shifted by that of their independent parts.
        expected_maximum = -ndtri(0.625 / (len(columns) + 0.25))
        z_offset = float(np.sqrt(1 - squared_correlation**0.5) * expected_maximum)
        with np.errstate(invalid="ignore"):
            margins = pilot_fit.compute_margin(Z_GRID[:, None]) / estimates.std_error[pilot]
        min_margins = np.median(margins.clip(max=1e30), axis=1)
        joint_tests = replace(tests, z_offset=z_offset, min_margins=min_margins)
    return TailFamily(tests, alternative, tests.columns, joint_tests=joint_tests)


def _estimate_squared_correlation(source: Source, columns: Ints) -> float:
    """Return the mean squared rank correlation between different columns, less its bias."""
    if len(columns) == 1:
        return 1.0
    values = source.read_block(slice(None), columns)
    is_missing = np.isnan(values)
    ranks = np.array([np.searchsorted(np.sort(column), column) for column in values.T], float).T
    ranks = np.where(is_missing, 0, ranks - ranks.mean(axis=0, where=~is_missing))
    ranks /= np.linalg.norm(ranks, axis=0)
    count, bias = len(columns), 1 / (len(values) - 1)
    mean_square = (np.sum((ranks.T @ ranks) ** 2) - count) / (count * (count - 1))
    return float(np.clip((mean_square - bias) / (1 - bias), 0, 1))
