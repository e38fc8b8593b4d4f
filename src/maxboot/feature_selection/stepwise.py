"""Stepwise selection, with the bootstrap maximum as the threshold for entry and removal."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtrit

from maxboot.core.resampling.resampler import Resampler
from maxboot.feature_selection.candidates import CandidateFit
from maxboot.utils.types import Floats

MIN_NOISE = 1e-11  # The response has unit variance.
MAX_TENTATIVE_COLUMNS = 6


@dataclass(frozen=True)
class StepwiseSearch:
    columns: Floats
    response: Floats
    resampler: Resampler
    level: float
    _test_cache: dict[tuple[frozenset[int], int], bool] = field(default_factory=dict)

    def find_support(self) -> list[int]:
        """Alternate forward and backward passes until a support repeats."""
        support: list[int] = []
        visited = set()
        while frozenset(support) not in visited:
            visited.add(frozenset(support))
            support = self._remove_columns(self._add_columns(support))
        return sorted(support)

    def fit_support(self, support: list[int]) -> CandidateFit:
        return CandidateFit(self.columns, self.response, support, self.resampler.weights.clusters)

    def compute_member_statistics(self, support: list[int]) -> Floats:
        """Return the statistic of each column in ``support``, given the others."""
        statistics = np.empty(len(support))
        for index, column in enumerate(support):
            fit = self.fit_support(_remove_member(support, column))
            statistics[index] = fit.compute_statistics(slice(column, column + 1))[0]
        return statistics

    def _add_columns(self, support: list[int]) -> list[int]:
        # The backward pass retests every column, so this one may be liberal. A column beyond the
        # Bonferroni bound enters without resampling. One that fails enters tentatively, since
        # effects that are not yet in the fit can mask it.
        n_units = self.resampler.weights.n_units
        tail = (1 - self.level) / (2 * len(self.columns))
        selection_bias_factor = np.sqrt(1 + 2 * np.log(len(self.columns)) / n_units)
        extended = support
        while len(extended) < n_units / 2:
            fit = self.fit_support(extended)
            if fit.residuals.std() < MIN_NOISE:
                break
            best, statistic = fit.find_best_column()
            if statistic < 1e-6:
                break
            tentative_count = len(extended) - len(support)
            # Each tentative column has fitted some noise, which inflates the next statistic.
            bound = -stdtrit(n_units - len(extended) - 2, tail)
            bound *= selection_bias_factor**tentative_count
            if statistic > bound or (
                not tentative_count and self._is_significant(extended, best, statistic)
            ):
                support = [*extended, best]
            elif tentative_count == MAX_TENTATIVE_COLUMNS:
                break
            extended = [*extended, best]
        return support

    def _remove_columns(self, support: list[int]) -> list[int]:
        while support:
            statistics = self.compute_member_statistics(support)
            weakest = support[statistics.argmin()]
            others = _remove_member(support, weakest)
            has_noise = self.fit_support(others).residuals.std() >= MIN_NOISE
            if has_noise and self._is_significant(others, weakest, float(statistics.min())):
                break
            support = others
        return support

    def _is_significant(self, support: list[int], column: int, statistic: float) -> bool:
        key = frozenset(support), column
        if key not in self._test_cache:
            fit = self.fit_support(support)
            self._test_cache[key] = fit.exceeds_critical_value(
                statistic, self.resampler, self.level
            )
        return self._test_cache[key]


def _remove_member(support: list[int], column: int) -> list[int]:
    return [other for other in support if other != column]
