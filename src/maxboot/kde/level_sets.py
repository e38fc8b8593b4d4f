"""Inner and outer confidence regions for a density's upper level set."""

from dataclasses import dataclass

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes

from maxboot.core.data.options import check_level, check_positive
from maxboot.core.inference.result import Result
from maxboot.kde.fit import DensityFit, compute_half_width
from maxboot.kde.surface import find_height_for_mass
from maxboot.utils.errors import InputError
from maxboot.utils.types import Data, Mask
lazy from maxboot.plots import densities


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class LevelSet(Result):
    """With probability ``level``, the true set contains `inner` and lies within `outer`.

    Attributes
    ----------
    height : float
        The requested density, or the estimated one for ``mass``.
    inner_height, outer_height : float
        Each region is where the estimate is at least this. Zero means everywhere.
    """

    fit: DensityFit
    height: float
    mass: float | None
    level: float
    inner_height: float
    outer_height: float

    def inner(self, points: Data) -> Mask:
        """Return which points are in the set, with confidence ``level``."""
        return self._is_at_least(points, self.inner_height)

    def estimate(self, points: Data) -> Mask:
        """Return which points are in the estimated set."""
        return self._is_at_least(points, self.height)

    def outer(self, points: Data) -> Mask:
        """Return which points may be in the set. The others are not, with confidence ``level``."""
        return self._is_at_least(points, self.outer_height)

    @property
    def finding(self) -> str:
        inner, _, outer = self.to_frame()["mass"]
        region = (
            f"the set where {self.fit.target} reaches {self.height:.4g}"
            if self.mass is None
            else f"the smallest set that holds {100 * self.mass:g}% of {self.fit.target}"
        )
        return (
            f"With {100 * self.level:g}% confidence, {region} contains the inner region "
            f"({inner:.0%} of the estimated mass) and lies within the outer one ({outer:.0%})."
        )

    def to_frame(self) -> pd.DataFrame:
        """Return each region's height, its length, area or volume, and the estimated mass in it."""
        volume = self.fit.coordinates.volume
        heights = self.fit.surface.evaluate_at_nodes() / volume
        cell_volume = self.fit.surface.lattice.cell_volume * volume
        rows = {
            name: {
                "height": height,
                "size": np.sum(heights >= height) * cell_volume if height else np.inf,
                "mass": heights[heights >= height].sum() / heights.sum(),
            }
            for name, height in self._get_heights().items()
        }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("name")

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the three regions; in 3D, the maximum along the third axis."""
        coordinates = self.fit.coordinates
        return densities.plot_regions(
            coordinates.make_ticks(),
            self.fit.compute_grid_densities(),
            coordinates.names,
            self._get_heights(),
            ax,
        )

    def _get_heights(self) -> dict[str, float]:
        return {"inner": self.inner_height, "estimate": self.height, "outer": self.outer_height}

    def _is_at_least(self, points: Data, height: float) -> Mask:
        return self.fit.compute_heights(points, "points") / self.fit.coordinates.volume >= height


def find_level_set(
    source: Result, fit: DensityFit, height: float | None, mass: float | None, level: float
) -> LevelSet:
    if (height is None) == (mass is None):
        raise InputError(
            "Exactly one of height and mass must be given.",
            hint="For example, level_set(mass=0.5).",
        )
    level, volume = check_level(level), fit.coordinates.volume
    method = (
        "The regions are the level sets of the estimate at the height plus and minus that error"
    )
    if mass is None:
        height = check_positive(height, "height")
        margin = fit.compute_half_width(level)
    else:
        mass = check_level(mass, "mass")
        cell_volume = fit.surface.lattice.cell_volume
        height = find_height_for_mass(mass, fit.surface.evaluate_at_nodes(), cell_volume) / volume
        margin = compute_half_width(
            fit.replicates.compute_extreme_errors(fit.transform, mass), level
        )
        method += ", with the height for the mass re-estimated in each resample"
    inner, outer = (fit.transform.shift_heights(height * volume, sign * margin) for sign in (1, -1))
    unbounded = "The height is not significantly above zero, so the outer region is everywhere."
    return LevelSet(
        fit=fit,
        height=height,
        mass=mass,
        level=level,
        inner_height=float(inner) / volume,
        outer_height=float(outer) / volume,
        method=f"{source.method} {method}.",
        seed=source.seed,
        notes=source.notes if outer else (*source.notes, unbounded),
    )
