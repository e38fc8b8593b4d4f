"""Effects along the levels of a factor, as in an event study."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from maxboot.plots.axes import ACCENT, MUTED, escape_label, prepare_axes
from maxboot.utils.types import Floats


def plot_levels(
    levels: list[Any],
    estimate: Floats,
    interval: tuple[Floats, Floats],
    *,
    factor: Any,
    outcome: Any,
    level: float,
    ax: Axes | None = None,
) -> Axes:
    """Draw the estimates and their band. The first of ``levels`` is the baseline."""
    ax = prepare_axes(ax)
    numbers = pd.to_numeric(pd.Series(levels, dtype=object), errors="coerce").to_numpy(float)
    is_numeric = np.isfinite(numbers).all()
    positions = numbers if is_numeric else np.arange(len(levels), dtype=float)
    order = np.argsort(positions)
    ax.axhline(0, color=MUTED, linewidth=0.8)
    ax.plot(positions[order], estimate[order], marker="o", color=ACCENT, label="Estimate")
    # An open side of a one-sided band is drawn to the edge of the finite values.
    values = np.r_[estimate, *interval]
    finite = values[np.isfinite(values)]
    margin = 0.1 * np.ptp(finite)
    low, high = np.clip(interval, finite.min() - margin, finite.max() + margin)[:, order]
    label = f"{100 * level:g}% simultaneous band"
    ax.fill_between(positions[order], low, high, color=ACCENT, alpha=0.2, linewidth=0, label=label)
    if not is_numeric:
        ax.set_xticks(positions, [escape_label(value) for value in levels])
    ax.set_xlabel(escape_label(factor))
    ax.set_ylabel(f"{escape_label(outcome)}, relative to {escape_label(levels[0])}")
    ax.legend(frameon=False)
    return ax
