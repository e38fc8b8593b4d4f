"""Several families of hypotheses under one error rate, by weighted Bonferroni."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from maxboot.core.inference.estimates import Estimates
from maxboot.core.inference.fdr import adjust_for_false_discoveries
from maxboot.core.inference.holm_family import HolmFamily
from maxboot.core.inference.max_family import MaxFamily
from maxboot.core.inference.quantiles import get_critical_rank
from maxboot.utils.types import Floats, Ints

type GuardFactory = Callable[[Ints], HolmFamily | None]

MIN_FRACTION = 0.1
"""A family's minimum fraction of the error rate: its resamples would not resolve less."""


@dataclass(frozen=True)
class HypothesisGroups:
    """The main family, then any with unstable variances, then any with exact tests.

    Arrays have an entry for each of ``n_columns``, NaN for a column that is in no family.
    A column of ``guard`` must also pass that family's test, at the full level. ``make_guard``
    returns the guard for a set of bootstrapped columns.
    """

    families: tuple[MaxFamily | HolmFamily, ...]
    n_columns: int
    make_guard: GuardFactory | None = None
    guard: HolmFamily | None = None

    @classmethod
    def from_families(
        cls,
        families: tuple[MaxFamily | HolmFamily, ...],
        n_columns: int,
        make_guard: GuardFactory | None,
    ) -> Self:
        parts = [family.columns for family in families if isinstance(family, MaxFamily)]
        guard = make_guard(np.sort(np.concatenate(parts))) if make_guard and parts else None
        return cls(families, n_columns, make_guard, guard)

    @property
    def n_tested(self) -> int:
        return sum(len(family.columns) for family in self.families)

    @property
    def maxima(self) -> Floats:
        """The main family's maxima, on the scale of the statistics in its longer tail."""
        main = self.families[0]
        if not isinstance(main, MaxFamily):
            return np.empty(0)
        lower, upper = main.orientation.get_bounds(main.maxima)
        if main.orientation.alternative == "two-sided":
            return np.maximum(-lower, upper)
        return upper if main.orientation.alternative == "greater" else -lower

    def restrict_columns(self, columns: Ints) -> Self:
        kept = [(family, np.intersect1d(family.columns, columns)) for family in self.families]
        families = tuple(family.restrict_columns(own) for family, own in kept if len(own))
        return self.from_families(families, self.n_columns, self.make_guard)

    def mask_untested(self, values: Floats) -> Floats:
        return self._scatter_parts([values[family.columns] for family in self.families])

    def get_p_values(self) -> Floats:
        return self._guard_p_values(
            self._scatter_parts([family.p_value for family in self.families])
        )

    def get_adjusted_p_values(self) -> Floats:
        parts = [np.minimum(family.p_adjusted / fraction, 1) for family, fraction in self._budgets]
        if pair := self._main_and_unstable:
            parts[1] = np.maximum(parts[1], pair[0].compute_single_step(pair[1].columns))
        return self._guard_p_values(self._scatter_parts(parts), is_adjusted=True)

    def get_pooled_p_values(self) -> Floats:
        parts = [family.p_pooled for family in self.families]
        if pair := self._main_and_unstable:
            parts[1] = np.maximum(parts[1], pair[0].compute_pooled_p_values(pair[1].columns))
        return self._scatter_parts(parts)

    def compute_q_values(self) -> Floats:
        values = self.get_pooled_p_values()
        is_tested = ~np.isnan(values)
        # Pooling counts the replicates of true effects too; the second stage discounts them.
        is_pooled = isinstance(self.families[0], MaxFamily)
        values[is_tested] = adjust_for_false_discoveries(values[is_tested], is_adaptive=is_pooled)
        return self._guard_p_values(values)

    def get_critical_values(self, level: float, estimates: Estimates) -> tuple[Floats, Floats]:
        self._check_resolution(level)
        bounds = np.full((2, self.n_columns), np.nan)
        for family, fraction in self._budgets:
            columns, family_level = family.columns, 1 - (1 - level) * fraction
            if isinstance(family, MaxFamily):
                bounds[:, columns] = family.get_critical_values(family_level)
            else:
                low, high = family.compute_interval(family_level, simultaneous=True)
                divisor = np.where(estimates.divisor > 0, estimates.divisor, np.nan)[columns]
                bounds[:, columns] = (estimates.estimate[columns] - [high, low]) / divisor
        lower, upper = bounds
        if pair := self._main_and_unstable:
            (main_lower, main_upper), columns = pair[0].get_critical_values(level), pair[1].columns
            lower[columns] = np.minimum(lower[columns], main_lower)
            upper[columns] = np.maximum(upper[columns], main_upper)
        if self.guard:
            columns, limits = self.guard.columns, self.guard.compute_interval(level, True)
            above, below = (estimates.estimate[columns] - limits) / estimates.divisor[columns]
            lower[columns] = np.minimum(lower[columns], below)
            upper[columns] = np.maximum(upper[columns], above)
        return lower, upper

    def compute_interval(self, level: float, simultaneous: bool) -> tuple[Floats, Floats]:
        self._check_resolution(level)
        parts = []
        for family, fraction in self._budgets:
            family_level = 1 - (1 - level) * fraction if simultaneous else level
            parts.append(family.compute_interval(family_level, simultaneous))
        if simultaneous and (pair := self._main_and_unstable):
            main, unstable = pair
            bounds = main.get_critical_values(level)
            low, high = unstable.estimates.compute_interval(unstable.columns, *bounds)
            parts[1] = np.minimum(parts[1][0], low), np.maximum(parts[1][1], high)
        low, high = (self._scatter_parts(list(limits)) for limits in zip(*parts, strict=True))
        if self.guard:
            columns, limits = self.guard.columns, self.guard.compute_interval(level, simultaneous)
            low[columns] = np.minimum(low[columns], limits[0])
            high[columns] = np.maximum(high[columns], limits[1])
        return low, high

    def _guard_p_values(self, values: Floats, is_adjusted: bool = False) -> Floats:
        if self.guard:
            minimum = self.guard.p_adjusted if is_adjusted else self.guard.p_value
            values[self.guard.columns] = np.maximum(values[self.guard.columns], minimum)
        return values

    def _check_resolution(self, level: float) -> None:
        """Raise `InputError` if the resamples are too few for ``level``."""
        if isinstance(main := self.families[0], MaxFamily):
            get_critical_rank(level, len(main.maxima))

    @property
    def _budgets(self) -> list[tuple[MaxFamily | HolmFamily, float]]:
        """Each family with its fraction of the error rate, which follows its size."""
        sizes = np.array([len(family.columns) for family in self.families])
        fractions = np.clip(sizes / sizes.sum(), MIN_FRACTION, 1 - MIN_FRACTION)
        fractions /= fractions.sum()
        if len(fractions) > 1 and isinstance(last := self.families[-1], HolmFamily):
            fractions[-1] = min(fractions[-1], last.max_fraction)
        return list(zip(self.families, fractions.tolist(), strict=True))

    @property
    def _main_and_unstable(self) -> list[MaxFamily]:
        """The two bootstrap families, if there are two.

        A column can be classified as unstable by chance, so it must pass the main test too.
        """
        families = [family for family in self.families if isinstance(family, MaxFamily)]
        return families if len(families) == 2 else []

    def _scatter_parts(self, parts: list[Floats]) -> Floats:
        values = np.full(self.n_columns, np.nan)
        for family, part in zip(self.families, parts, strict=True):
            values[family.columns] = part
        return values
