"""The result of `select_features`."""

from dataclasses import dataclass

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes

from maxboot.core.data.frames import make_name_index
from maxboot.core.inference.result import SUMMARY_ROWS, Result
from maxboot.utils.formatting import format_count, format_list
from maxboot.utils.types import Floats, Ints, Mask, Names
lazy from maxboot.plots.strengths import plot_strengths

UNSELECTED_PLOT_ROWS = 5


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class FeatureSelection(Result):
    """The selected columns and their fit.

    Attributes
    ----------
    names : ndarray of shape (n_columns,)
        The column names.
    support : ndarray of int
        The sorted indices of the selected columns.
    coef : ndarray of shape (n_columns,)
        The fit in the input's units, with 0 for unselected columns. Selection biases coefficients
        near the threshold away from zero; `regress` gives valid intervals.
    intercept : float
        The intercept of that fit.
    statistic : ndarray of shape (n_columns,)
        The absolute t statistic of each column, given the other selected columns.
    alpha : float
        The calibrated penalty, for scikit-learn's ``Lasso`` on columns of unit mean square.
    level : float
        The confidence level of the threshold.
    """

    names: Names
    support: Ints
    coef: Floats
    intercept: float
    statistic: Floats
    alpha: float
    level: float

    @property
    def finding(self) -> str:
        columns = format_count(len(self.names) - len(self.excluded), "column")
        if not len(self.support):
            return f"None of {columns} is significant at the {100 * self.level:g}% level."
        names = format_list(self.names[self._ranking[: len(self.support)]], 8)
        return (
            f"Chose {len(self.support)} of {columns} at the {100 * self.level:g}% level: {names}."
        )

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each column."""
        columns = {"selected": self._is_selected, "coef": self.coef, "statistic": self.statistic}
        return pd.DataFrame(columns, index=make_name_index(self.names))

    def highlights(self) -> pd.DataFrame:
        return self.to_frame().iloc[self._ranking[: max(SUMMARY_ROWS, len(self.support))]]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the statistics of the selected columns and of the next strongest."""
        rows = self._ranking[: len(self.support) + UNSELECTED_PLOT_ROWS]
        return plot_strengths(self.names[rows], self.statistic[rows], self._is_selected[rows], ax)

    @property
    def _is_selected(self) -> Mask:
        return np.isin(np.arange(len(self.names)), self.support)

    @property
    def _ranking(self) -> Ints:
        return np.lexsort((-self.statistic, ~self._is_selected))
