"""Estimates with their confidence intervals, one on each line."""

import numpy as np
from matplotlib.axes import Axes

from maxboot.plots.axes import ACCENT, MUTED, escape_label, prepare_axes
from maxboot.utils.types import Floats, Mask, Names

MAX_ERROR_RATIO = 20
"""Beyond this ratio of standard errors, a common axis would shrink some intervals to points."""


def plot_intervals(
    names: Names,
    estimate: Floats,
    interval: tuple[Floats, Floats],
    null: Floats,
    *,
    std_error: Floats,
    significant: Mask,
    title: str,
    label: str,
    ax: Axes | None,
) -> Axes:
    ax = prepare_axes(ax, (7.0, 2.1 + 0.2 * len(names)))
    lines, bounds = np.arange(len(names)), np.array(interval)
    if std_error.max() > MAX_ERROR_RATIO * std_error.min() > 0:
        estimate, bounds = (estimate - null) / std_error, (bounds - null) / std_error
        null, label = np.zeros(len(names)), f"{label},\nin standard errors from the null"
    values = np.concatenate([estimate, null, *bounds])
    finite = values[np.isfinite(values)]
    margin = 0.05 * (np.ptp(finite) or 1.0)
    limits = finite.min() - margin, finite.max() + margin
    low, high = np.clip(bounds, *limits)  # An unbounded side runs to the edge.

    ax.vlines(null, lines - 0.5, lines + 0.5, color="black", linewidth=0.8)
    layers = (significant, ACCENT, "significant"), (~significant, MUTED, "not significant")
    for rows, color, legend_label in layers:
        if rows.any():
            ax.hlines(lines[rows], low[rows], high[rows], color=color)
            ax.plot(estimate[rows], lines[rows], "o", color=color, markersize=4, label=legend_label)
    ax.set_yticks(lines, [escape_label(name) for name in names])
    ax.set(xlim=limits, ylim=(len(names) - 0.5, -0.5), xlabel=label)
    ax.set_title(title, pad=22)  # Leaves a line for the legend, clear of the intervals.
    ax.legend(
        fontsize="small",
        loc="lower center",
        bbox_to_anchor=(0.5, 1),
        ncols=2,
        frameon=False,
        borderaxespad=0,
    )
    return ax
