"""A series with its decoded hidden states."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import NDArray

from maxboot.plots.axes import escape_label, prepare_axes
from maxboot.utils.types import Floats, Ints

MAX_MARKERS = 20_000
MAX_LEGEND_COLUMNS = 5


def plot_states(
    times: NDArray[Any],
    values: Floats,
    states: Ints,
    means: Floats,
    labels: tuple[object, object],
    ax: Axes | None,
) -> Axes:
    """Plot ``values`` colored by state, with a horizontal line at each of the states' ``means``."""
    ax = prepare_axes(ax, (9.0, 4.0))
    rows = np.argsort(times, kind="stable")[:: -(-len(times) // MAX_MARKERS)]
    times, values, states = times[rows], values[rows], states[rows]
    colormap = colormaps["tab10" if len(means) <= 10 else "tab20"]
    for state in range(len(means)):
        is_member = states == state
        style: dict[str, Any] = {
            "markersize": 4,
            "color": colormap(state),
            "label": f"state {state}",
        }
        ax.axhline(means[state], color=colormap(state), linewidth=0.8)
        ax.plot(times[is_member], values[is_member], ".", **style)
    ax.set(xlabel=escape_label(labels[0]), ylabel=escape_label(labels[1]))
    ax.legend(frameon=False, ncols=MAX_LEGEND_COLUMNS, loc="lower right", bbox_to_anchor=(1, 1))
    return ax
