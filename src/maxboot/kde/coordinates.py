"""Conversion between the units of the input and bandwidths."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
lazy import pandas as pd

from maxboot.core.data.frames import get_column_names
from maxboot.core.data.tables import as_table
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count, format_list
from maxboot.utils.types import Data, Floats, Names

GRID_POINTS = {1: 512, 2: 128, 3: 40}


@dataclass(frozen=True)
class Coordinates:
    """The names and scales of the axes. ``bounds`` enclose all but isolated points."""

    names: Names
    has_labels: bool
    center: Floats
    bandwidth: Floats
    bounds: Floats

    @property
    def volume(self) -> float:
        """One cubic bandwidth. A height is a density times this."""
        return float(self.bandwidth.prod())

    def standardize_points(self, points: Data, parameter: str) -> tuple[Floats, tuple[int, ...]]:
        """Validate ``points``. Return them in bandwidths, and the shape of one value per point."""
        n_axes = len(self.names)
        labels = get_column_names(points, parameter)
        if labels is None and (n_axes == 1 or np.ndim(points) != 2):
            shape = np.shape(points)
            has_axis = n_axes > 1 or shape[1:] == (1,)
            points = np.reshape(points, (-1, shape[-1] if has_axis and shape else 1))
            values, shape = as_table(points, parameter).values, shape[:-1] if has_axis else shape
        else:
            values = as_table(points, parameter).values
            shape = (len(values),)
        if values.shape[1] != n_axes:
            raise InputError(
                f"{parameter} has {format_count(values.shape[1], 'coordinate')} for each point, "
                f"but the density has {n_axes}.",
                parameter=parameter,
                hint="Put points in rows.",
            )
        if labels is not None and self.has_labels and n_axes > 1:
            if set(labels) != set(self.names):
                raise InputError(
                    f"{parameter} has columns {format_list(labels)}; the density's are "
                    f"{format_list(self.names)}.",
                    parameter=parameter,
                    hint="Rename them, or pass an array.",
                )
            values = values[:, [labels.tolist().index(name) for name in self.names]]
        with np.errstate(over="ignore"):  # An infinite position is outside the lattice.
            return (values - self.center) / self.bandwidth, shape

    def to_input_units(self, points: Floats) -> Floats:
        return points * self.bandwidth + self.center

    def make_ticks(self) -> list[Floats]:
        """Return each axis of the grid that tables and plots use."""
        low, high = self.to_input_units(self.bounds)
        return list(np.linspace(low, high, GRID_POINTS[len(self.names)]).T)

    def make_grid(self) -> Floats:
        return np.stack(np.meshgrid(*self.make_ticks(), indexing="ij"), axis=-1)

    def make_table(self, points: Floats, columns: Mapping[str, Floats]) -> pd.DataFrame:
        """Return ``points`` beside ``columns``. A conflicting axis name gets the suffix ``_``."""
        names = [f"{name}_" if name in (*columns, "name") else name for name in self.names]
        table = pd.DataFrame({**dict(zip(names, points.T, strict=True)), **columns})
        return table.rename_axis("name")
