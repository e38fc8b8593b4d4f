"""The result of `density`."""

from dataclasses import dataclass

lazy import pandas as pd
lazy from matplotlib.axes import Axes

from maxboot.core.inference.result import SUMMARY_ROWS, Result
from maxboot.kde.fit import DensityFit
from maxboot.kde.level_sets import LevelSet, find_level_set
from maxboot.kde.modes import Modes, find_modes
from maxboot.kde.ridges import Ridges, find_ridges
from maxboot.utils.formatting import format_count
from maxboot.utils.types import Data, Floats, Names
lazy from maxboot.plots import densities


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Density(Result):
    """A kernel density estimate and its bootstrap calibration.

    Attributes
    ----------
    names : ndarray, shape (d,)
        The column names.
    bandwidth : ndarray, shape (d,)
        The Gaussian kernel's standard deviation on each axis.
    points : ndarray, shape (n, d)
        The rows that were used.
    """

    fit: DensityFit
    names: Names
    bandwidth: Floats
    points: Floats

    def predict(self, grid: Data) -> Floats:
        """Return the estimate at each point of ``grid``, whose last axis holds the coordinates."""
        return self.fit.compute_heights(grid, "grid") / self.fit.coordinates.volume

    def band(self, grid: Data, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return ``(low, high)`` at each point, with simultaneous coverage ``level``."""
        return self.fit.compute_band(self.fit.compute_heights(grid, "grid"), level)

    def level_set(
        self, height: float | None = None, *, mass: float | None = None, level: float = 0.95
    ) -> LevelSet:
        """Return inner and outer confidence regions for an upper level set.

        Give either the ``height`` that the density must reach, or the ``mass`` that the smallest
        such region must hold. Regions by height are simultaneous over all heights.
        """
        return find_level_set(self, self.fit, height, mass, level)

    def modes(self, level: float = 0.95) -> Modes:
        """Return the significant local maxima, each with a box that contains a true mode."""
        return find_modes(self, self.fit, level)

    def ridges(self, level: float = 0.95, *, min_height: float | None = None) -> Ridges:
        """Return the ridges, and a confidence bound on their distance to the true ones.

        Ridges below ``min_height`` are ignored. By default it is a tenth of the peak, or the
        lowest height that is significantly above zero if that is larger.
        """
        return find_ridges(self, self.fit, level, min_height)

    @property
    def finding(self) -> str:
        return (
            f"The density of {format_count(len(self.points), 'point')} in "
            f"{format_count(len(self.names), 'dimension')} has at least "
            f"{format_count(len(self.modes()), 'mode')}, with 95% confidence."
        )

    def highlights(self) -> pd.DataFrame:
        return self.modes().to_frame().head(SUMMARY_ROWS)

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """Return the estimate and its band on a regular grid around the data."""
        grid = self.fit.coordinates.make_grid().reshape(-1, len(self.names))
        low, high = self.band(grid, level)
        return self.fit.coordinates.make_table(
            grid, {"density": self.predict(grid), "low": low, "high": high}
        )

    def plot(self, ax: Axes | None = None, level: float = 0.95) -> Axes:
        """Plot a curve with its band, or a contour map; in 3D, the maximum along the third axis."""
        coordinates = self.fit.coordinates
        ax = densities.plot_density(
            coordinates.make_ticks(), self.fit.compute_grid_densities(), self.names, self.points, ax
        )
        if len(self.names) == 1:
            densities.plot_band(
                ax, coordinates.make_ticks()[0], *self.band(coordinates.make_grid(), level), level
            )
        return ax
