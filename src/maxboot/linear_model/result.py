"""The result of `linear`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes

from maxboot.core.data.frames import find_columns
from maxboot.core.inference.inference import Inference
from maxboot.core.inference.result import make_read_only
from maxboot.linear_model.contrasts import Hypothesis
from maxboot.linear_model.reference_tests import QuadraticPivot
from maxboot.utils.errors import InputError
from maxboot.utils.types import Ints, Names
lazy from maxboot.plots.levels import plot_levels


def reject_exponentiate(exponentiate: bool) -> None:
    if exponentiate:
        raise InputError(
            "exponentiate needs odds, rate or hazard ratios, and a linear model has none.",
            parameter="exponentiate",
            hint='Leave it out, or use regress with family="binomial", "poisson" or "cox".',
        )


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class LinearInference(Inference):
    """An `Inference` with an entry for each outcome and contrast, in outcome-major order."""

    _n_rows: Ints
    _outcome_names: Names
    _hypotheses: tuple[Hypothesis, ...]

    @property
    def n_rows(self) -> Ints:
        """The number of rows that each entry's outcome was fitted on."""
        return make_read_only(self._n_rows[self._indices])

    @property
    def outcomes(self) -> Names:
        """The name of each entry's outcome."""
        return self._outcome_names[self._indices // len(self._hypotheses)]

    @property
    def contrasts(self) -> Names:
        """The name of each entry's contrast, or of its term for an F test."""
        names = np.fromiter((hypothesis.name for hypothesis in self._hypotheses), object)
        return names[self._indices % len(names)]

    def to_frame(self, level: float = 0.95, *, exponentiate: bool = False) -> pd.DataFrame:
        """Return the table, with ``n_rows`` and, for several contrasts, two columns of labels.

        ``exponentiate=True`` raises `InputError`, since the estimates are not log ratios.
        """
        reject_exponentiate(exponentiate)
        frame = super().to_frame(level).assign(n_rows=self.n_rows)
        if len(self._hypotheses) > 1:
            return frame.assign(outcome=self.outcomes.tolist(), contrast=self.contrasts.tolist())
        return frame

    def effective_tests(self, level: float = 0.95) -> float:
        """Return the number of normal tests with the same critical value; NaN for F tests."""
        count = super().effective_tests(level)
        return np.nan if isinstance(self._estimates.pivot, QuadraticPivot) else count

    def plot_levels(self, outcome: Any = 0, ax: Axes | None = None, level: float = 0.95) -> Axes:
        """Plot one outcome's effects along the levels of a factor, with the simultaneous band.

        Numeric levels, such as event times or doses, are drawn to scale.

        Parameters
        ----------
        outcome : label or int, default 0
            The outcome's name or index.
        ax : matplotlib.axes.Axes, optional
            The axes to draw on.
        level : float, default 0.95
            The band's coverage, over all entries of this result.

        Raises
        ------
        InputError
            Unless the result compares the levels of exactly one factor with its baseline.
        """
        indices = find_columns(outcome, self._outcome_names, "outcome")
        hypotheses = [self._hypotheses[index] for index in self._indices % len(self._hypotheses)]
        is_selected = np.isin(self._indices // len(self._hypotheses), indices)
        rows = [row for row in np.flatnonzero(is_selected) if hypotheses[row].term is not None]
        if len(indices) != 1 or len({hypotheses[row].term for row in rows}) != 1:
            raise InputError(
                "plot_levels needs one outcome, and the levels of one factor compared with its "
                "baseline.",
                hint='Pass that factor as test, with compare="baseline".',
            )
        low, high = self.conf_int(level)
        first = hypotheses[rows[0]]
        return plot_levels(
            [first.baseline, *(hypotheses[row].level for row in rows)],
            np.r_[0, self.estimate[rows]],
            (np.r_[0, low[rows]], np.r_[0, high[rows]]),
            factor=first.term,
            outcome=self._outcome_names[indices[0]],
            level=level,
            ax=ax,
        )

    @property
    def _indices(self) -> Ints:
        return np.arange(len(self._n_rows))[self._shown]
