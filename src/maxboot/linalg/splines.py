"""B-splines on the unit interval, with knots that adapt to the data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from scipy.interpolate import BSpline

from maxboot.linalg.rows import Rows
from maxboot.utils.types import Floats, Ints

UNIFORM_FRACTION = 1 / 3
"""The fraction of the breaks that is spaced uniformly, so that gaps in the data have knots."""


@dataclass(frozen=True, eq=False)
class Splines:
    """The B-spline basis of one degree, with breaks that run from 0 to 1."""

    breaks: Floats
    degree: int

    @classmethod
    def from_data(cls, distinct: Floats, size: int, degree: int = 3) -> Self:
        """Put the breaks at quantiles of a mixture of the ``distinct`` values and a uniform."""
        ranks = np.linspace(0, 1, len(distinct))
        cdf = UNIFORM_FRACTION * distinct + (1 - UNIFORM_FRACTION) * ranks
        return cls(np.interp(np.linspace(0, cdf[-1], size - degree + 1), cdf, distinct), degree)

    @property
    def size(self) -> int:
        return len(self.breaks) + self.degree - 1

    @cached_property
    def knots(self) -> Floats:
        return np.pad(self.breaks, self.degree, mode="edge")

    @cached_property
    def centers(self) -> Floats:
        """The Greville abscissae, at which interpolation is well posed."""
        windows = np.lib.stride_tricks.sliding_window_view(self.knots[1:-1], self.degree)
        return np.asarray(windows.mean(axis=1))

    def make_design(self, points: Floats, derivative: int = 0) -> Rows:
        """Return each basis function, or its derivative, with ``degree + 1`` entries in a row."""
        lowest = self.degree - derivative
        knots = self.knots[derivative : len(self.knots) - derivative]
        # Extrapolation is enabled only to skip SciPy's slow bounds check.
        design = BSpline.design_matrix(points, knots, lowest, extrapolate=True)
        if derivative == 0:
            return design
        values, first = design.data.reshape(len(points), -1), design.indices[:: lowest + 1, None]
        for degree in range(lowest + 1, self.degree + 1):  # De Boor's recurrence for derivatives.
            starts = first + np.arange(degree) + self.degree - degree + 1
            slopes = degree * values / (self.knots[starts + degree] - self.knots[starts])
            values = -np.diff(slopes, prepend=0, append=0)
        return make_sparse_rows(values, first + np.arange(self.degree + 1), self.size)

    def make_grid(self, count: int) -> Floats:
        """Return ``count`` points from 0 to 1, with the density of the breaks."""
        ranks = np.linspace(0, 1, len(self.breaks))
        return np.asarray(np.interp(np.linspace(0, 1, count), ranks, self.breaks))


def make_sparse_rows(values: Floats, columns: Ints, n_columns: int) -> Rows:
    """Return the CSR array whose row i has ``values[i]`` in ``columns[i]``."""
    starts = np.arange(0, values.size + 1, values.shape[1], dtype=np.int32)
    parts = values.ravel(), columns.ravel().astype(np.int32), starts
    return sparse.csr_array(parts, shape=(len(values), n_columns))
