"""Densities as curves or maps. Three dimensions are shown by their maximum along the third."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from numpy.typing import NDArray

from maxboot.plots.axes import ACCENT, CONTRAST, MUTED, escape_label, prepare_axes

type Array = NDArray[Any]

MAX_MARKERS = 3000
COLORMAP = LinearSegmentedColormap.from_list("density", ["white", ACCENT])
LEGEND_STYLE: dict[str, Any] = {
    "frameon": False,
    "ncols": 3,
    "loc": "lower right",
    "bbox_to_anchor": (1, 1),
}
OPACITY = {"outer": 0.2, "inner": 0.6}


def plot_density(
    ticks: Sequence[Array], heights: Array, names: Array, points: Array | None, ax: Axes | None
) -> Axes:
    """Plot the estimate, with a subsample of the points."""
    ax = _prepare_labeled_axes(ticks, names, ax)
    markers = None if points is None else points[:: -(-len(points) // MAX_MARKERS)].T
    if len(ticks) == 1:
        ax.plot(ticks[0], heights, color=ACCENT, label="estimate")
        if markers is not None:
            ax.plot(markers[0], np.zeros_like(markers[0]), "|", color=MUTED, alpha=0.4)
        return ax
    shading = ax.contourf(*ticks[:2], _project_to_plane(heights), levels=12, cmap=COLORMAP)
    ax.figure.colorbar(shading, ax=ax, label="density")
    if markers is not None:
        ax.plot(*markers[:2], ".", color="black", markersize=2, alpha=0.3)
    return ax


def plot_band(ax: Axes, grid: Array, low: Array, high: Array, level: float) -> None:
    label = f"{100 * level:g}% simultaneous band"
    ax.fill_between(grid, low, high, color=ACCENT, alpha=0.2, linewidth=0, label=label)
    ax.legend(**LEGEND_STYLE)


def plot_regions(
    ticks: Sequence[Array],
    heights: Array,
    names: Array,
    thresholds: Mapping[str, float],
    ax: Axes | None,
) -> Axes:
    """Shade the inner and outer regions, and draw the contour of the estimated one."""
    if len(ticks) == 1:
        ax = plot_density(ticks, heights, names, None, ax)
        ax.axhline(thresholds["estimate"], color=CONTRAST)
        for name, opacity in OPACITY.items():
            inside = heights >= thresholds[name]
            ax.fill_between(ticks[0], heights, where=inside, color=ACCENT, alpha=opacity, lw=0)
    else:
        ax, projected = _prepare_labeled_axes(ticks, names, ax), _project_to_plane(heights)
        for name, opacity in OPACITY.items():
            ax.contourf(
                *ticks[:2], projected, [thresholds[name], np.inf], colors=ACCENT, alpha=opacity
            )
        ax.contour(*ticks[:2], projected, [thresholds["estimate"]], colors=CONTRAST)
    handles = [Patch(color=ACCENT, alpha=OPACITY[name], lw=0, label=name) for name in OPACITY]
    line = Line2D([], [], color=CONTRAST, label=f"height {thresholds['estimate']:.3g}")
    ax.legend(handles=[*handles, line], **LEGEND_STYLE)
    return ax


def plot_modes(
    ax: Axes, locations: Array, heights: Array, low: Array, high: Array, level: float
) -> Axes:
    """Mark each mode, with bars as wide as its box."""
    errors = np.array([locations - low, high - locations])
    errors[np.isinf(errors)] = np.nan
    is_curve = locations.shape[1] == 1
    ax.errorbar(
        locations[:, 0],
        heights if is_curve else locations[:, 1],
        xerr=errors[..., 0],
        yerr=None if is_curve else errors[..., 1],
        fmt="o",
        color=CONTRAST,
        label=f"modes, with {100 * level:g}% simultaneous bounds",
    )
    ax.legend(**LEGEND_STYLE)
    return ax


def plot_ridges(ax: Axes, points: Array, uncertainty: Array) -> Axes:
    markers = ax.scatter(points[:, 0], points[:, 1], c=uncertainty, s=8, cmap="inferno", vmin=0)
    ax.figure.colorbar(markers, ax=ax, label="ridge uncertainty (bandwidths)", location="bottom")
    return ax


def _prepare_labeled_axes(ticks: Sequence[Array], names: Array, ax: Axes | None) -> Axes:
    ax = prepare_axes(ax, (7.0, 4.5 if len(ticks) == 1 else 5.5))
    ax.set(xlabel=escape_label(names[0]), xlim=ticks[0][[0, -1]], ylabel="density")
    if len(ticks) > 1:
        ax.set(ylabel=escape_label(names[1]), ylim=ticks[1][[0, -1]])
    if len(ticks) > 2:
        ax.set_xlabel(f"{escape_label(names[0])} (highest density over {escape_label(names[2])})")
    return ax


def _project_to_plane(heights: Array) -> Array:
    return (heights if heights.ndim == 2 else heights.max(axis=2)).T
