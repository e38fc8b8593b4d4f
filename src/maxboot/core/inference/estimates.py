"""A method's estimates, and the pivot that links them to statistics and intervals."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

import numpy as np

from maxboot.core.data.exclusions import Exclusion
from maxboot.utils.types import Floats, Ints, Names


class Pivot(Protocol):
    """A statistic that decreases in the hypothesized value, and its inverse."""

    def compute_statistic(self, estimates: Estimates) -> Floats:
        """Return the statistic of every column at its null value."""

    def invert(
        self, estimates: Estimates, columns: Ints, lower: Floats | float, upper: Floats | float
    ) -> tuple[Floats, Floats]:
        """Return the range of values at which the statistic lies between the critical values."""


@dataclass(frozen=True)
class LinearPivot:
    """``(estimate - null) / scale``."""

    def compute_statistic(self, estimates: Estimates) -> Floats:
        return (estimates.estimate - estimates.null) / estimates.divisor

    def invert(
        self, estimates: Estimates, columns: Ints, lower: Floats | float, upper: Floats | float
    ) -> tuple[Floats, Floats]:
        estimate, divisor = estimates.estimate[columns], estimates.divisor[columns]
        return estimate - upper * divisor, estimate - lower * divisor


@dataclass(frozen=True)
class Estimates:
    """One entry for each column, in the input's order and units.

    ``scale`` replaces the standard error as the divisor of the statistic. ``excluded`` is keyed
    by column index.
    """

    names: Names
    estimate: Floats
    std_error: Floats
    null: Floats | float = 0.0
    scale: Floats | None = None
    excluded: dict[int, Exclusion] = field(default_factory=dict)
    pivot: Pivot = field(default_factory=LinearPivot)

    @property
    def divisor(self) -> Floats:
        return self.std_error if self.scale is None else self.scale

    @cached_property
    def statistic(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.pivot.compute_statistic(self)

    @property
    def usable(self) -> Ints:
        return np.delete(np.arange(len(self.names)), list(self.excluded))

    def get_statistic_spread(self, columns: Ints) -> Floats:
        """Return the approximate standard deviation of each statistic: 1 if it is studentized."""
        if self.scale is None:
            return np.ones(len(columns))
        return self.std_error[columns] / self.scale[columns]

    def compute_interval(
        self, columns: Ints, lower: Floats | float, upper: Floats | float
    ) -> tuple[Floats, Floats]:
        return self.pivot.invert(self, columns, lower, upper)
