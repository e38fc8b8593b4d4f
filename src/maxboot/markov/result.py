"""The result of `hidden_markov`."""

from dataclasses import dataclass

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes

from maxboot.core.inference.result import Result
from maxboot.markov.order import OrderTests
from maxboot.utils.formatting import format_count
from maxboot.utils.types import Floats, Ints, Names
lazy from maxboot.plots.states import plot_states

SUMMARY_COLUMNS = 3


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class HiddenMarkov(Result):
    """A fitted hidden Markov model. States are numbered from 0 by the first column's mean.

    Attributes
    ----------
    n_states : int
        The number of states, ``k``.
    states : ndarray, shape (n,)
        The most probable path (Viterbi).
    state_probabilities : ndarray, shape (n, k)
        The probability of each state in each row, given all rows.
    transition_matrix : ndarray, shape (k, k)
        The probability of moving from the row's state to the column's.
    initial_probabilities : ndarray, shape (k,)
        The distribution of a sequence's first state.
    means, standard_deviations : ndarray, shape (k, d)
        The moments of each column in each state.
    correlations : ndarray, shape (k, d, d)
        The correlations in each state; those of the copula for nonparametric emissions.
    log_likelihood : float
        The log-likelihood of ``y``. For nonparametric emissions it is relative to independent
        rows and columns with the observed marginal distributions, so it has no units.
    names : ndarray, shape (d,)
        The names of the analyzed columns.
    values : ndarray, shape (n, d)
        A copy of those columns, for the plot.
    """

    n_states: int
    emission: str
    states: Ints
    state_probabilities: Floats
    transition_matrix: Floats
    initial_probabilities: Floats
    means: Floats
    standard_deviations: Floats
    correlations: Floats
    log_likelihood: float
    tests: OrderTests | None
    level: float
    names: Names
    values: Floats
    index: pd.Index | None

    @property
    def order_tests(self) -> pd.DataFrame:
        """The test of each number of states against more. It is empty if ``n_states`` was given."""
        tests = self.tests or OrderTests(*np.empty((3, 0)))
        columns = {
            "statistic": tests.statistics,
            "critical_value": tests.critical_values,
            "p_value": tests.p_values,
            "accepted": tests.is_accepted,
        }
        return pd.DataFrame(columns, pd.RangeIndex(1, len(tests.p_values) + 1, name="n_states"))

    @property
    def finding(self) -> str:
        states, rows = format_count(self.n_states, "state"), format_count(len(self.states), "row")
        text = f"A hidden Markov model with {states} was fitted to {rows}."
        if self.tests is None:
            return text
        p_values = self.tests.p_values
        if self.n_states > 1:
            text += (
                f" The data reject fewer states (p ≤ {p_values[: self.n_states - 1].max():.2g})."
            )
        if self.tests.is_accepted[self.n_states - 1]:
            text += f" More are not needed (p = {p_values[self.n_states - 1]:.2g})."
        return text

    def highlights(self) -> pd.DataFrame:
        """Return each state's fraction of the rows, probability of staying, and first moments."""
        columns = {
            "fraction": self.state_probabilities.mean(axis=0),
            "stay_probability": self.transition_matrix.diagonal(),
        }
        for column, name in enumerate(self.names[:SUMMARY_COLUMNS]):
            prefix = f"{name}_" if len(self.names) > 1 else ""
            columns[f"{prefix}mean"] = self.means[:, column]
            columns[f"{prefix}sd"] = self.standard_deviations[:, column]
        return pd.DataFrame(columns).rename_axis("state")

    def to_frame(self) -> pd.DataFrame:
        """Return each row's decoded ``state``, and the probability of each state."""
        names = [f"probability_{state}" for state in range(self.n_states)]
        table = pd.DataFrame(self.state_probabilities, self.index, names)
        table.insert(0, "state", self.states)
        return table.rename_axis("name") if table.index.names == [None] else table

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the first column colored by decoded state, with each state's mean."""
        times, label = np.arange(len(self.states)), "row"
        if self.index is not None and self.index.is_unique:
            index = (
                self.index.to_timestamp() if isinstance(self.index, pd.PeriodIndex) else self.index
            )
            if isinstance(index, pd.DatetimeIndex):
                times, label = index.tz_localize(None).to_numpy(), index.name or "date"
            elif index.name and index.dtype.kind in "iuf" and index.is_monotonic_increasing:
                times, label = index.to_numpy(), index.name
        return plot_states(
            times, self.values[:, 0], self.states, self.means[:, 0], (label, self.names[0]), ax
        )
