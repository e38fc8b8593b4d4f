"""Trends across omitted rows."""

import numpy as np

from maxboot.segmentation.noise import fit_noise
from maxboot.segmentation.outliers import Winsorized, winsorize_series
from maxboot.utils.types import Floats, Ints

PILOT_ROUNDS = 3


def close_trend_gaps(series: Floats, rows: Ints, degree: int) -> Winsorized:
    """Winsorize ``series``, less the amount by which a trend rises over the omitted rows.

    ``rows`` are the positions of its values. The scan takes the values as equally spaced, so each
    gap in a trend would otherwise be a jump.
    """
    winsorized = winsorize_series(series, degree)
    if not degree or rows[-1] - rows[0] < len(rows):
        return winsorized
    omitted_counts = np.diff(rows, prepend=rows[0] - 1) - 1
    locations: Ints = np.empty(0, np.int64)
    rise = np.zeros(len(series))
    for round_index in range(PILOT_ROUNDS):
        if round_index:
            locations = fit_noise(winsorized, degree).locations
        slopes = fit_segment_lines(winsorized.values + rise / winsorized.scale, rows, locations)[1]
        lengths = np.diff(locations, prepend=0, append=len(series))
        rise = winsorized.scale * np.cumsum(np.repeat(slopes, lengths) * omitted_counts)
        winsorized = winsorize_series(series - rise, degree)
    return winsorized


def fit_segment_lines(values: Floats, rows: Ints, locations: Ints) -> tuple[Floats, Floats]:
    """Return the mean of each segment, and its slope on ``rows``, along the last axis."""
    starts = np.append(0, locations)
    lengths = np.diff(starts, append=len(rows))
    means = np.add.reduceat(values, starts, axis=-1) / lengths
    times = rows - np.repeat(np.add.reduceat(rows, starts) / lengths, lengths)
    products = np.add.reduceat((values - np.repeat(means, lengths, -1)) * times, starts, axis=-1)
    # The sum of squares is 0 for a single row, and otherwise at least 0.5.
    return means, products / np.maximum(np.add.reduceat(times**2, starts), 0.5)
