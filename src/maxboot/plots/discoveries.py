"""Volcano and Manhattan plots."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes

from maxboot.plots.axes import ACCENT, CONTRAST, MUTED, escape_label, prepare_axes
from maxboot.utils.types import Floats, Ints, Mask, Names

MAX_LABELS = 5
MAX_BACKGROUND_POINTS = 50_000


@dataclass(frozen=True)
class Discoveries:
    """One entry for each column. ``strongest`` lists the columns to label."""

    names: Names
    p_pooled: Floats
    is_familywise: Mask
    is_discovery: Mask
    strongest: Ints
    alpha: float


def plot_discoveries(
    x: Floats | Ints, x_label: str, discoveries: Discoveries, title: str, ax: Axes | None
) -> Axes:
    """Plot the -log10 pooled p-value of each column against ``x``."""
    ax = prepare_axes(ax)
    height = -np.log10(discoveries.p_pooled)
    is_familywise, rate = discoveries.is_familywise, f"{100 * discoveries.alpha:g}%"
    is_discovery = discoveries.is_discovery & ~is_familywise
    background = np.flatnonzero(~is_discovery & ~is_familywise & np.isfinite(height))
    layers = [
        (_thin_points(background, height), MUTED, "not significant"),
        (np.flatnonzero(is_discovery), ACCENT, f"false discovery rate {rate}"),
        (np.flatnonzero(is_familywise), CONTRAST, f"familywise error rate {rate}"),
    ]
    area = 9 if len(x) > 100 else 25
    for rows, color, label in layers:
        if len(rows):
            ax.scatter(
                x[rows], height[rows], area, color, linewidths=0, rasterized=True, label=label
            )
    _label_points(ax, x, height, discoveries)
    ax.set(xlabel=x_label, ylabel="$-\\log_{10}$ pooled p-value", title=title)
    ax.legend(fontsize="small", loc="upper center", bbox_to_anchor=(0.5, -0.15), ncols=3)
    return ax


def _thin_points(rows: Ints, height: Floats) -> Ints:
    """Keep the highest points and a regular sample of the rest, which overlap anyway."""
    if len(rows) <= MAX_BACKGROUND_POINTS:
        return rows
    ordered, half = rows[np.argsort(-height[rows])], MAX_BACKGROUND_POINTS // 2
    return np.concatenate([ordered[:half], ordered[half :: len(rows) // half]])


def _label_points(ax: Axes, x: Floats | Ints, height: Floats, discoveries: Discoveries) -> None:
    """Label the strongest significant columns, on separate lines above the points."""
    is_significant = discoveries.is_familywise | discoveries.is_discovery
    rows = discoveries.strongest[is_significant[discoveries.strongest]][:MAX_LABELS]
    top = max(float(np.nanmax(height)), 1.0)
    midpoint = (np.nanmin(x) + np.nanmax(x)) / 2
    for rank, row in enumerate(rows[::-1]):
        ax.annotate(
            escape_label(discoveries.names[row], 24),
            (x[row], height[row]),
            (x[row], top * (1.05 + 0.06 * rank)),
            horizontalalignment="right" if x[row] > midpoint else "left",
            fontsize="small",
            arrowprops={"arrowstyle": "-", "color": MUTED, "linewidth": 0.5},
        )
    ax.set_ylim(0, top * (1.08 + 0.06 * len(rows)))
