"""Sums over the risk sets of right-censored times, in linear time."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np

from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints, Mask

type Ties = Literal["efron", "breslow"]


@dataclass(frozen=True)
class RiskSets:
    """A matrix with a row for each event, which holds each observation's weight in its risk set.

    The weight is 1 while the observation is at risk in the event's stratum. Under Efron's method
    it is ``1 - k / d`` for the ``d`` tied events, in the ``k``-th of their risk sets.
    """

    order: Ints  # by stratum, then by decreasing time, with events last among equal times
    is_stratum_start: Mask  # in that order
    positions: Ints  # of the events, in that order
    tie_starts: Ints  # for each event, the position of the first event tied with it
    tie_ends: Ints  # and of the last
    fractions: Floats  # k / d

    @classmethod
    def from_times(cls, time: Floats, event: Mask, strata: Ints, ties: Ties) -> Self:
        order = np.lexsort((event, -time, strata))
        is_stratum_start = np.r_[True, np.diff(strata[order]) != 0]
        is_new_time = is_stratum_start | np.r_[True, np.diff(time[order]) != 0]
        positions = np.flatnonzero(event[order])
        groups = np.cumsum(is_new_time)[positions]
        starts = positions[np.searchsorted(groups, groups)]
        ends = positions[np.searchsorted(groups, groups, side="right") - 1]
        fractions = (positions - starts) / (ends + 1 - starts) * (ties == "efron")
        return cls(order, is_stratum_start, positions, starts, ends, fractions)

    @property
    def event_rows(self) -> Ints:
        return self.order[self.positions]

    def sum_at_risk(self, values: Floats) -> Floats:
        """Multiply by the matrix: map values of the observations to sums for the events."""
        sums = _sum_at_risk(
            np.ascontiguousarray(np.atleast_2d(values)),
            self.order, self.is_stratum_start, self.tie_starts, self.tie_ends, self.fractions,
        )  # fmt: skip
        return sums.reshape(*values.shape[:-1], sums.shape[1])

    def sum_over_events(self, values: Floats) -> Floats:
        """Multiply by the transpose: map values of the events to sums for the observations."""
        sums = _sum_over_events(
            np.ascontiguousarray(np.atleast_2d(values)),
            self.order, self.is_stratum_start, self.tie_starts, self.tie_ends, self.fractions,
        )  # fmt: skip
        return sums.reshape(*values.shape[:-1], sums.shape[1])

    def average_ties(self, values: Floats) -> Floats:
        """Replace each event's value by the mean over the events tied with it."""
        _, starts, counts = np.unique(self.tie_starts, return_index=True, return_counts=True)
        return np.repeat(np.add.reduceat(values, starts, axis=-1) / counts, counts, axis=-1)


@compile_kernel
def _sum_at_risk(
    values: Floats, order: Ints, is_start: Mask, starts: Ints, ends: Ints, fractions: Floats
) -> Floats:
    sums = np.empty((len(values), len(fractions)))
    exclusive, inclusive = np.empty(len(order)), np.empty(len(order))
    for vector in range(len(values)):
        total = 0.0
        for position in range(len(order)):
            exclusive[position] = total = 0.0 if is_start[position] else total
            inclusive[position] = total = total + values[vector, order[position]]
        for event, fraction in enumerate(fractions):
            with_ties, without_ties = inclusive[ends[event]], exclusive[starts[event]]
            sums[vector, event] = (1 - fraction) * with_ties + fraction * without_ties
    return sums


@compile_kernel
def _sum_over_events(
    values: Floats, order: Ints, is_start: Mask, starts: Ints, ends: Ints, fractions: Floats
) -> Floats:
    sums = np.empty((len(values), len(order)))
    for vector in range(len(values)):
        exclusive, inclusive = np.zeros(len(order)), np.zeros(len(order))
        for event, fraction in enumerate(fractions):
            inclusive[ends[event]] += (1 - fraction) * values[vector, event]
            exclusive[starts[event]] += fraction * values[vector, event]
        total = 0.0
        for position in range(len(order) - 1, -1, -1):
            sums[vector, order[position]] = total = total + inclusive[position]
            total = 0.0 if is_start[position] else total + exclusive[position]
    return sums
