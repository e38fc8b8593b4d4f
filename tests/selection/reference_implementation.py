"""The smallest-accepted rule with dense matrices, written from its formulas."""

import math
from types import SimpleNamespace

import numpy as np
from scipy import stats


def select_reference(
    estimators, y, scales, multipliers, tail, bias, correction, larger=None, baselines=1, dof=None
):
    """``estimators`` already include the loss. ``larger[k]`` lists the alternatives of model k."""
    count, n_resamples = len(estimators), len(multipliers)
    larger = larger or [range(k + 1, count) for k in range(count)]
    variances = compute_variances(estimators, scales)
    amplifications = variances / baselines
    noise = (multipliers * scales).T
    if dof is not None:
        normal = stats.norm.ppf((np.arange(n_resamples) + 0.5) / n_resamples)
        noise = noise / (1 - 2 / (9 * dof) + normal * math.sqrt(2 / (9 * dof))) ** 1.5
    statistics, critical = np.full((2, count, count), np.nan)
    for k in filter(lambda k: len(larger[k]), range(count)):
        differences = [estimators[m] - estimators[k] for m in larger[k]]
        norms = np.linalg.norm(np.array(differences) @ noise, axis=1)
        quantiles = compute_quantiles(norms, math.exp(-tail), correction)
        for m, difference, quantile in zip(larger[k], differences, quantiles, strict=True):
            beta = bias
            if bias is None:
                beta = 0.5 + 0.25 * max(math.log(amplifications[m] / amplifications[k]), 0)
            statistics[k, m] = np.linalg.norm(difference @ y)
            critical[k, m] = quantile + beta * np.linalg.norm(difference * scales)
    accepted = ~(statistics > critical).any(axis=1)
    index = int(np.where(accepted, variances, np.inf).argmin())
    return SimpleNamespace(index=index, accepted=accepted, statistics=statistics, critical=critical)


def compute_variances(estimators, scales):
    return np.array([((matrix * scales) ** 2).sum() for matrix in estimators])


def compute_quantiles(norms, alpha, correction):
    (n_pairs, n_resamples), ordered = norms.shape, np.sort(norms, axis=1)
    if correction == "bonferroni":
        return ordered[:, math.ceil((1 - alpha / n_pairs) * (n_resamples + 1)) - 1]
    required = math.ceil((1 - alpha) * (n_resamples + 1))
    return next(row for row in ordered.T if (row >= norms.T).all(axis=1).sum() >= required)


def make_padded_pseudoinverse(X, size):
    return np.vstack([np.linalg.pinv(X[:, :size]), np.zeros((X.shape[1] - size, len(X)))])
