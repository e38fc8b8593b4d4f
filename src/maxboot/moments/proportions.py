"""Exact tests for two-valued columns in which one value is too rare for the bootstrap."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import betainc, betaincinv
lazy from scipy.stats import hypergeom

from maxboot.moments.profiles import RARE_EVENT_COUNT, ColumnProfile
from maxboot.utils.types import Alternative, Floats, Ints, Mask

type Layout = Literal["one", "two", "paired"]
TEST_NAMES = {"one": "the exact binomial test", "two": "Fisher's test", "paired": "McNemar's test"}
MIN_P_VALUE = 1e-300


class EventCounts(NamedTuple):
    """A column's estimate is ``origin + step * (events / size - other_events / other_size)``."""

    origin: Floats
    step: Floats
    events: Floats
    size: Floats
    other_events: Floats
    other_size: Floats

    def select_columns(self, columns: Ints | Mask) -> EventCounts:
        return EventCounts(*(values[columns] for values in self))


def count_events(samples: list[ColumnProfile], layout: Layout) -> tuple[Mask, Mask, EventCounts]:
    """Return which columns are two-valued, which of those have rare events, and their counts."""
    first = samples[0]
    low: Floats = np.minimum(first.low, samples[-1].low)
    high: Floats = np.maximum(first.high, samples[-1].high)
    zero = np.zeros(len(low))
    if layout == "paired":
        step = np.maximum(high, -low)
        increases, decreases = _count_value(first, step), _count_value(first, -step)
        raw_squares = first.sum_of_squares + first.size * first.mean**2
        is_two_valued = np.isclose(
            raw_squares, (increases + decreases) * step**2, rtol=1e-9, atol=0
        )
        min_value_count = increases + decreases
        min_cell_count = np.minimum(min_value_count, first.size - np.maximum(increases, decreases))
        counts = EventCounts(zero, step, increases, first.size, decreases, first.size)
    else:
        step = high - low
        highs = np.array([_count_value(sample, high) for sample in samples])
        lows = np.array([_count_value(sample, low) for sample in samples])
        is_two_valued = (highs + lows == [sample.size for sample in samples]).all(axis=0)
        min_cell_count = np.minimum(highs, lows).min(axis=0)
        min_value_count = np.minimum(highs.sum(axis=0), lows.sum(axis=0))
        if layout == "two":
            counts = EventCounts(zero, step, highs[0], first.size, highs[1], samples[1].size)
        else:
            counts = EventCounts(low, step, highs[0], first.size, zero, zero)
    # A value that occurs once may come from a continuous distribution, unless the step is 1.
    is_two_valued &= ((min_value_count > 1) | np.isclose(step, 1, rtol=1e-6)) & (step > 0)
    is_rare = is_two_valued & (min_cell_count < RARE_EVENT_COUNT)
    return is_two_valued, is_rare, counts.select_columns(is_rare)


@dataclass(frozen=True)
class ProportionTests:
    """Clopper-Pearson limits; for a difference, two of them combined by Newcombe's method."""

    layout: Layout
    columns: Ints  # sorted
    counts: EventCounts  # of ``columns``
    null: Floats  # of all columns

    def compute_p_values(self, columns: Ints, alternative: Alternative) -> Floats:
        signs = {"greater": [1], "less": [-1], "two-sided": [1, -1]}[alternative]
        tails = [self._compute_upper_tail(*self._orient_counts(columns, sign)) for sign in signs]
        return np.asarray(np.clip(len(signs) * np.min(tails, axis=0), MIN_P_VALUE, 1))

    def compute_interval(
        self, columns: Ints, level: float, alternative: Alternative
    ) -> tuple[Floats, Floats]:
        alpha = (1 - level) / (2 if alternative == "two-sided" else 1)
        limits = []
        for sign, is_unbounded in (1, alternative == "less"), (-1, alternative == "greater"):
            counts, null = self._orient_counts(columns, sign)
            limit = self._compute_lower_limit(counts, alpha)
            # An interval never excludes a null value that the test does not reject.
            is_retained = self._compute_upper_tail(counts, null) > alpha
            limit = np.where(is_retained, np.minimum(limit, null), limit)
            if sign < 0:
                limit = 1 - limit if self.layout == "one" else -limit
            limit = counts.origin + counts.step * limit
            limits.append(np.where(is_unbounded, -sign * np.inf, limit))
        return limits[0], limits[1]

    def _orient_counts(self, columns: Ints, sign: int) -> tuple[EventCounts, Floats]:
        """Return the counts and the null as a proportion, reflected if ``sign`` is negative."""
        counts = self.counts.select_columns(np.searchsorted(self.columns, columns))
        null = (self.null[columns] - counts.origin) / counts.step
        if sign > 0:
            return counts, null
        if self.layout == "one":
            return counts._replace(events=counts.size - counts.events), 1 - null
        origin, step, events, size, other_events, other_size = counts
        return EventCounts(origin, step, other_events, other_size, events, size), -null

    def _compute_upper_tail(self, counts: EventCounts, null: Floats) -> Floats:
        """Return the p-value against the alternative "greater"."""
        _, _, events, size, other_events, other_size = counts
        if self.layout == "one":
            # A null at or below both values implies a third value, so only a sign test applies.
            sign_test = 0.5 ** np.where(null < -1e-9, size, events)
            binomial_test = _compute_binomial_tail(events, size, np.clip(null, 0, 1))
            return np.where(null > 1e-9, binomial_test, sign_test)
        if self.layout == "paired":
            tail = _compute_binomial_tail(events, events + other_events, 0.5)
        else:
            tail = hypergeom.sf(events - 1, size + other_size, events + other_events, size)
        if (is_nonzero := null != 0).any():
            tail[is_nonzero] = self._invert_limit(
                counts.select_columns(is_nonzero), null[is_nonzero]
            )
        return tail

    def _invert_limit(self, counts: EventCounts, null: Floats) -> Floats:
        """Return the smallest alpha at which the lower limit exceeds ``null``, by bisection."""
        low, high = np.full(len(null), np.log(1e-30)), np.zeros(len(null))
        for _ in range(32):
            middle = (low + high) / 2
            exceeds = self._compute_lower_limit(counts, np.minimum(np.exp(middle), 0.5)) > null
            low, high = np.where(exceeds, low, middle), np.where(exceeds, middle, high)
        return np.exp(high)

    def _compute_lower_limit(self, counts: EventCounts, alpha: Floats | float) -> Floats:
        _, _, events, size, other_events, other_size = counts
        limit = _compute_clopper_pearson(events, size, alpha)
        if self.layout == "one":
            return limit
        rate, other_rate = events / size, other_events / other_size
        margin = rate - limit
        other_limit = 1 - _compute_clopper_pearson(other_size - other_events, other_size, alpha)
        other_margin = other_limit - other_rate
        squared_margin = margin**2 + other_margin**2
        if self.layout == "paired":  # The counts are multinomial, so negatively correlated.
            odds = rate * other_rate / np.maximum((1 - rate) * (1 - other_rate), MIN_P_VALUE)
            squared_margin += 2 * np.sqrt(odds) * margin * other_margin
        return np.asarray(rate - other_rate - np.sqrt(squared_margin))


def _count_value(sample: ColumnProfile, value: Floats) -> Floats:
    low_count = np.where(sample.low == value, sample.low_count, 0)
    return np.where(sample.high == value, sample.high_count, low_count)


def _compute_binomial_tail(events: Floats, size: Floats, probability: Floats | float) -> Floats:
    return np.where(events > 0, betainc(np.maximum(events, 1), size - events + 1, probability), 1.0)


def _compute_clopper_pearson(events: Floats, size: Floats, alpha: Floats | float) -> Floats:
    return np.where(events > 0, betaincinv(np.maximum(events, 1), size - events + 1, alpha), 0.0)
