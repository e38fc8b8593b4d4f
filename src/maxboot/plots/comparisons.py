"""A heat map of the pairwise comparisons of `select`."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from numpy.typing import NDArray

from maxboot.plots.axes import ACCENT, CONTRAST, escape_label, prepare_axes

MAX_TICKS = 12


def plot_comparisons(
    ratios: NDArray[Any],
    labels: list[str],
    *,
    chosen: int,
    rejected_by: NDArray[Any],
    ax: Axes | None,
) -> Axes:
    """``ratios[k, m]`` is the distance from model k to model m over its critical value."""
    ax = prepare_axes(ax, (7.0, 5.5))
    colormap = LinearSegmentedColormap.from_list("decision", [ACCENT, "#f2f2f2", CONTRAST])
    image = ax.imshow(
        ratios.T.clip(1 / 4, 4),
        origin="lower",
        aspect="auto",
        cmap=colormap,
        norm=LogNorm(1 / 4, 4),
    )
    colorbar = ax.figure.colorbar(image, ax=ax, label="distance / critical value (above 1 rejects)")
    colorbar.set_ticks([0.25, 0.5, 1, 2, 4], labels=["0.25", "0.5", "1", "2", "4"])
    colorbar.minorticks_off()

    rejected = np.flatnonzero(rejected_by >= 0)
    ax.plot(rejected, rejected_by[rejected], "kx", markersize=4, label="strongest rejection")
    ax.axvline(chosen, color="black", linewidth=1, label=f"chosen: {escape_label(labels[chosen])}")
    ticks = range(0, len(labels), -(-len(labels) // MAX_TICKS))
    texts = [escape_label(labels[tick]) for tick in ticks]
    ax.set_xticks(ticks, texts, rotation=60, ha="right", fontsize="small")
    ax.set_yticks(ticks, texts, fontsize="small")
    ax.set(xlabel="model under test", ylabel="larger model", title="Smallest accepted model")
    ax.legend(loc="lower right", fontsize="small")
    return ax
