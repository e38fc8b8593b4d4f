"""A bar chart of the statistics of selected and unselected columns."""

import numpy as np
from matplotlib.axes import Axes

from maxboot.plots.axes import ACCENT, MUTED, escape_label, prepare_axes
from maxboot.utils.types import Floats, Mask, Names


def plot_strengths(names: Names, statistics: Floats, selected: Mask, ax: Axes | None) -> Axes:
    ax = prepare_axes(ax, (7.0, 1.8 + 0.25 * len(names)))
    positions = np.arange(len(names))
    for rows, color, label in (selected, ACCENT, "selected"), (~selected, MUTED, "not selected"):
        if rows.any():
            ax.barh(positions[rows], statistics[rows], color=color, label=label)
    ax.set_yticks(positions, [escape_label(name) for name in names])
    ax.set(ylim=(len(names) - 0.5, -0.5), xlabel="Absolute t statistic, given the selected columns")
    ax.legend(fontsize="small", loc="lower right")
    return ax
