"""The style that all plots share."""

from matplotlib.axes import Axes
lazy import matplotlib.pyplot as plt

ACCENT = "#0b6fa4"
CONTRAST = "#d1541b"
MUTED = "#858c93"


def prepare_axes(ax: Axes | None, size: tuple[float, float] = (7.0, 4.5)) -> Axes:
    """Return the caller's axes, or new ones of ``size`` inches."""
    if ax is None:
        ax = plt.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def escape_label(text: object, max_length: int = 40) -> str:
    """Truncate user text for a label, and keep it from being parsed as mathtext."""
    label = " ".join(str(text).split())
    if len(label) > max_length:
        label = label[: max_length - 1] + "…"
    return label.replace("$", r"\$")
