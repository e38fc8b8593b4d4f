"""The result of simultaneous inference."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Self

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes

from maxboot.core.data.frames import ColumnFinder, find_columns, make_name_index
from maxboot.core.data.options import check_choice, check_level, make_option_error
from maxboot.core.inference.estimates import Estimates
from maxboot.core.inference.groups import HypothesisGroups
from maxboot.core.inference.holm_family import compute_normal_tail
from maxboot.core.inference.quantiles import orient_statistics
from maxboot.core.inference.result import SUMMARY_ROWS, Result, make_read_only
from maxboot.core.inference.sets import SetStatistic, compute_set_tests
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count, format_list
from maxboot.utils.types import Alternative, Columns, Floats, Ints, Mask, Names
lazy from maxboot.plots.discoveries import Discoveries, plot_discoveries
lazy from maxboot.plots.intervals import plot_intervals

type PlotKind = Literal["intervals", "volcano", "manhattan"]

SUMMARY_ALPHA = 0.05
PLOT_ROWS = 25


class GroupTest(NamedTuple):
    """A test that every column of a group is null; ``statistic`` is the most extreme one."""

    statistic: float
    p_value: float


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Inference(Result):
    """Estimates with simultaneous confidence intervals and adjusted p-values.

    Arrays follow the input's order and units, with NaN for the columns in ``excluded``.
    """

    alternative: Alternative
    noun: str
    """The name of one estimate in summaries, such as "coefficient"."""
    _estimates: Estimates
    _groups: HypothesisGroups
    _shown: Ints | slice = field(default_factory=lambda: slice(None))

    @cached_property
    def names(self) -> Names:
        """The column names; ``x0``, ``x1``, ... for an unlabeled array."""
        return make_read_only(self._estimates.names[self._shown])

    @cached_property
    def estimate(self) -> Floats:
        """The point estimates."""
        return self._select_tested(self._estimates.estimate)

    @cached_property
    def std_error(self) -> Floats:
        """The standard errors."""
        return self._select_tested(self._estimates.std_error)

    @cached_property
    def statistic(self) -> Floats:
        """The test statistics."""
        return self._select_tested(self._estimates.statistic)

    @cached_property
    def p_value(self) -> Floats:
        """Marginal p-values, not adjusted for multiplicity."""
        return self._select_shown(self._groups.get_p_values())

    @cached_property
    def p_adjusted(self) -> Floats:
        """Westfall-Young step-down p-values.

        Rejecting where ``p_adjusted <= alpha`` controls the familywise error rate at ``alpha``.
        """
        return self._select_shown(self._groups.get_adjusted_p_values())

    @cached_property
    def q_value(self) -> Floats:
        """Two-stage Benjamini-Hochberg adjusted p-values, from the replicates of all columns.

        Rejecting where ``q_value <= alpha`` controls the false discovery rate at ``alpha``.
        """
        return self._select_shown(self._groups.compute_q_values())

    @property
    def max_statistics(self) -> Floats:
        """The most extreme replicate of each resample; empty if nothing was resampled."""
        return np.array(self._groups.maxima)

    def conf_int(self, level: float = 0.95, simultaneous: bool = True) -> tuple[Floats, Floats]:
        """Return ``(low, high)``, with coverage ``level`` jointly or for each column."""
        low, high = self._groups.compute_interval(check_level(level), simultaneous)
        return self._select_shown(low), self._select_shown(high)

    def get_critical_values(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """Return the ``(lower, upper)`` critical values of each column's statistic.

        For a linear statistic, `conf_int` runs from ``estimate - upper * std_error`` to
        ``estimate - lower * std_error``. The open side of a one-sided test is infinite.
        """
        lower, upper = self._groups.get_critical_values(check_level(level), self._estimates)
        return self._select_shown(lower), self._select_shown(upper)

    def critical_value(self, level: float = 0.95) -> float:
        """Return the largest absolute value of `get_critical_values`, on the tested sides."""
        return self._get_largest_critical(*self.get_critical_values(level))

    def effective_tests(self, level: float = 0.95) -> float:
        """Return the number of normal tests whose Bonferroni critical value is the same."""
        main = self._groups.families[0]
        lower, upper = self._groups.get_critical_values(check_level(level), self._estimates)
        critical = self._get_largest_critical(lower[main.columns], upper[main.columns])
        tail = float(compute_normal_tail(critical, self.alternative))
        return (1 - level) / tail if tail > 0 else np.inf

    def subset(self, columns: Columns) -> Self:
        """Return the analysis, simultaneous over just ``columns``, which must be prespecified."""
        indices = find_columns(columns, self.names, "columns")
        shown = np.arange(len(self._estimates.names))[self._shown][indices]
        groups = self._groups.restrict_columns(shown)
        if not groups.n_tested:
            message = "columns must name at least one column that is not excluded."
            raise InputError(message, parameter="columns", value=columns)
        names = self.names[indices].tolist()
        excluded = {name: self.excluded[name] for name in names if name in self.excluded}
        return replace(self, _groups=groups, _shown=shown, excluded=excluded)

    def test_group(self, columns: Columns = None) -> GroupTest:
        """Test that all of ``columns`` (by default, all columns) are null."""
        group = self if columns is None else self.subset(columns)
        strongest = np.nanmax(orient_statistics(group.statistic, self.alternative))
        return GroupTest(float(strongest), float(np.nanmin(group.p_adjusted)))

    def test_sets(
        self, sets: Mapping[Any, Columns], statistic: SetStatistic = "sum"
    ) -> pd.DataFrame:
        """Test, for each prespecified set, that all of its columns are null.

        Parameters
        ----------
        sets : dict
            ``{name: columns}``. Sets may overlap. Excluded columns are skipped.
        statistic : {"sum", "max"}, default "sum"
            The sum of squared statistics detects many small effects; the maximum, a few large ones.

        Returns
        -------
        pandas.DataFrame
            One row for each set, in order: ``size`` (its tested columns), ``p_value``, and
            ``p_adjusted``, which controls the familywise error rate over the sets.
        """
        check_choice(statistic, "statistic", SetStatistic)
        if not isinstance(sets, Mapping) or not sets:
            raise make_option_error("sets", "a non-empty dict of {name: columns}", sets)
        finder, is_tested = ColumnFinder(self.names), ~np.isnan(self.p_value)
        indices = [finder.find_columns(own, f"sets[{name!r}]") for name, own in sets.items()]
        shown = np.arange(self._groups.n_columns)[self._shown]
        members: list[Ints] = [shown[own[is_tested[own]]] for own in indices]
        tests = compute_set_tests(self._groups, members, statistic)
        index = make_name_index(np.fromiter(sets, object, len(sets)))
        return pd.DataFrame({"size": list(map(len, members)), **tests._asdict()}, index=index)

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """Return one row for each column, with its simultaneous interval at ``level``."""
        return self._build_frame(slice(None), self.conf_int(level))

    def plot(
        self, ax: Axes | None = None, level: float = 0.95, kind: PlotKind = "intervals"
    ) -> Axes:
        """Plot the result on ``ax``, or on new axes, marking significance at ``1 - level``.

        ``kind="intervals"`` shows simultaneous intervals: all of them in input order if there are
        at most 25, and otherwise the most significant. ``"volcano"`` plots the evidence against the
        estimate, and ``"manhattan"`` against the column index.
        """
        alpha = 1 - check_level(level) + 1e-12
        if check_choice(kind, "kind", PlotKind) == "intervals":
            return self._plot_intervals(ax, level, self.p_adjusted <= alpha)
        discoveries = Discoveries(
            names=self.names,
            p_pooled=self._select_shown(self._groups.get_pooled_p_values()),
            is_familywise=self.p_adjusted <= alpha,
            is_discovery=self.q_value <= alpha,
            strongest=self._find_strongest(PLOT_ROWS),
            alpha=round(alpha, 10),
        )
        title = format_count(self._groups.n_tested, self.noun)
        if kind == "volcano":
            return plot_discoveries(self.estimate, "Estimate", discoveries, title, ax)
        return plot_discoveries(np.arange(len(self.names)), "Column index", discoveries, title, ax)

    def as_kind[Kind: Inference](self, kind: type[Kind], **extra: Any) -> Kind:
        """Return the same result as the subclass ``kind``, with its ``extra`` fields."""
        return kind(**{item.name: getattr(self, item.name) for item in fields(self)}, **extra)

    @property
    def finding(self) -> str:
        count = int(np.sum(self.p_adjusted <= SUMMARY_ALPHA))
        tested = format_count(self._groups.n_tested, self.noun)
        rate = f"at a familywise error rate of {SUMMARY_ALPHA:.0%}"
        discovery_count = int(np.sum(self.q_value <= SUMMARY_ALPHA))
        discoveries = (
            f"At a false discovery rate of {SUMMARY_ALPHA:.0%}, {discovery_count:,} "
            f"{'is' if discovery_count == 1 else 'are'} significant."
        )
        if not count:
            best = self._find_strongest(1)[0]
            return (
                f"Nothing is significant among {tested} {rate}. The strongest candidate is "
                f"{self.names[best]} (adjusted p = {self.p_adjusted[best]:.3g}). {discoveries}"
            )
        names = format_list(self.names[self._find_strongest(count)])
        verb = "is" if count == 1 else "are"
        return f"{count:,} of {tested} {verb} significant {rate}: {names}. {discoveries}"

    def highlights(self) -> pd.DataFrame:
        try:
            interval = self.conf_int(1 - SUMMARY_ALPHA)
        except InputError:  # Too few resamples for intervals; the p-values remain valid.
            interval = None
        return self._build_frame(self._find_strongest(SUMMARY_ROWS), interval)

    def _plot_intervals(self, ax: Axes | None, level: float, significant: Mask) -> Axes:
        rows, title = (
            self._find_strongest(PLOT_ROWS),
            format_count(self._groups.n_tested, self.noun),
        )
        if len(rows) == self._groups.n_tested:
            rows = np.sort(rows)
        else:
            title = f"The strongest {len(rows)} of {title}"
        low, high = self.conf_int(level)
        null = np.broadcast_to(self._estimates.null, self._estimates.estimate.shape)[self._shown]
        return plot_intervals(
            self.names[rows],
            self.estimate[rows],
            (low[rows], high[rows]),
            null[rows],
            std_error=self.std_error[rows],
            significant=significant[rows],
            title=title,
            label=f"Estimate and {100 * level:g}% simultaneous interval",
            ax=ax,
        )

    def _get_largest_critical(self, lower: Floats, upper: Floats) -> float:
        sides = {"two-sided": [-lower, upper], "greater": [upper], "less": [-lower]}
        return float(np.fmax.reduce(sides[self.alternative], axis=None))

    def _select_shown(self, values: Floats) -> Floats:
        return make_read_only(values[self._shown])

    def _select_tested(self, values: Floats) -> Floats:
        return self._select_shown(self._groups.mask_untested(values))

    def _find_strongest(self, count: int) -> Ints:
        order = np.lexsort((-orient_statistics(self.statistic, self.alternative), self.p_adjusted))
        return order[: min(count, self._groups.n_tested)]

    def _build_frame(
        self, rows: Ints | slice, interval: tuple[Floats, Floats] | None
    ) -> pd.DataFrame:
        labels = ["estimate", "std_error", "statistic", "p_value", "p_adjusted"]
        columns = {label: getattr(self, label)[rows] for label in labels}
        if interval is not None:
            columns |= {"low": interval[0][rows], "high": interval[1][rows]}
        columns["q_value"] = self.q_value[rows]
        return pd.DataFrame(columns, index=make_name_index(self.names[rows]))
