"""A fitted curve or surface with its band."""

from typing import Any

from matplotlib.axes import Axes
from numpy.typing import NDArray

from maxboot.plots.axes import ACCENT, MUTED, escape_label, prepare_axes

MAX_POINTS = 20_000
GROUP_LINE_ID = "group"


def plot_curve(
    grid: Any,
    estimate: NDArray[Any],
    band: tuple[NDArray[Any], NDArray[Any]],
    data: tuple[Any, NDArray[Any]] | None,
    *,
    labels: tuple[str, str],
    level: float,
    ax: Axes | None,
    group: tuple[int, str] | None = None,
) -> Axes:
    """Without ``data``, zero is marked. ``group`` is the index and label of one of several."""
    ax = prepare_axes(ax)
    band_label = f"{100 * level:g}% simultaneous band"
    color = ACCENT if group is None else f"C{group[0]}"
    if data is None:
        ax.axhline(0, color="black", linewidth=0.8)
    else:
        _plot_points(ax, *data, MUTED if group is None else color)
    ax.fill_between(grid, *band, color=color, alpha=0.25, lw=0, label=band_label)
    ax.set(xlabel=escape_label(labels[0]), ylabel=escape_label(labels[1], 60))
    if group is None:
        ax.plot(grid, estimate, color=color, label="fit")
        ax.legend(fontsize="small")
    else:
        ax.plot(grid, estimate, color=color, label=escape_label(group[1]), gid=GROUP_LINE_ID)
        lines = [line for line in ax.lines if line.get_gid() == GROUP_LINE_ID]
        ax.legend(handles=lines, title=f"{band_label}s", fontsize="small", title_fontsize="small")
    return ax


def plot_surface(
    ticks: tuple[Any, Any],
    estimate: NDArray[Any],
    data: tuple[Any, Any],
    *,
    labels: tuple[str, str, str],
    title: str,
    ax: Axes | None,
) -> Axes:
    ax = prepare_axes(ax, (6.5, 5.0))
    filled = ax.contourf(*ticks, estimate.T, levels=14)
    ax.figure.colorbar(filled, ax=ax, label=escape_label(labels[2], 60))
    _plot_points(ax, *data, "white")
    ax.set(
        xlabel=escape_label(labels[0]),
        ylabel=escape_label(labels[1]),
        title=escape_label(title, 60),
    )
    return ax


def _plot_points(ax: Axes, x: Any, y: Any, color: str) -> None:
    step = -(-len(y) // MAX_POINTS)
    label = "data" if step == 1 else f"data (1 row in {step})"
    size = 4 if len(y) < 1000 else 1.5
    ax.plot(x[::step], y[::step], ".", color=color, ms=size, alpha=0.6, zorder=1, label=label)
