"""Density ridges, with a bootstrap of the Hausdorff distance to the true ones."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes
lazy from scipy.sparse.csgraph import connected_components
lazy from scipy.spatial import KDTree

from maxboot.core.data.options import check_positive
from maxboot.core.inference.quantiles import compute_critical_values
from maxboot.core.inference.result import Result
from maxboot.kde import constants
from maxboot.kde.fit import DensityFit
from maxboot.kde.lattice import Lattice
from maxboot.kde.surface import Surface
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count
from maxboot.utils.types import Floats
lazy from maxboot.plots import densities


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Ridges(Result):
    """Points along the ridges of the log density. As an array, it is those points.

    Distances are in bandwidths: multiply by `Density.bandwidth` for each axis's own units.

    Attributes
    ----------
    points : ndarray, shape (m, d)
        Unordered points on the estimated ridges.
    heights : ndarray, shape (m,)
        The estimate at ``points``.
    uncertainty : ndarray, shape (m,)
        The ``level`` quantile of each point's distance to a replicate's ridge. It is large on
        spurious branches.
    radius : float
        With probability ``level``, every true ridge clearly above ``min_height`` runs within
        this distance of ``points``.
    """

    fit: DensityFit
    points: Floats
    heights: Floats
    uncertainty: Floats
    radius: float
    min_height: float
    level: float

    def __len__(self) -> int:
        return len(self.points)

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> Floats:
        return np.array(self.points, dtype=dtype, copy=copy)

    @property
    def finding(self) -> str:
        if not len(self):
            return f"No ridge reaches the height {self.min_height:.4g}."
        return (
            f"With {100 * self.level:g}% confidence, the ridges of {self.fit.target} run within "
            f"{self.radius:.3g} bandwidths of these {format_count(len(self), 'point')}. The median "
            f"point is uncertain by {np.median(self.uncertainty):.2g}."
        )

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each point, with its height and its uncertainty."""
        columns = {"density": self.heights, "uncertainty": self.uncertainty}
        return self.fit.coordinates.make_table(self.points, columns)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the ridges on the density, colored by their uncertainty."""
        ax = densities.plot_density(
            self.fit.coordinates.make_ticks(),
            self.fit.compute_grid_densities(),
            self.fit.coordinates.names,
            None,
            ax,
        )
        return densities.plot_ridges(ax, self.points, self.uncertainty)


def find_ridges(source: Result, fit: DensityFit, level: float, min_height: float | None) -> Ridges:
    if len(fit.coordinates.names) == 1:
        raise InputError("Ridges need two or three dimensions.", hint="In one, use modes().")
    heights = fit.surface.evaluate_at_nodes()
    threshold = max(
        float(fit.transform.shift_heights(0.0, fit.compute_half_width(level))),
        constants.RIDGE_HEIGHT_FRACTION * float(heights.max()),
    )
    if min_height is not None:
        threshold = check_positive(min_height, "min_height") * fit.coordinates.volume
    points = _trace_ridges(fit.surface, heights, threshold)

    required_count = round(constants.RIDGE_TAIL_RESAMPLES / (1 - level)) - 1
    n_resamples = min(fit.replicates.resampler.n_resamples, required_count)
    uncertainty: Floats = np.empty(0)
    radius = math.inf
    if len(points):
        replicates = fit.replicates.with_resample_count(n_resamples)
        statistic = partial(_compute_distances, points, replicates.lattice)
        distances = replicates.collect_statistics(statistic, spline=True)
        uncertainty = compute_critical_values(distances, level)
        # The ridge also runs between the sampled points.
        radius = math.hypot(
            compute_critical_values(distances.max(axis=0), level), constants.RIDGE_POINT_SPACING
        )
    return Ridges(
        fit=fit,
        points=fit.coordinates.to_input_units(points),
        heights=fit.surface.evaluate_at(points) / fit.coordinates.volume,
        uncertainty=uncertainty,
        radius=radius,
        min_height=threshold / fit.coordinates.volume,
        level=level,
        method=f"{source.method} Ridges of the log density were traced by subspace-constrained "
        f"mean shift, and again in {n_resamples:,} resamples; the radius is a quantile of the "
        "Hausdorff distance from the estimated ridge to a replicate's.",
        seed=source.seed,
        notes=source.notes,
    )


def _trace_ridges(surface: Surface, heights: Floats, threshold: float) -> Floats:
    """Ascend from the nodes above ``threshold``; keep one end point in each small cell."""
    stride = round(constants.RIDGE_START_SPACING[heights.ndim] / surface.lattice.spacing) or 1
    mesh = heights[(slice(None, None, stride),) * heights.ndim]
    points, has_converged = surface.ascend_gradient(
        surface.lattice.get_positions(stride * np.argwhere(mesh >= threshold)), n_free=1
    )
    points = points[has_converged & (surface.evaluate_at(points) >= threshold)]
    points = points[
        np.unique(np.floor(points / constants.RIDGE_POINT_SPACING), axis=0, return_index=True)[1]
    ]
    return _remove_short_components(points)


def _remove_short_components(points: Floats) -> Floats:
    """Remove the connected components that are too short for the kernel to resolve."""
    tree = KDTree(points)
    labels = connected_components(tree.sparse_distance_matrix(tree, constants.RIDGE_MAX_GAP))[1]
    spans = [np.linalg.norm(np.ptp(points[labels == label], axis=0)) for label in np.unique(labels)]
    return np.asarray(points[np.array(spans)[labels] >= constants.RIDGE_MIN_LENGTH])


def _compute_distances(points: Floats, lattice: Lattice, coefficients: Floats) -> Floats:
    """Return each point's distance to each replicate's ridge, shape (points, resamples)."""
    distances = []
    for replicate in coefficients:
        surface = Surface(lattice, replicate.astype(float))
        moved, has_converged = surface.ascend_gradient(points, n_free=1)
        distances.append(KDTree(moved[has_converged]).query(points)[0])
    return np.column_stack(distances)
