"""Additive seasonal effects, estimated jointly with a pilot segmentation."""

from typing import NamedTuple

import numpy as np
lazy from scipy.ndimage import uniform_filter1d

from maxboot.segmentation.gaps import close_trend_gaps
from maxboot.segmentation.noise import fit_noise
from maxboot.segmentation.piecewise import accumulate_moments, fit_segments
from maxboot.utils.types import Floats, Ints

BACKFITTING_ROUNDS = 10
MIN_CYCLES = 3


class Season(NamedTuple):
    """The period, and the position in the input of each row that is analyzed."""

    period: int
    rows: Ints

    def estimate_effects(self, series: Floats, degree: int) -> Floats:
        """Return the effect of each row's phase, with a mean of zero over the phases.

        Each stage needs the one before it: outliers show only after a robust fit of the season,
        and the pilot can be fitted only after an efficient one.
        """
        effects = self._polish_medians(series)
        adjusted = close_trend_gaps(series - effects, self.rows, degree)
        padded = np.pad(adjusted.values, self.period, "reflect", reflect_type="odd")
        moving_average = uniform_filter1d(padded, self.period)[self.period : -self.period]
        effects += adjusted.scale * self._compute_phase_means(adjusted.values - moving_average)

        adjusted = close_trend_gaps(series - effects, self.rows, degree)
        locations = fit_noise(adjusted, degree).locations
        correction: Floats = np.zeros(len(series))
        for _ in range(BACKFITTING_ROUNDS):
            moments = accumulate_moments(adjusted.values - correction, degree)
            correction = self._compute_phase_means(
                adjusted.values - fit_segments(moments, locations)
            )
        return effects + adjusted.scale * correction

    def estimate_scales(self, residuals: Floats) -> Floats:
        """Return the mean absolute residual of each row's phase, or 1 where it is zero."""
        phases = self.rows % self.period
        totals = np.bincount(phases, np.abs(residuals))[phases]
        return np.where(totals > 0, totals / np.bincount(phases)[phases], 1.0)

    def _polish_medians(self, series: Floats) -> Floats:
        cycles = np.unique(self.rows // self.period, return_inverse=True)[1]
        phases = np.unique(self.rows % self.period, return_inverse=True)[1]
        table = np.full((cycles[-1] + 1, phases.max() + 1), np.nan)
        table[cycles, phases] = series / 4  # Then no difference overflows.
        # The rise of a trend within each cycle is not part of the season.
        later = np.minimum(self.rows.searchsorted(self.rows + self.period), len(series) - 1)[:-1]
        rises = (series[later] / 4 - series[:-1] / 4) / (self.rows[later] - self.rows[:-1])
        table[cycles, phases] -= np.median(rises) * (self.rows % self.period)
        effects = np.nanmedian(table - np.nanmedian(table, axis=1, keepdims=True), axis=0)
        return np.asarray(4 * (effects - effects.mean())[phases])

    def _compute_phase_means(self, values: Floats) -> Floats:
        phases = self.rows % self.period
        counts = np.bincount(phases)
        means = np.bincount(phases, values) / np.maximum(counts, 1)
        return np.asarray((means - means[counts > 0].mean())[phases])
