"""Tables of mean-zero columns with chosen margins, joined by a Gaussian copula."""

from functools import cache

import numpy as np
from scipy import signal, stats
from scipy.special import ndtr

GRID_SIZE, MAX_SCORE = 2**15, 6.0
EDGES = np.linspace(-MAX_SCORE, MAX_SCORE, GRID_SIZE + 1)
PROBABILITIES = np.diff(np.r_[0, ndtr(EDGES[1:-1]), 1])


def _make_zero_inflated(probability, distribution):
    return lambda u: distribution.ppf(np.maximum((u - 1 + probability) / probability, 0))


QUANTILES = {
    "normal": stats.norm.ppf,
    "t5": stats.t(5).ppf,
    "t3": stats.t(3).ppf,
    "uniform": stats.uniform.ppf,
    "exponential": stats.expon.ppf,
    "gamma 3": stats.gamma(3).ppf,
    "chi-squared 1": stats.chi2(1).ppf,
    "lognormal": stats.lognorm(1).ppf,
    "lognormal 1.5": stats.lognorm(1.5).ppf,
    "lognormal 2": stats.lognorm(2).ppf,
    "Pareto 2.5": stats.pareto(2.5).ppf,
    "Poisson 1": stats.poisson(1).ppf,
    "Poisson 0.3": stats.poisson(0.3).ppf,
    "Poisson 0.05": stats.poisson(0.05).ppf,
    "negative binomial": stats.nbinom(0.5, 0.2).ppf,
    "five-point scale": stats.binom(4, 0.8).ppf,
    "2% ones": stats.bernoulli(0.02).ppf,
    "10% ones": stats.bernoulli(0.1).ppf,
    "30% ones": stats.bernoulli(0.3).ppf,
    "5% amounts": _make_zero_inflated(0.05, stats.expon()),
    "30% amounts": _make_zero_inflated(0.3, stats.lognorm(1)),
}


@cache
def _tabulate_margin(margin):
    """Return the margin's values on a fine grid of normal scores, and their exact mean."""
    values = QUANTILES[margin](ndtr((EDGES[1:] + EDGES[:-1]) / 2))
    return values, values @ PROBABILITIES


def apply_margin(scores, margin):
    """Transform standard normal scores into mean-zero values."""
    values, mean = _tabulate_margin(margin)
    cells = ((scores + MAX_SCORE) * (GRID_SIZE / (2 * MAX_SCORE))).astype(np.intp)
    return values.take(cells, mode="clip") - mean


@cache
def get_standard_deviation(margin):
    values, mean = _tabulate_margin(margin)
    return np.sqrt((values - mean) ** 2 @ PROBABILITIES)


@cache
def get_covariance(margin, rho):
    """Return the covariance of two columns whose scores have correlation ``rho``."""
    common, probabilities = np.polynomial.hermite_e.hermegauss(100)
    probabilities /= probabilities.sum()
    given_common = apply_margin(rho**0.5 * common[:, None] + (1 - rho) ** 0.5 * common, margin)
    return (given_common @ probabilities) ** 2 @ probabilities


def draw_columns(rng, margin, n, p, rho=0.0):
    """Independent rows; the scores of any two columns have correlation ``rho``."""
    scores = rng.standard_normal((n, p + 1), np.float32)
    return apply_margin((1 - rho) ** 0.5 * scores[:, 1:] + rho**0.5 * scores[:, :1], margin)


def filter_autoregressive(values, phi, axis=0):
    """Return a stationary AR(1) series with innovations ``values``, of the same variance."""
    values = np.moveaxis(values, axis, 0) * np.sqrt(1 - phi**2)
    values[0] /= np.sqrt(1 - phi**2)
    return np.moveaxis(signal.lfilter([1], [1, -phi], values, axis=0), 0, axis)
