"""The steps from complete, non-constant series to their changes."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from maxboot.core.resampling.resampler import Resampler
from maxboot.segmentation import constants
from maxboot.segmentation.gaps import close_trend_gaps
from maxboot.segmentation.noise import NoiseFit, fit_noise, get_search_penalty
from maxboot.segmentation.outliers import Outliers, Winsorized, winsorize_series
from maxboot.segmentation.piecewise import accumulate_moments
from maxboot.segmentation.search import Detections, find_changes
from maxboot.segmentation.season import Season
from maxboot.segmentation.thresholds import calibrate_thresholds
from maxboot.segmentation.whitening import Whitener
from maxboot.segmentation.windows import Scan, accumulate_squares, make_scales
from maxboot.utils.types import Floats, Ints

type Model = Literal["mean", "trend", "variance"]

# A thread can't be interrupted, and a longer series would keep one busy for over a second.
MAX_THREADED_ROWS = 2_000_000


class SeriesFit(NamedTuple):
    """What is kept of one series after it was whitened."""

    adjusted: Floats  # Winsorized, without the season, and scaled to [-1, 1].
    seasonal: Floats | None
    outliers: Outliers
    outlier_innovations: Floats
    whitener: Whitener
    ramp_width: int


@dataclass(frozen=True)
class Analysis:
    """The options that apply to every series. ``rows`` are the positions of the complete rows."""

    model: Model
    period: int | None
    rows: Ints
    resampler: Resampler
    level: float

    @property
    def degree(self) -> int:
        return int(self.model == "trend")

    def detect_changes(self, series: Floats) -> tuple[Detections, list[SeriesFit]]:
        """Return the changes in the rows of ``series``, and the fit of each row."""
        series_count, row_count = series.shape
        if not series_count:
            return Detections.make_empty(), []
        arrays = _ScanArrays(
            sums=np.empty((series_count, row_count + 1)),
            squares=np.empty((series_count, row_count + 1)),
            moments=np.empty((series_count, self.degree + 1, row_count + 1)),
            cells=np.empty((series_count, self.resampler.weights.n_rows)),
        )
        executor = self.resampler.executor
        if row_count > MAX_THREADED_ROWS:
            executor = replace(executor, workers=1)
        whiten_series = partial(self._whiten_series, series, arrays)
        fits = list(executor.map_tasks(whiten_series, range(series_count), "Fitting the noise"))

        scales = make_scales(row_count, self.degree)
        thresholds = calibrate_thresholds(
            arrays.cells, arrays.squares, scales, self.degree, self.resampler, self.level
        )
        outliers = [fit.outliers for fit in fits]
        innovations = [fit.outlier_innovations for fit in fits]
        scan = Scan(arrays.sums, arrays.squares, outliers, innovations, self.degree)
        # A change reaches later rows through the filter, and both sides through its ramp.
        ramp_margin = max(fit.ramp_width for fit in fits) - 1
        margins = max(fit.whitener.order for fit in fits) + ramp_margin, ramp_margin
        return find_changes(arrays.moments, scan, scales, thresholds, margins), fits

    def _whiten_series(self, series: Floats, arrays: _ScanArrays, index: int) -> SeriesFit:
        """Fill row ``index`` of each of ``arrays``."""
        adjusted, seasonal = self._adjust_series(series[index])
        winsorized, extra_penalty = adjusted, 0.0
        if self.model == "variance":
            winsorized = winsorize_series(self._compute_absolute_deviations(adjusted), 0)
            extra_penalty = constants.VOLATILITY_PENALTY
        values = winsorized.values
        noise = fit_noise(winsorized, self.degree, len(series), extra_penalty)

        innovations = noise.whitener.filter_series(noise.residuals)
        parameter_count = len(noise.locations) * (self.degree + 1)
        parameter_count += (self.period or 1) - 1
        innovations *= np.sqrt(len(values) / max(len(values) - parameter_count, 1))
        slopes = _get_regime_slopes(winsorized, noise) if self.degree else None
        whitened = noise.whitener.filter_series(values, slopes)
        arrays.sums[index] = accumulate_moments(whitened, 0)[0]
        arrays.moments[index] = accumulate_moments(values, self.degree)
        accumulate_squares(innovations, arrays.squares[index])
        cell_count = arrays.cells.shape[1]
        cell_rows = len(values) // cell_count * cell_count
        arrays.cells[index] = innovations[:cell_rows].reshape(cell_count, -1).sum(axis=1)

        outliers = winsorized.outliers
        return SeriesFit(
            adjusted.values,
            seasonal,
            outliers,
            innovations[outliers.rows],
            noise.whitener,
            noise.ramp_width,
        )

    def _adjust_series(self, series: Floats) -> tuple[Winsorized, Floats | None]:
        """Return the series without its seasonal effects, and those effects."""
        close_gaps = partial(close_trend_gaps, rows=self.rows, degree=self.degree)
        if self.period is None:
            return close_gaps(series), None
        effects = Season(self.period, self.rows).estimate_effects(series, self.degree)
        return close_gaps(series - effects), effects

    def _compute_absolute_deviations(self, series: Winsorized) -> Floats:
        """Return the absolute residuals of the better of a step fit and a trend fit of the mean."""
        step_fit, trend_fit = fit_noise(series, 0), fit_noise(series, 1)
        has_trend = trend_fit.cost + get_search_penalty(len(series.values)) < step_fit.cost
        residuals = (trend_fit if has_trend else step_fit).residuals
        scales = Season(self.period, self.rows).estimate_scales(residuals) if self.period else 1.0
        # The bound, far above any limit of the winsorization, keeps the deviations finite.
        residuals[series.outliers.rows] += np.clip(series.outliers.excess, -1e100, 1e100)
        return np.abs(residuals) / scales


class _ScanArrays(NamedTuple):
    sums: Floats
    squares: Floats
    moments: Floats
    cells: Floats


def _get_regime_slopes(series: Winsorized, noise: NoiseFit) -> Floats:
    """Return the pilot's slope at the start of each regime of the autocorrelation."""
    segments = np.searchsorted(noise.locations, noise.whitener.edges[:-1], "right")
    rows = np.concatenate([[0], noise.locations])[segments]
    fitted = series.values[[rows, rows + 1]] - noise.residuals[[rows, rows + 1]]
    return np.asarray(fitted[1] - fitted[0])
