"""The fast double bootstrap (Davidson and MacKinnon, 2007), as a monotone map of the replicates.

The quantile map from second-level to first-level replicates measures how one level of resampling
distorts the statistic. Applying it again to the first level estimates the true distribution. The
map comes from the pooled replicates, so one map serves the maximum, each step of the step-down,
the marginal p-values and the false discovery rate.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtri, stdtrit

from maxboot.core.inference.pooled import PooledTails, Tail
from maxboot.core.resampling.replicates import Replicates
from maxboot.utils.types import Floats, Ints

MIN_KNOT_RANK, MIN_AVERAGED_COUNT = 4, 64
"""The map is tabulated down to the first rank, and extrapolated beyond tail means of the second."""
EXTRAPOLATION_KNOTS = 4
SLOPE_LIMITS = -0.8, 1.0
"""Limits on d log(correction) / d log(replicate), which keep the extrapolated map increasing."""


@dataclass(frozen=True)
class Refinement:
    """A request for one critical value for each tail and, optionally, the double bootstrap.

    ``second_level`` has one replicate, nested in it, for each of the first
    `get_pooled_resample_count` resamples. ``dof`` belongs to the Student distribution that the
    statistic has for Gaussian data, or is None if it has none. A method whose resampling depends
    on the set of columns supplies ``refine_subset``, which returns it for a subset of them.
    """

    dof: float | None
    second_level: Replicates | None = None
    refine_subset: Callable[[Ints], tuple[Replicates, Refinement]] | None = None


@dataclass(frozen=True)
class QuantileMap:
    """An increasing piecewise linear map from replicates to corrected replicates, fixing 0."""

    raw: Floats
    corrected: Floats
    is_double: bool

    @classmethod
    def from_pooled(cls, first: PooledTails, second: PooledTails | None, dof: float | None) -> Self:
        ranks = make_halving_ranks(first.upper.total // 4, MIN_KNOT_RANK)
        raw = np.array([tail.get_order_statistics(ranks) for tail in first]).reshape(2, -1)
        corrected = (
            np.array(list(map(_correct_tail, raw, first, second, strict=True))) if second else raw
        )
        if dof is not None:
            probabilities = ranks / first.upper.total
            # Noise in the map must not shrink a tail below its exact value for Gaussian data.
            corrected = np.maximum(corrected, np.minimum(raw, -stdtrit(dof, probabilities)))
            # A sample can show skew of the wrong sign, so the short tail stays at least normal.
            longer = corrected.max(axis=0)
            corrected = np.maximum(corrected, np.minimum(longer, -ndtri(probabilities)))
        upper, lower = map(_make_increasing_knots, raw, corrected, strict=True)
        knots = np.hstack([-lower[:, ::-1], np.zeros((2, 1)), upper])
        return cls(knots[0], knots[1], is_double=second is not None)

    def apply_map(self, replicates: Floats) -> Floats:
        return _interpolate_knots(replicates, self.raw, self.corrected)

    def invert_map(self, statistics: Floats) -> Floats:
        return _interpolate_knots(statistics, self.corrected, self.raw)


def make_halving_ranks(largest: int, smallest: int) -> Ints:
    """Return ``smallest`` times the powers of two, up to ``largest``, in decreasing order."""
    return smallest << np.arange((largest // smallest).bit_length())[::-1]


def _correct_tail(values: Floats, first: Tail, second: Tail) -> Floats:
    """Match tail means rather than single order statistics, which are several times as noisy."""
    available = min(first.total // 4, int(first.counts[1:].sum()), int(second.counts[1:].sum()))
    counts = make_halving_ranks(available, MIN_AVERAGED_COUNT)
    if not len(counts):
        return values
    source = second.average_largest(counts)
    correction = first.average_largest(counts) - source
    start = max(0, len(counts) - EXTRAPOLATION_KNOTS)
    slope = (correction[-1] - correction[start]) / max(source[-1] - source[start], 1e-9)
    logs = np.log(values.clip(np.finfo(float).tiny))
    extrapolation = np.clip(slope, *SLOPE_LIMITS) * (logs - source[-1]).clip(0)
    return np.asarray(values * np.exp(np.interp(logs, source, correction) + extrapolation))


def _make_increasing_knots(raw: Floats, corrected: Floats) -> Floats:
    """Return strictly increasing positive knots as (raw, corrected); the identity's if none."""
    # Tied replicates share one knot, with the largest of their corrections.
    is_knot = (raw > 0) & (np.diff(raw, append=np.inf) > 0)
    if not is_knot.any():
        return np.ones((2, 1))
    increasing = np.maximum.accumulate(corrected[is_knot]) * (1 + 1e-9 * np.arange(is_knot.sum()))
    return np.array([raw[is_knot], increasing])


def _interpolate_knots(values: Floats, source: Floats, target: Floats) -> Floats:
    """Interpolate linearly, and keep the ratio constant beyond the outer knots."""
    inner = np.clip(values, source[0], source[-1])
    ratio = np.where(values < 0, target[0] / source[0], target[-1] / source[-1])
    return np.asarray(np.interp(inner, source, target) + ratio * (values - inner))
