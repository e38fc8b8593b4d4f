"""The mapping of each column of x, numbers or dates, to the unit interval."""

import datetime
from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import pandas as pd

from maxboot.core.data.frames import get_column_names, get_row_index, is_frame, is_series
from maxboot.core.data.tables import as_table
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count, format_list
from maxboot.utils.types import Data, Floats

MAX_AXES = 3
RANGE_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Axis:
    """The range of one column. Dates are measured in days from ``origin``."""

    name: str
    low: float
    high: float
    origin: Any = None

    @property
    def span(self) -> float:
        return self.high - self.low

    def to_plot_axis(self) -> Axis:
        """Convert durations to days, since Matplotlib has no axis for them."""
        if not isinstance(self.origin, datetime.timedelta):
            return self
        start = self.origin / datetime.timedelta(days=1)
        return Axis(f"{self.name} (days)", start + self.low, start + self.high)

    def to_unit(self, column: Any) -> Floats:
        if _has_dates(column) != (self.origin is not None):
            kind = "numbers" if self.origin is None else "dates"
            message = f"grid must hold {kind} for {self.name}, as the data did."
            raise InputError(message, parameter="grid")
        unit = (as_numbers(column, self.origin, "grid") - self.low) / self.span
        outside = np.flatnonzero((unit < -RANGE_TOLERANCE) | (unit > 1 + RANGE_TOLERANCE))
        if len(outside):
            raise InputError(
                f"grid is outside the data, where {self.name} runs from {self.format_value(0)} to "
                f"{self.format_value(1)} (rows {format_list(outside)}).",
                parameter="grid",
                hint="The fit does not extrapolate: keep the grid within that range.",
            )
        return unit.clip(0, 1)

    def from_unit(self, unit: Floats) -> Any:
        numbers = (self.low + self.span * unit).clip(self.low, self.high)
        return numbers if self.origin is None else self.origin + pd.to_timedelta(numbers, unit="D")

    def convert_unit(self, unit: Floats, target: Axis) -> Floats:
        """Return unit coordinates on this axis as unit coordinates on ``target``, clipped."""
        return ((self.low - target.low) / target.span + self.span / target.span * unit).clip(0, 1)

    def format_value(self, unit: float, digits: int = 7) -> str:
        value = self.from_unit(np.array([unit]))[0]
        return f"{value:.{digits}g}" if self.origin is None else str(value.round("ms"))


def split_columns(data: Data, parameter: str) -> dict[str, Any]:
    """Return each column by name, with its type unchanged."""
    names = get_column_names(data, parameter)
    if names is not None and is_frame(data):
        return {str(name): data[name] for name in names}
    if is_series(data):
        return {"x" if names is None else str(names[0]): data}
    try:
        values = np.atleast_1d(data)
    except ValueError:
        raise InputError(f"{parameter} has rows of unequal length.", parameter=parameter) from None
    if values.ndim > 2:
        message = f"{parameter} must be a column or a table; its shape is {values.shape}."
        raise InputError(message, parameter=parameter)
    if values.ndim == 1 or values.shape[1] == 1:
        return {"x": data if np.ndim(data) == 1 else values.reshape(-1)}
    return {f"x{index}": column for index, column in enumerate(values.T)}


def find_origin(column: Any) -> Any:
    """Return the earliest date, or None for numbers."""
    return _as_dates(column).min() if _has_dates(column) else None


def as_numbers(column: Any, origin: Any, parameter: str, *, allow_nan: bool = False) -> Floats:
    if origin is not None:
        try:
            column = (_as_dates(column) - origin) / np.timedelta64(1, "D")
        except TypeError as error:
            message = f"{parameter} has dates that can't be compared: {error}."
            raise InputError(message, parameter=parameter) from None
    hint = "Leave them out." if parameter == "grid" else 'Pass nan_policy="omit" to drop NaN.'
    values = as_table(column, parameter, allow_nan=allow_nan, hint=hint).values
    if values.shape[1] != 1:
        message = f"{parameter} must be one column; its shape is {values.shape}."
        raise InputError(message, parameter=parameter)
    return values[:, 0]


def to_unit_points(grid: Data, axes: tuple[Axis, ...]) -> Floats:
    """Map ``grid`` into the unit cube. Columns match by name if it has every axis's name."""
    if len(axes) > 1 and np.shape(grid) == (len(axes),):
        grid = [list(grid)]
    by_name = split_columns(grid, "grid")
    has_names = all(axis.name in by_name for axis in axes)
    columns = [by_name[axis.name] for axis in axes] if has_names else list(by_name.values())
    if len(columns) != len(axes):
        message = f"grid must have {format_count(len(axes), 'column')}; got {len(columns)}."
        raise InputError(message, parameter="grid")
    return np.column_stack(list(map(Axis.to_unit, axes, columns, strict=True)))


def _has_dates(column: Any) -> bool:
    head = np.asarray(column[:100] if get_row_index(column) is None else column.iloc[:100])
    if head.dtype.kind != "O":
        return head.dtype.kind in "mM"
    date_types = datetime.date, datetime.timedelta, np.datetime64, np.timedelta64, pd.Period
    return any(isinstance(item, date_types) for item in head)


def _as_dates(column: Any) -> Any:
    dates = pd.Index(np.asarray(column) if get_row_index(column) is None else column)
    if isinstance(dates, pd.PeriodIndex):
        return dates.to_timestamp()
    try:
        return dates if dates.dtype.kind in "mM" else pd.to_datetime(dates)
    except (TypeError, ValueError) as error:
        raise InputError(f"Some of the dates can't be parsed: {error}") from None
