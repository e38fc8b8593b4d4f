"""Tests of the requested model against a trend and against a season."""

import math
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from maxboot.segmentation import constants
from maxboot.segmentation.noise import (
    compute_penalty,
    fit_noise,
    generate_noise_fits,
    get_search_penalty,
)
from maxboot.segmentation.outliers import winsorize_series
from maxboot.segmentation.season import MIN_CYCLES
from maxboot.utils.types import Floats, Ints

# These limits bound the time. A longer series is checked in its first rows and in block means.
MAX_CHECKED_SERIES = 6
MAX_CHECKED_ROWS = 4096
MAX_HARMONICS = 6
BACKGROUND_FREQUENCIES = 31


class Misfit(NamedTuple):
    """What the series in row ``series_index`` has that the requested model lacks."""

    series_index: int
    has_trend: bool
    period: int | None


def find_misfit(adjusted: list[Floats], rows: Ints, *, check_trend: bool) -> Misfit | None:
    """Return a series that a trend or a season fits clearly better, if there is one."""
    indices = np.arange(len(adjusted))
    if len(adjusted) > MAX_CHECKED_SERIES:
        # Both a trend and a season concentrate the variance in a few frequencies.
        power = np.abs(fft.rfft([values[:MAX_CHECKED_ROWS] for values in adjusted])[:, 1:]) ** 2
        concentration = power.max(axis=1) / (power.sum(axis=1) + np.finfo(float).tiny)
        indices = np.argsort(-concentration)[:MAX_CHECKED_SERIES]
    for index in indices.tolist():
        values, size = adjusted[index], math.ceil(len(rows) / MAX_CHECKED_ROWS)
        head = slice(MAX_CHECKED_ROWS)
        period, remainder = _find_season(values[head], rows[head] - rows[0])
        if size > 1:
            remainder = values[: len(values) // size * size].reshape(-1, size).mean(axis=1)
            long_period, remainder = _find_season(remainder, np.arange(len(remainder)))
            if long_period and not period:
                period = round(long_period * size * (rows[-1] - rows[0] + 1) / len(rows))
        has_trend = check_trend and _has_trend(remainder)
        if has_trend or period:
            return Misfit(index, has_trend, period)
    return None


def _has_trend(values: Floats) -> bool:
    """Return whether a trend fits better than both correlation alone and steps."""
    series = winsorize_series(values, 0)
    trend_cost = fit_noise(series, 1).cost
    # Against steps, the slope is penalized like one of them, so that a faint step stays a step.
    margins = 2 * constants.DIAGNOSTIC_MARGIN, get_search_penalty(len(values))
    fits = generate_noise_fits(series, 0, 1)
    return all(trend_cost + margins[len(fit.locations) > 0] < fit.cost for fit in fits)


def _find_season(values: Floats, rows: Ints) -> tuple[int | None, Floats]:
    """Return the period and the series without its harmonics, or None and the series."""
    period, harmonics = _propose_period(values, rows)
    if not len(harmonics):
        return None, values
    angles = np.outer(rows, 2 * np.pi * harmonics / period)
    waves = np.hstack([np.cos(angles), np.sin(angles)])
    design = np.column_stack([waves, np.ones(len(rows)), rows / rows[-1]])
    remainder = values - waves @ np.linalg.lstsq(design, values)[0][:-2]
    # The two fits need the same units and weights, or their deviances could not be compared.
    winsorized = winsorize_series(values, 0)
    seasonal = winsorized._replace(
        values=winsorized.values - (values - remainder) / winsorized.scale
    )
    penalty = get_search_penalty(len(values)) + constants.ORDER_PENALTY * len(harmonics)
    cost = fit_noise(seasonal, 0).cost + penalty + constants.DIAGNOSTIC_MARGIN
    # Evenly spaced steps are periodic too, so steps that fit well are charged half their penalty.
    steps = fit_noise(winsorized, 0)
    step_cost = steps.cost - compute_penalty(steps.locations, len(values), 0, 1) / 2
    return (period, remainder) if cost < step_cost else (None, values)


def _propose_period(values: Floats, rows: Ints) -> tuple[int, Ints]:
    """Return the period whose harmonics stand out most in the periodogram, and those harmonics."""
    length, oversampling = int(rows[-1]) + 1, 4
    residuals = np.zeros(length)
    times = rows - rows.mean()
    residuals[rows] = values - values.mean() - times * (times @ values) / (times @ times)
    size = oversampling * fft.next_fast_len(length, real=True)
    tapered = residuals * np.sin(np.linspace(0, np.pi, length + 2)[1:-1])
    power = np.abs(fft.rfft(tapered, size)) ** 2
    medians = ndimage.median_filter(power[::oversampling], BACKGROUND_FREQUENCIES, mode="mirror")
    background = np.repeat(medians, oversampling)[: len(power)] / np.log(2) + 1e-12 * power.max()

    periods = np.arange(2, length // MIN_CYCLES + 1)[:, None]
    harmonics = np.arange(1, MAX_HARMONICS + 1)
    bins = np.minimum(np.rint(size * harmonics / periods).astype(int), size // 2)
    # Twice the ratio is the deviance that a harmonic saves. The logarithm keeps the leakage of one
    # very high peak from deciding between periods.
    savings = 40 * np.log1p(power[bins] / (20 * background[bins] + np.finfo(float).tiny))
    savings = np.maximum(savings - 2 * constants.ORDER_PENALTY, 0) * (2 * harmonics <= periods)
    # Every multiple of the period has its harmonics too, so longer periods are penalized.
    totals = savings.sum(axis=1)
    scores = np.where(totals > np.log(length), totals - 8 * np.log(periods[:, 0]), -np.inf)
    best = int(scores.argmax())
    if np.isinf(scores[best]):
        return 0, harmonics[:0]
    is_used = savings[best] > 0
    return _refine_period(tapered, int(periods[best, 0]), harmonics[is_used]), harmonics[is_used]


def _refine_period(tapered: Floats, period: int, harmonics: Ints) -> int:
    """Return the period within 4% whose harmonics have the most power, off the FFT's grid."""
    periods = np.unique(np.rint(period * np.linspace(0.96, 1.04, 17)).astype(int))
    phases = np.multiply.outer(harmonics[:2] / periods[:, None], np.arange(len(tapered)))
    power = np.abs(np.exp(2j * np.pi * phases) @ tapered) ** 2
    return int(periods[power.sum(axis=1).argmax()])
