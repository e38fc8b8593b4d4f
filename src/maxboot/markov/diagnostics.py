"""A test of whether the fitted chain explains the serial dependence."""

import numpy as np
from scipy.special import ndtri

from maxboot.markov.features import summarize_past
from maxboot.markov.series import Series
from maxboot.utils.errors import Caveat
from maxboot.utils.types import Floats

FALSE_ALARM_RATE = 0.01
MIN_CORRELATION = 0.02
"""In long series, smaller partial correlations can come from the binning of the emissions."""
TREND_INDEX = 0
AUTOREGRESSION_CRITICAL_VALUE = -ndtri(0.05 / 2)


def check_markov_property(
    series: Series, predicted: Floats, log_likelihood_gain: float
) -> tuple[Caveat, ...]:
    """Return a caveat if time or earlier rows predict a row beyond the fitted chain.

    In a hidden Markov model, the conditional mean of any function of a row is linear in the
    ``predicted`` state probabilities, shape (states, rows). The functions tested are each column's
    normal score and its magnitude. The tests are robust score tests, with Bonferroni's correction.
    They have little power in short series, so the chain is also compared with an autoregression.
    ``log_likelihood_gain`` is the chain's, over independent rows with the same emissions.
    """
    rows = np.arange(series.n_rows)
    times = rows - np.maximum.accumulate(rows * series.is_start)
    statistics = []
    for ranks, is_observed in zip(series.ranks, series.is_observed, strict=True):
        scores = ndtri(ranks)
        for response in scores, np.abs(scores):
            response = (response - response[is_observed].mean()) * is_observed
            past = summarize_past(response[:, None].astype(np.float32), series.is_start)
            second_lag = np.roll(past[:, 0], 1) * (times > 1)
            variables = np.column_stack([response, times, past, second_lag])
            statistics.append(_compute_scores(variables[is_observed], predicted.T[is_observed]))
    critical_value = -ndtri(FALSE_ALARM_RATE / (2 * np.size(statistics)))
    largest = np.abs(statistics).max(axis=0)
    statistic = largest.max()
    if statistic <= critical_value:
        statistic = _compare_autoregressions(series, predicted, log_likelihood_gain)
        if statistic <= AUTOREGRESSION_CRITICAL_VALUE:
            return ()
    cause = "earlier rows predict later ones, as in an autoregression, a season or a trend"
    if largest[TREND_INDEX] > critical_value:
        cause = "the values drift with time, as in a trend"
    return (
        Caveat(
            "The series is not a hidden Markov chain of this order and emission: given the "
            f"states, {cause} (z = {statistic:.1f}). The states may be artifacts. Remove any "
            "trend, season or autoregression, and analyze the residuals."
        ),
    )


def _compare_autoregressions(
    series: Series, predicted: Floats, log_likelihood_gain: float
) -> float:
    """Return the largest |z| of the previous row, among columns where AIC prefers an AR(1).

    The AR(1) is on normal scores, and z is conditional on ``predicted``. Both conditions are
    needed: too few states leave z large, and ties inflate the likelihood of the AR(1).
    """
    n_states, largest = len(predicted), 0.0
    if n_states == 1:
        return largest
    # The transition probabilities, and a location for each state after the first.
    chain_gain = log_likelihood_gain - (n_states**2 - 1)
    for ranks, is_observed in zip(series.ranks, series.is_observed, strict=True):
        rows = 1 + np.flatnonzero(is_observed[1:] & is_observed[:-1] & ~series.is_start[1:])
        if (dof := len(rows) - n_states - 1) < 1:
            continue
        pairs = ndtri(ranks[np.column_stack([rows, rows - 1])])
        if _compute_lag_gain(pairs, np.ones((len(rows), 1))) - 1 > chain_gain:
            gain = _compute_lag_gain(pairs, predicted.T[rows])
            largest = max(largest, np.sqrt(2 * gain * dof / len(rows)))
    return float(largest)


def _compute_lag_gain(pairs: Floats, controls: Floats) -> float:
    """Return the Gaussian log-likelihood gain from the partial correlation of the two columns."""
    residuals = pairs - controls @ np.linalg.lstsq(controls, pairs, rcond=1e-8)[0]
    gram = residuals.T @ residuals
    # The ridge gives a column that ``controls`` determine a correlation of 0.
    squared_correlation = gram[0, 1] ** 2 / (gram.diagonal() + 1e-10 * len(pairs)).prod()
    return float(-len(pairs) / 2 * np.log1p(-squared_correlation))


def _compute_scores(variables: Floats, controls: Floats) -> Floats:
    """Return the z statistic of the first variable against each other one, given ``controls``."""
    sums_of_squares = np.einsum("rv,rv->v", variables, variables)
    variables -= controls @ np.linalg.lstsq(controls, variables, rcond=1e-8)[0]
    residual_squares = np.einsum("rv,rv->v", variables, variables)
    products = variables[:, 1:] * variables[:, :1]
    sums = products.sum(axis=0)
    # A variable that the states determine has only rounding error left.
    has_variance = residual_squares > 1e-10 * sums_of_squares
    is_relevant = sums**2 > MIN_CORRELATION**2 * residual_squares[0] * residual_squares[1:]
    is_relevant &= has_variance[0] & has_variance[1:]
    norms = np.sqrt(np.einsum("rv,rv->v", products, products))
    return np.asarray(np.divide(sums, norms, out=np.zeros_like(sums), where=is_relevant))
