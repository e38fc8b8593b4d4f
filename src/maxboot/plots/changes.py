"""Plot of series with their change points."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from maxboot.plots.axes import ACCENT, CONTRAST, MUTED, escape_label, prepare_axes

MAX_BINS = 4000


def plot_changes(
    series: NDArray[Any],
    names: Sequence[object],
    index: Any,
    *,
    knots: NDArray[Any],
    curves: Sequence[NDArray[Any]],
    curve_label: str,
    intervals: NDArray[Any],
    level: float,
    is_adjusted: bool,
    ax: Axes | None = None,
) -> Axes:
    """Plot each column with its fitted ``curves``, given at rows ``knots``, and the intervals."""
    ax = prepare_axes(ax, (8.0, 4.5))
    time, time_label = _get_time_axis(index, len(series))
    labels = [escape_label(name) for name in names]
    y_label = ["seasonally adjusted"] if is_adjusted else []
    if len(names) > 1:
        low = np.nanmin(series, axis=0)
        span = np.nanmax(series, axis=0) - low
        span[span == 0] = 1
        offsets = -1.1 * np.arange(len(names))
        series, *curves = ((values - low) / span + offsets for values in (series, *curves))
        ax.set_yticks(offsets + 0.5, labels)
    else:
        y_label = labels + y_label
    ax.set_ylabel(", ".join(y_label))

    for column in series.T:
        rows = _find_extreme_rows(column)
        ax.plot(time[rows], column[rows], color=MUTED, linewidth=0.7)
    if names:
        lines = ax.plot(time[knots], np.hstack(curves), color=ACCENT)
        lines[0].set_label(curve_label)
    if len(intervals):
        starts, stops = time[intervals[:, 0] - 1], time[intervals[:, 1]]
        ax.broken_barh(
            list(zip(starts, stops - starts, strict=True)),
            (0, 1),
            transform=ax.get_xaxis_transform(),
            color=CONTRAST,
            alpha=0.2,
            label=f"{100 * level:g}% simultaneous interval",
        )
    ax.set_xlabel(time_label)
    if names:
        ax.legend(frameon=False, ncols=2, loc="lower right", bbox_to_anchor=(1, 1))
    return ax


def _get_time_axis(index: Any, n_rows: int) -> tuple[NDArray[Any], str]:
    """Return the row labels if they are increasing numbers or dates, and otherwise positions."""
    if hasattr(index, "to_timestamp"):
        index = index.to_timestamp()
    if index is None or index.dtype.kind not in "iufM" or not index.is_monotonic_increasing:
        return np.arange(n_rows), "row"
    time = index.tz_localize(None) if index.dtype.kind == "M" else index
    return np.asarray(time), "" if index.name is None else escape_label(index.name)


def _find_extreme_rows(column: NDArray[Any]) -> NDArray[Any]:
    """Return the rows of the minimum and maximum in each bin, which give the same plot."""
    size = -(-len(column) // MAX_BINS)
    bins = column[: len(column) // size * size].reshape(-1, size)
    picks = np.column_stack([bins.argmin(axis=1), bins.argmax(axis=1)])
    return np.unique(np.append(picks + size * np.arange(len(picks))[:, None], len(column) - 1))
