"""What a fitted curve and a difference of curves have in common."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes

from maxboot.core.data.options import check_level
from maxboot.core.inference.result import Result
from maxboot.smoothing.axes import Axis, to_unit_points
from maxboot.smoothing.band import Band
from maxboot.smoothing.bases import Orders, make_mesh
from maxboot.utils.types import Data, Floats, Mask
lazy from maxboot.plots.smooth import plot_curve, plot_surface

GRID_TICKS = {1: 200, 2: 40, 3: 12}
SUMMARY_TICKS = {1: 9, 2: 3, 3: 2}
CONTOUR_TICKS = 80


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class FunctionEstimate(Result):
    """An estimated function of x with a simultaneous confidence band."""

    _band: Band = field(repr=False)

    @property
    def grid(self) -> Any:
        """Evenly spaced points that span the data: a vector, or a frame for a surface."""
        points = self._get_points(None)
        if len(self._axes) > 1:
            return self._make_coordinates(points)
        return self._axes[0].from_unit(points[:, 0])

    def predict(self, grid: Data = None) -> Floats:
        """Return the estimate, or its derivative if one was requested.

        Parameters
        ----------
        grid : array_like, optional
            Points in the units of x, within the range of the data. The default is `grid`.

        Returns
        -------
        ndarray of shape (n_points,)
        """
        return self._evaluate_fit(self._get_points(grid)) / self._derivative_unit

    def band(self, grid: Data = None, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return limits that cover the true function over its whole range.

        The band allows for the fit's bias, so it contains the fit but is not centered on it.

        Parameters
        ----------
        grid : array_like, optional
            As in `predict`. The band at a point does not depend on the other points.
        level : float, default 0.95
            The simultaneous confidence level.

        Returns
        -------
        low, high : ndarray of shape (n_points,)
        """
        return self._evaluate_points(self._get_points(grid), level)[1:]

    def to_frame(self, grid: Data = None, level: float = 0.95) -> pd.DataFrame:
        """Return the grid's columns, then ``estimate``, ``low`` and ``high``."""
        return self._make_table(self._get_points(grid), level)

    def highlights(self) -> pd.DataFrame:
        return self._make_table(self._make_uniform_mesh(SUMMARY_TICKS), 0.95)

    def plot(self, ax: Axes | None = None, level: float = 0.95) -> Axes:
        """Plot the data, the estimate and the band.

        A surface is drawn as contours at the middle of any third axis, masked far from the data.
        """
        if len(self._axes) == 1:
            return self._plot_curve(ax, level)
        first, second, *others = (axis.to_plot_axis() for axis in self._axes)
        ticks, rows = np.linspace(0, 1, CONTOUR_TICKS), self._get_data_points()
        plane = make_mesh([ticks, ticks, *[np.array([0.5]) for _ in others]])
        values = self._evaluate_fit(plane) / self._derivative_unit
        return plot_surface(
            (first.from_unit(ticks), second.from_unit(ticks)),
            np.where(self._is_extrapolated(plane, rows), np.nan, values).reshape(len(ticks), -1),
            (first.from_unit(rows[:, 0]), second.from_unit(rows[:, 1])),
            labels=(first.name, second.name, self._quantity),
            title="".join(f"at {axis.name} = {axis.format_value(0.5)}" for axis in others),
            ax=ax,
        )

    @property
    @abstractmethod
    def _quantity(self) -> str:
        """What is estimated, as a label."""

    @abstractmethod
    def _evaluate_fit(self, points: Floats) -> Floats:
        """Return the estimate, with derivatives taken along the unit cube."""

    @abstractmethod
    def _get_data_points(self) -> Floats:
        """Return the rows' coordinates in the unit cube."""

    def _get_response(self) -> Floats | None:
        """Return the response of each row, if it is on the scale of the estimate."""
        return None

    @property
    def _axes(self) -> tuple[Axis, ...]:
        return self._band.contrast.axes

    @property
    def _orders(self) -> Orders:
        return self._band.contrast.orders

    @property
    def _derivative_unit(self) -> float:
        return float(np.prod(np.power([axis.span for axis in self._axes], self._orders)))

    def _plot_curve(
        self, ax: Axes | None, level: float, group: tuple[int, str] | None = None
    ) -> Axes:
        axis, response = self._axes[0].to_plot_axis(), self._get_response()
        ticks = np.union1d(np.linspace(0, 1, 400), self._band.contrast.make_mesh())
        estimate, low, high = self._evaluate_points(ticks[:, None], level)
        x = axis.from_unit(self._get_data_points()[:, 0])
        return plot_curve(
            axis.from_unit(ticks),
            estimate,
            (low, high),
            None if response is None else (x, response),
            labels=(axis.name, self._quantity),
            level=level,
            ax=ax,
            group=group,
        )

    def _make_uniform_mesh(self, tick_counts: dict[int, int]) -> Floats:
        return make_mesh([np.linspace(0, 1, tick_counts[len(self._axes)])] * len(self._axes))

    def _get_points(self, grid: Data) -> Floats:
        if grid is None:
            return self._make_uniform_mesh(GRID_TICKS)
        return to_unit_points(grid, self._axes)

    def _evaluate_points(self, points: Floats, level: float) -> tuple[Floats, Floats, Floats]:
        low, high = self._band.compute_limits(points, check_level(level))
        fit, unit = self._evaluate_fit(points), self._derivative_unit
        return fit / unit, np.minimum(low, fit) / unit, np.maximum(high, fit) / unit

    def _is_extrapolated(self, points: Floats, rows: Floats) -> Mask:
        """Return whether the band is much wider than at any row, and than at the best point."""
        rows = rows[:: -(-len(rows) // 2000)]
        widths, row_widths = (
            np.ptp(self._band.compute_limits(each, 0.95), axis=0) for each in (points, rows)
        )
        return np.asarray(widths > 1.25 * max(row_widths.max(), widths.min()))

    def _make_coordinates(self, points: Floats) -> pd.DataFrame:
        columns = zip(self._axes, points.T, strict=True)
        return pd.DataFrame({axis.name: axis.from_unit(unit) for axis, unit in columns})

    def _make_table(self, points: Floats, level: float) -> pd.DataFrame:
        table, values = self._make_coordinates(points), self._evaluate_points(points, level)
        for name, column in zip(("estimate", "low", "high"), values, strict=True):
            table.insert(table.shape[1], name, column, allow_duplicates=True)
        return table
