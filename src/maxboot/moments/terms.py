"""One sample's term in a statistic, as a function of the totals of monomials of its variables.

``powers`` lists the monomials: (0,) counts the rows, (1,) sums x, (1, 1) sums xy. A term's shift
is ``factor * (value - center)``. Its gradient with respect to the totals gives each unit's
influence, and so the sandwich variance, in the sample and in every resample.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from maxboot.core.data.sources import Source
from maxboot.moments.correlation import CorrelationTerm
from maxboot.moments.row_weights import RowWeights
from maxboot.utils.types import Floats, Ints

type Powers = tuple[tuple[int, ...], ...]
type Term = AverageTerm | CorrelationTerm


@dataclass(frozen=True)
class AverageTerm:
    """The average of a source's rows."""

    source: Source
    center: Floats
    factor: Floats
    powers: ClassVar[Powers] = ((0,), (1,))
    has_common_variable: ClassVar[bool] = False

    def read_variables(self, rows: slice, columns: Ints) -> tuple[Floats, ...]:
        # Centered and scaled in float64, so that float32 is accurate enough afterward.
        values = self.source.read_block(rows, columns)
        values -= self.center[columns]
        values *= self.factor[columns]
        return (values,)

    def compute_gradient(self, totals: Sequence[Floats], columns: Ints) -> tuple[Floats, Floats]:
        """Return the shift, and its gradient with respect to ``totals``."""
        count, total = totals
        shift = total / count
        return shift, np.stack([-shift / count, 1 / count])


@dataclass(frozen=True)
class MeanTerm(AverageTerm):
    """An average for which the default bootstrap may flip the signs of the units.

    That needs half-samples to reveal any skew. They don't for products, all of which look symmetric
    if the sample lacks the tail of a shared factor, nor for unequal clusters, where a few dominate.
    """


@dataclass(frozen=True)
class RatioTerm(AverageTerm):
    """A sum of influences over a sum of row weights: one Newton step of an estimating equation."""

    row_weights: RowWeights
    powers: ClassVar[Powers] = ((0, 1), (1, 0))

    def read_variables(self, rows: slice, columns: Ints) -> tuple[Floats, ...]:
        return *super().read_variables(rows, columns), self.row_weights.get_block(rows, columns)
