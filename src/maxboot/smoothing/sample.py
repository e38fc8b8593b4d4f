"""The data of one curve, with the dependence structure of its noise."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from maxboot.linalg.rows import Rows
from maxboot.selection.residuals import Residuals
from maxboot.smoothing.arma import ArmaNoise
from maxboot.smoothing.axes import Axis
from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats, Ints

MIN_DISTINCT = 5
MIN_ROWS = {1: 15, 2: 50, 3: 150}
DECIMALS = 11
"""Coordinates in the unit interval that agree to this many decimals are tied."""


@dataclass(frozen=True, eq=False)
class Sample:
    """Points in the unit cube, each axis's sorted distinct values, and the centered response.

    With controls, ``y`` is adjusted for them, and ``control_leverage`` is their leverage.
    """

    axes: tuple[Axis, ...]
    points: Floats
    distinct: tuple[Floats, ...]
    y: Floats
    mean: float
    name: str
    clusters: Ints | None = None
    arma: ArmaNoise | None = None
    control_leverage: Floats | float = 0.0

    @classmethod
    def from_arrays(cls, x: dict[str, Floats], origins: list[Any], y: Floats, name: str) -> Self:
        if len(y) < MIN_ROWS[len(x)]:
            message = f"x must have at least {MIN_ROWS[len(x)]} rows; got {len(y)}."
            raise InputError(message, parameter="x", value=len(y))
        if np.ptp(y) == 0:
            raise InputError(f"y is constant at {y[0]:g}.", parameter="y")
        axes = tuple(
            Axis(label, float(column.min()), float(column.max()), origin)
            for (label, column), origin in zip(x.items(), origins, strict=True)
        )
        units = [(x[axis.name] - axis.low) / (axis.span or 1) for axis in axes]
        distinct = tuple(map(_find_distinct, axes, units, strict=True))
        if len(axes) > 1 and np.linalg.eigvalsh(np.corrcoef(units))[0] < 1e-8:
            message, hint = "The columns of x are collinear.", "Leave one of them out."
            raise InputError(message, parameter="x", hint=hint)
        mean = float(y.mean())
        return cls(axes, np.column_stack(units), distinct, y - mean, mean, name)

    def with_clusters(self, labels: Ints) -> Self:
        return replace(self, clusters=np.unique(labels, return_inverse=True)[1])

    @cached_property
    def min_scale(self) -> float:
        """The size of a fit's rounding errors, and so a lower bound on the noise scale."""
        return 1e-7 * float(np.abs(self.y).max())

    def clip_scales(self, scales: Floats) -> Floats:
        return np.where(np.abs(scales) < self.min_scale, self.min_scale, scales)

    def whiten_values(self, values: Floats) -> Floats:
        return values if self.arma is None else self.arma.whiten_values(values)

    def whiten_residuals(self, residuals: Residuals) -> Residuals:
        """Return the innovations, with the controls' leverage taken off their remainders."""
        remainders = (residuals.remainders - self.control_leverage).clip(0)
        return Residuals(self.whiten_values(residuals.values), remainders)

    def compute_loadings(self, features: Rows) -> Rows:
        """Return the coefficients of the innovations in ``features.T @ noise``."""
        return features if self.arma is None else self.arma.compute_loadings(features)

    @cached_property
    def cluster_width(self) -> float:
        """The fraction of the distinct x values that a typical cluster spans on its widest axis."""
        if self.clusters is None:
            return 0.0
        sizes, widths = np.bincount(self.clusters), []
        for distinct, x in zip(self.distinct, self.points.T, strict=True):
            ranks = np.searchsorted(distinct, x.round(DECIMALS)) / len(distinct)
            centers = np.bincount(self.clusters, ranks) / sizes
            widths.append(np.sqrt(12 * np.mean((ranks - centers[self.clusters]) ** 2)))
        return float(max(widths))

    @cached_property
    def n_units(self) -> int:
        """The effective number of independent rows, for resolving detail along x."""
        if self.clusters is None:
            return len(self.y)
        n_clusters = int(self.clusters.max()) + 1
        return min(len(self.y), round(n_clusters * max(1, self.cluster_width * n_clusters)))


def _find_distinct(axis: Axis, unit: Floats) -> Floats:
    distinct = np.unique(unit.round(DECIMALS))
    if len(distinct) < MIN_DISTINCT:
        raise InputError(
            f"{axis.name} must have at least {MIN_DISTINCT} distinct values; got {len(distinct)}.",
            parameter="x",
            hint="Compare the groups with maxboot.means instead.",
        )
    return distinct
