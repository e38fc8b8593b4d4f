"""Significant local maxima of a density."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
lazy import pandas as pd
lazy from matplotlib.axes import Axes

from maxboot.core.inference.result import Result
from maxboot.kde.fit import DensityFit
from maxboot.utils.formatting import format_count
from maxboot.utils.types import Floats, Ints
lazy from maxboot.plots import densities


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Modes(Result):
    """Confirmed modes, ordered along the first axis. As an array, it is their locations.

    Attributes
    ----------
    locations : ndarray, shape (k, d)
        The significant local maxima of the estimate.
    heights : ndarray, shape (k,)
        The estimate at ``locations``.
    low, high : ndarray, shape (k, d)
        Corners of boxes. With probability ``level``, each contains a distinct true mode.
    unconfirmed : ndarray, shape (m, d)
        The other local maxima that are significantly above zero.
    """

    fit: DensityFit
    locations: Floats
    heights: Floats
    low: Floats
    high: Floats
    unconfirmed: Floats
    level: float

    def __len__(self) -> int:
        return len(self.locations)

    def __array__(self, dtype: np.dtype | None = None, copy: bool | None = None) -> Floats:
        return np.array(self.locations, dtype=dtype, copy=copy)

    @property
    def finding(self) -> str:
        text = (
            f"With {100 * self.level:g}% confidence, {self.fit.target} has at least "
            f"{format_count(len(self), 'mode')}."
        )
        if len(self.unconfirmed):
            text += f" Noise could explain {format_count(len(self.unconfirmed), 'other peak')}."
        return text

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each mode: its location, its height and its box."""
        columns = {"density": self.heights}
        for name, low, high in zip(
            self.fit.coordinates.names, self.low.T, self.high.T, strict=True
        ):
            columns |= {f"{name}_low": low, f"{name}_high": high}
        return self.fit.coordinates.make_table(self.locations, columns)

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the modes and their boxes on the density."""
        ax = densities.plot_density(
            self.fit.coordinates.make_ticks(),
            self.fit.compute_grid_densities(),
            self.fit.coordinates.names,
            None,
            ax,
        )
        return densities.plot_modes(
            ax, self.locations, self.heights, self.low, self.high, self.level
        )


def find_modes(source: Result, fit: DensityFit, level: float) -> Modes:
    """Return the local maxima whose prominence exceeds its critical value at ``level``."""
    half_width, lattice = fit.compute_half_width(level), fit.surface.lattice
    prominence, heights = fit.compute_critical_prominence(level), fit.surface.evaluate_at_nodes()
    peaks = _find_peaks(
        heights, min(float(fit.transform.shift_heights(0.0, half_width)), float(heights.max()))
    )
    confirmed = np.zeros(len(peaks), dtype=bool)
    boxes: list[Floats] = []
    for rank, peak in enumerate(peaks):
        contour_height = fit.transform.shift_heights(heights[tuple(peak)], -prominence)
        if not contour_height:
            if not rank:  # Every density has a global maximum.
                confirmed[0] = True
                boxes.append(np.outer([-np.inf, np.inf], np.ones(heights.ndim)))
            break
        components = ndimage.label(heights >= contour_height, np.ones((3,) * heights.ndim))[0]
        component = components[tuple(peak)]
        if component not in components[tuple(peaks[:rank].T)]:
            confirmed[rank] = True
            extent = ndimage.find_objects(components, component)[-1]
            boxes.append(lattice.get_positions(np.array([(s.start - 1, s.stop) for s in extent]).T))

    starts = lattice.get_positions(peaks)
    maxima, has_converged = fit.surface.ascend_gradient(starts, n_free=0)
    maxima = np.where(has_converged[:, None], maxima, starts)
    order = np.argsort(maxima[confirmed, 0])
    corners = fit.coordinates.to_input_units(np.array(boxes)[order])
    return Modes(
        fit=fit,
        locations=fit.coordinates.to_input_units(maxima[confirmed][order]),
        heights=fit.surface.evaluate_at(maxima[confirmed][order]) / fit.coordinates.volume,
        low=corners[:, 0],
        high=corners[:, 1],
        unconfirmed=fit.coordinates.to_input_units(maxima[~confirmed]),
        level=level,
        method=f"{source.method} A peak was confirmed if it exceeded a closed contour "
        "that separates it from all higher peaks by the critical value of the errors' range.",
        seed=source.seed,
        notes=source.notes,
    )


def _find_peaks(heights: Floats, min_height: float) -> Ints:
    """Return the nodes that are local maxima, highest first."""
    is_peak = (heights >= min_height) & (heights == ndimage.maximum_filter(heights, 3))
    return np.asarray(np.argwhere(is_peak)[np.argsort(-heights[is_peak], kind="stable")])
