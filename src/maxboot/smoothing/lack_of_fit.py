"""A scan for jumps and narrow peaks that a spline can't represent.

Each candidate is the indicator of a run of bins along x. It is added to the spline as a further
term, and scored by the gain in marginal likelihood with the smoothness re-estimated.
"""

from typing import NamedTuple

import numpy as np

from maxboot.selection.residuals import Residuals
from maxboot.selection.spectrum import make_geometric_grid
from maxboot.smoothing import constants
from maxboot.smoothing.bins import BinnedSplines, Bins
from maxboot.smoothing.penalized import Margin
from maxboot.smoothing.sample import Sample
from maxboot.utils.types import Floats, Ints, Mask

MIN_BINS = 20
MAX_IRREGULARITIES = 25
PRIOR_VARIANCE = 9.0
"""The prior variance of a term's amplitude, in squared standard errors."""
LOCATION_DEVIANCE = 10.5
"""The 99% quantile of the likelihood ratio for a jump's location: ``-2 log(1 - sqrt(0.99))``."""


class Irregularity(NamedTuple):
    """The term ``amplitude * (start <= x <= stop)``, whose shape is unknown within ``zone``."""

    is_jump: bool
    start: float
    stop: float
    zone: tuple[float, float]
    amplitude: float
    excess_gain: float

    @property
    def weight(self) -> float:
        """A steep smooth curve often resembles a jump, so a marginal jump gets a partial weight."""
        return min(self.excess_gain / constants.FULL_WEIGHT_GAIN, 1.0) if self.is_jump else 1.0


def find_irregularities(
    sample: Sample, margin: Margin, residuals: Residuals, dof: float
) -> list[Irregularity]:
    """Add the best candidate while its gain is significant. ``residuals`` are the band's."""
    if len(sample.distinct[0]) < MIN_BINS or np.abs(residuals.values).max() < sample.min_scale:
        return []
    bins = Bins.from_fit(sample, margin, residuals, dof)
    splines, n_bins = BinnedSplines(bins, margin), len(bins.low)
    runs = _make_candidates(n_bins, dof)
    is_jump = runs[:, 1] == n_bins
    thresholds = np.where(is_jump, constants.JUMP_GAIN, constants.PEAK_GAIN)

    # Columns are penalty weights. Each accepted term is projected out of the other candidates.
    deviances = splines.compute_deviances(bins.robust_y)
    scores = bins.sum_runs(splines.compute_residuals(bins.robust_y), runs)
    norms = bins.sum_runs(bins.constant[:, None], runs)
    information = norms - bins.sum_runs(splines.design, runs) ** 2 @ splines.factors
    directions: list[Floats] = []
    accepted: list[tuple[Ints, tuple[float, float], float]] = []
    while len(accepted) < MAX_IRREGULARITIES:
        information = np.maximum(information, 1e-9 * norms)
        prior = information[:, [deviances.argmin()]] / PRIOR_VARIANCE
        gains = scores**2 / (information + prior) - np.log1p(information / prior)
        excess = (gains + deviances.min() - deviances).max(axis=1) - thresholds
        best = excess.argmax()
        if excess[best] <= 0:
            break
        is_plausible = is_jump & (excess > excess[best] - LOCATION_DEVIANCE)
        accepted.append((runs[best], _find_zone(bins, runs[best], is_plausible), excess[best]))
        indicator = bins.make_indicator(runs[best])
        direction = splines.compute_residuals(indicator)
        direction -= sum(each * (indicator @ each) for each in directions)
        direction /= np.sqrt(information[best])
        directions.append(direction)
        overlaps = bins.sum_runs(direction, runs)
        scores -= overlaps * (bins.robust_y @ direction)
        information -= overlaps**2
        deviances -= gains[best]
    if not accepted:
        return []

    indicators = np.array([bins.make_indicator(run) for run, _, _ in accepted])
    contrasts = np.array([splines.compute_residuals(row) for row in indicators])
    contrasts = contrasts[:, :, deviances.argmin()]
    amplitudes = np.linalg.lstsq(contrasts @ indicators.T, contrasts @ bins.y)[0]
    return [
        Irregularity(stop == n_bins, bins.low[start], bins.high[stop - 1], zone, amplitude, gain)
        for ((start, stop), zone, gain), amplitude in zip(accepted, amplitudes, strict=True)
    ]


def _make_candidates(n_bins: int, dof: float) -> Ints:
    """Return (start, stop) of a jump at each bin, then of peaks narrower than the bandwidth."""
    starts = np.arange(1, n_bins)
    runs = [np.column_stack([starts, np.full_like(starts, n_bins)])]
    for width in np.unique(make_geometric_grid(1, max(n_bins / dof, 2), step=1.4).round()):
        starts = np.arange(1, n_bins - int(width), max(int(width) // 4, 1))
        runs.append(np.column_stack([starts, starts + int(width)]))
    return np.concatenate(runs)


def _find_zone(bins: Bins, run: Ints, is_plausible: Mask) -> tuple[float, float]:
    """Return the range of x that holds a jump, or a peak and its flanks, out to the next bins."""
    start, stop = run
    n_bins = len(bins.low)
    if stop == n_bins:
        # Plausible locations count if they are connected to the best one, up to short gaps.
        starts = np.flatnonzero(is_plausible) + 1
        segments = np.cumsum(np.diff(starts, prepend=0) > MIN_BINS // 4)
        starts = starts[segments == segments[starts == start]]
        first, last = starts[0] - 1, starts[-1]
    else:
        flank = (stop - start) // 2 + 1
        first, last = max(start - flank, 0), min(stop - 1 + flank, n_bins - 1)
    return float(bins.low[first]), float(bins.high[last])
