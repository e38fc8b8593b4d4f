"""The result of `covariances`."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
lazy from matplotlib.axes import Axes

from maxboot.core.data.options import check_level
from maxboot.core.inference.inference import Inference, PlotKind
from maxboot.utils.types import Data, Floats, Names
lazy from maxboot.plots.matrix import plot_matrix


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class MatrixInference(Inference):
    """An `Inference` about the upper triangle, by rows, of a symmetric matrix."""

    variables: Names
    """The names of the matrix's rows and columns."""
    _offset: int

    def to_matrix(self, values: Data = None) -> Floats:
        """Arrange one value for each entry (by default the estimates) as a symmetric matrix."""
        order = len(self.variables)
        rows, columns = (index[self._shown] for index in np.triu_indices(order, self._offset))
        matrix = np.full((order, order), np.nan)
        matrix[rows, columns] = matrix[columns, rows] = self.estimate if values is None else values
        return matrix

    def plot(
        self,
        ax: Axes | None = None,
        level: float = 0.95,
        kind: PlotKind | Literal["matrix"] = "matrix",
    ) -> Axes:
        """Plot a heat map of all statistics above the diagonal and the significant ones below it.

        The other values of ``kind`` are those of `Inference.plot`.
        """
        if kind != "matrix":
            return super().plot(ax, level, kind)
        significant = self.to_matrix(self.p_adjusted) <= 1 - check_level(level) + 1e-12
        return plot_matrix(self.variables, self.to_matrix(self.statistic), significant, level, ax)
