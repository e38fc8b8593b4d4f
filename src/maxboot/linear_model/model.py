"""The specification of a linear model in arrays, shared by all outcomes."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from maxboot.utils.types import Floats, Ints

type StdError = Literal["HC1", "HC2", "HC3"]

LEVERAGE_POWERS = {"HC1": 0.0, "HC2": 0.5, "HC3": 1.0}
"""Residuals are multiplied by ``(1 - leverage) ** -power``."""


@dataclass(frozen=True)
class LinearModel:
    """A design, the contrasts to test, and the dependence between rows.

    Attributes
    ----------
    X : ndarray of shape (rows, coefficients)
        Finite values, with a constant column if there is an intercept. It may be rank deficient.
    contrasts : ndarray of shape (contrasts, coefficients)
        The linear combinations of coefficients to test.
    joint_sizes : tuple of int, optional
        The number of consecutive contrasts in each F test. By default each has a t test.
    absorb : tuple of ndarray
        The integer codes of each absorbed factor.
    sample_weight : ndarray, optional
        Non-negative weights. Rows with weight 0 are omitted.
    clusters : tuple of ndarray
        The codes 0, 1, ... of at most two clusterings. The first is the one resampled.
    std_error : {"HC1", "HC2", "HC3"}
        The sandwich estimator; with clusters, CR1, CR2 or CR3.
    """

    X: Floats
    contrasts: Floats
    joint_sizes: tuple[int, ...] | None = None
    absorb: tuple[Ints, ...] = ()
    sample_weight: Floats | None = None
    clusters: tuple[Ints, ...] = ()
    std_error: StdError = "HC2"

    @property
    def is_joint(self) -> bool:
        return self.joint_sizes is not None

    @cached_property
    def tests(self) -> list[slice]:
        """The rows of ``contrasts`` that each test involves."""
        sizes = self.joint_sizes or [1] * len(self.contrasts)
        stops = np.cumsum(sizes).tolist()
        return [slice(stop - size, stop) for size, stop in zip(sizes, stops, strict=True)]

    @cached_property
    def entries(self) -> Ints:
        """The pairs of contrasts whose covariance is needed: each test's upper triangle."""
        triangles = (np.triu_indices(test.stop - test.start) for test in self.tests)
        pairs = zip(self.tests, triangles, strict=True)
        return np.concatenate([test.start + np.column_stack(indices) for test, indices in pairs])

    @cached_property
    def units(self) -> Ints:
        """The resampling unit of each row: its cluster, or the row itself."""
        return self.clusters[0] if self.clusters else np.arange(len(self.X))

    @cached_property
    def n_units(self) -> int:
        return int(self.units.max()) + 1

    @cached_property
    def indicator_columns(self) -> Ints:
        """The non-constant 0/1 columns of ``X``."""
        is_one = self.X == 1
        is_binary = (is_one | (self.X == 0)).all(axis=0)
        return np.flatnonzero(is_binary & is_one.any(axis=0) & ~is_one.all(axis=0))

    @cached_property
    def cell_indicators(self) -> Floats:
        """The tested indicator columns, and those that contain one, such as its main effects."""
        indicators = self.X[:, self.indicator_columns]
        tested = indicators[:, self.contrasts[:, self.indicator_columns].any(axis=0)]
        return indicators[:, (indicators.T @ tested == tested.sum(axis=0)).any(axis=1)]
