"""A heat map of a symmetric matrix of statistics."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from numpy.typing import NDArray

from maxboot.plots.axes import escape_label, prepare_axes

MAX_LABELS = 40
MAX_CELLS = 250


def plot_matrix(
    names: NDArray[Any],
    statistics: NDArray[Any],
    significant: NDArray[np.bool_],
    level: float,
    ax: Axes | None,
) -> Axes:
    ax = prepare_axes(ax, (7.0, 6.0))
    order = len(names)
    shown = np.where(significant | ~np.tri(order, k=-1, dtype=bool), statistics, np.nan)
    limit = np.abs(shown[np.isfinite(shown)]).max(initial=1e-300)
    image = ax.imshow(
        _downsample_matrix(np.clip(shown, -limit, limit)),
        cmap=colormaps["RdBu_r"].with_extremes(bad="white"),
        vmin=-limit,
        vmax=limit,
        extent=(-0.5, order - 0.5, order - 0.5, -0.5),
        interpolation="nearest",
    )
    ax.figure.colorbar(image, ax=ax, label="Statistic", shrink=0.8)
    ticks = np.arange(0, order, -(-order // MAX_LABELS))
    labels = [escape_label(name, 20) for name in names[ticks]]
    ax.set_xticks(ticks, labels, rotation=90, fontsize="small")
    ax.set_yticks(ticks, labels, fontsize="small")
    significant_count = int(np.triu(significant).sum())
    ax.set_title(
        f"Above the diagonal: every entry\n"
        f"Below: the {significant_count:,} significant at a familywise {100 * (1 - level):.3g}%"
    )
    return ax


def _downsample_matrix(matrix: NDArray[Any]) -> NDArray[Any]:
    """Downsample by the largest absolute value, so that an isolated entry remains visible."""
    starts = np.arange(0, len(matrix), -(-len(matrix) // MAX_CELLS))
    high = np.fmax.reduceat(np.fmax.reduceat(matrix, starts, axis=0), starts, axis=1)
    low = np.fmin.reduceat(np.fmin.reduceat(matrix, starts, axis=0), starts, axis=1)
    return np.where(high >= -low, high, low)
