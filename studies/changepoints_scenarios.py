"""Noise, signals and scores for the studies of `changepoints`."""

import warnings
from functools import cache
from unittest.mock import patch

import numpy as np
from scipy.signal import lfilter

import maxboot as mb
from maxboot.segmentation import detect
from studies.harness import load_dataset

RESAMPLES = 199
LOCATION_TOLERANCE = 10


def filter_shocks(shocks, ar=(), ma=()):
    """Return an ARMA series; the first 200 shocks are the burn-in."""
    return lfilter([1, *ma], [1, *np.negative(ar)], shocks, axis=0)[200:]


def make_autoregression(coefficient):
    return lambda rng, n: filter_shocks(rng.normal(size=n + 200), [coefficient])


def draw_garch(rng, n):
    series, variance = rng.normal(size=n), 1.0
    for row in range(n):
        series[row] *= variance**0.5
        variance = 0.05 + 0.1 * series[row] ** 2 + 0.85 * variance
    return series


@cache
def load_stock_returns():
    prices = load_dataset("datasets", "EuStockMarkets")[["DAX", "SMI", "CAC", "FTSE"]].to_numpy()
    return 100 * np.diff(np.log(prices), axis=0)


def draw_stock_returns(rng, n):
    """Daily returns with their own volatility; random signs make the mean exactly constant."""
    start = rng.integers(len(load_stock_returns()) - n)
    return load_stock_returns()[start : start + n] * rng.choice([-1, 1], (n, 1))


def draw_river_lengths(rng, n):
    lengths = load_dataset("datasets", "rivers")["dat"].to_numpy(float)
    return rng.choice(lengths, n) / lengths.std()


def draw_many_series(rng, n, count=50):
    return filter_shocks(rng.standard_t(5, (n + 200, count)) + rng.normal(size=(n + 200, 1)), [0.3])


def draw_variance_break(rng, n, ratio):
    return (rng.lognormal(size=n) - np.exp(0.5)) * np.where(np.arange(n) < n // 2, 1, ratio)


NOISES = {
    "Gaussian": lambda rng, n: rng.normal(size=n),
    "t5": lambda rng, n: rng.standard_t(5, n) * 0.6**0.5,
    "skewed (gamma 2)": lambda rng, n: (rng.gamma(2, size=n) - 2) / 2**0.5,
    "sd rising 0.5 to 2": lambda rng, n: rng.normal(size=n) * np.linspace(0.5, 2, n),
    "AR(1) 0.5": make_autoregression(0.5),
    "GARCH": draw_garch,
    "ARMA(0.5, 0.4), skewed": lambda rng, n: filter_shocks(
        rng.exponential(size=n + 200), [0.5], [0.4]
    ),
    "Poisson 0.5": lambda rng, n: rng.poisson(0.5, n),
    "4 stock indices": draw_stock_returns,
    "50 series, correlated, AR(1) 0.3": draw_many_series,
    "Cauchy": lambda rng, n: rng.standard_cauchy(n),
    "0/1, 1% ones": lambda rng, n: rng.random(n) < 0.01,
    "AR(1) 0.9": make_autoregression(0.9),
    "AR(1) -0.6": make_autoregression(-0.6),
    "random walk": make_autoregression(1.0),
    "AR(1) 0.9 under white noise": lambda rng, n: (
        0.4 * make_autoregression(0.9)(rng, n) + rng.normal(size=n)
    ),
    "AR(1) 0, then 0.7": lambda rng, n: np.append(
        rng.normal(size=n // 2), make_autoregression(0.7)(rng, n - n // 2)
    ),
    "lognormal, sd times 5 midway": lambda rng, n: draw_variance_break(rng, n, 5),
    "AR(1) 0.9, t3": lambda rng, n: filter_shocks(rng.standard_t(3, n + 200), [0.9]),
    "MA(2), Laplace": lambda rng, n: filter_shocks(rng.laplace(size=n + 200), ma=[0.5, 0.3]) / 1.6,
    "negative binomial": lambda rng, n: rng.negative_binomial(2, 0.5, n) / 2,
    "seasonal variance": lambda rng, n: rng.logistic(size=n) * (2 + np.sin(np.arange(n) / 8)) / 4,
    "river lengths, resampled": draw_river_lengths,
    "AR(2), chi-squared, sd falling": lambda rng, n: (
        filter_shocks(rng.chisquare(3, n + 200) - 3, [0.4, 0.2]) * np.linspace(0.5, 0.15, n)
    ),
}
ORDINARY, HARD, HELD_OUT = list(NOISES)[:10], list(NOISES)[10:19], list(NOISES)[19:]


def detect_changes(series, rng, *, with_diagnostics=False, **options):
    """Call `changepoints` on one thread, without its warnings.

    The check for a trend or a season changes only the notes and takes half of the time.
    """
    find_misfit = detect.find_misfit if with_diagnostics else lambda *args, **keywords: None
    with (
        warnings.catch_warnings(action="ignore", category=mb.ValidityWarning),
        patch.object(detect, "find_misfit", find_misfit),
    ):
        return mb.changepoints(series, n_resamples=RESAMPLES, rng=rng, workers=1, **options)


def draw_locations(rng, n, count):
    """Return ``count`` change locations, each within a fifth of the spacing of a regular grid."""
    return (n / (count + 1) * (np.arange(1, count + 1) + rng.uniform(-0.2, 0.2, count))).astype(int)


def draw_steps(rng, noise, n, count, jump):
    """Return a series with steps of random sign in up to three columns, and their locations."""
    locations = draw_locations(rng, n, count)
    steps = np.zeros((n, 1))
    steps[locations, 0] = jump * rng.choice([-1, 1], count)
    series = NOISES[noise](rng, n).reshape(n, -1).astype(float)
    series[:, :3] += steps.cumsum(axis=0)
    return series, locations


def add_outliers(rng, series):
    """Replace 1% of the rows by values of either sign, log-uniform from 3 to 1e12."""
    rows = rng.choice(len(series), len(series) // 100, replace=False)
    series[rows, 0] = rng.choice([-1, 1], len(rows)) * 10 ** rng.uniform(0.5, 12, len(rows))
    return series


def smooth_series(series, width):
    """Return the trailing moving average, over fewer rows at the start."""
    counts = np.minimum(np.arange(1, len(series) + 1), width)
    return (lfilter(np.ones(width), 1, series, axis=0).T / counts).T


def score_locations(locations, truth):
    """Return the fraction of true changes with an estimate nearby, and whether the counts agree."""
    is_near = np.abs(np.subtract.outer(locations, truth)) <= LOCATION_TOLERANCE
    return is_near.any(axis=0).mean(), len(locations) == len(truth)


def score_changes(changes, truth):
    low, high = changes.intervals.T[..., None]
    contains = (low <= truth) & (truth <= high)
    located, has_right_count = score_locations(changes.locations, truth)
    return {
        "coverage": contains.any(axis=1).all(),
        "detected": contains.any(axis=0).mean(),
        "located": located,
        "right count": has_right_count,
        "width": np.mean(high - low + 1) if len(low) else np.nan,
    }
