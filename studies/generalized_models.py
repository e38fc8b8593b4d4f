"""Simulated binary, count and survival outcomes, for the study of `regress` and `screen`."""

import numpy as np
import pandas as pd
from scipy.optimize import brentq
from scipy.special import expit, ndtr

from studies.harness import load_dataset
from studies.linear_models import DESIGNS, standardize_columns

RARE_FRACTION = 0.1


def draw_binary(rng, predictor, fraction=0.5):
    intercept = brentq(lambda value: expit(value + predictor).mean() - fraction, -100, 100)
    return {"family": "binomial", "y": rng.random(len(predictor)) < expit(intercept + predictor)}


def draw_counts(rng, predictor, mean=2.0, shape=None):
    """Counts over unequal exposures; negative binomial if ``shape`` is given."""
    offset = rng.normal(scale=0.5, size=len(predictor))
    rate = mean * np.exp(predictor + offset)
    if shape is not None:
        rate *= rng.gamma(shape, 1 / shape, len(rate))
    return {"family": "poisson", "y": rng.poisson(rate), "offset": offset}


def draw_survival(rng, predictor, fraction=0.7, n_strata=1, resolution=None):
    """Weibull times, of which ``fraction`` are observed. ``resolution`` rounds them up."""
    strata = rng.integers(n_strata, size=len(predictor))
    time = (rng.exponential(size=len(predictor)) / np.exp(predictor + strata)) ** 0.5
    censoring = rng.exponential(size=len(predictor))
    censoring *= np.quantile(time / censoring, fraction)
    observed = np.minimum(time, censoring)
    if resolution is not None:
        observed = np.ceil(observed / (resolution * np.median(observed)))
    return {"family": "cox", "y": observed, "event": time <= censoring, "strata": strata}


OUTCOMES = {
    "binary": draw_binary,
    "binary, 10% events": lambda rng, predictor: draw_binary(rng, predictor, RARE_FRACTION),
    "Poisson": draw_counts,
    "Poisson, mean 0.15": lambda rng, predictor: draw_counts(rng, predictor, mean=0.15),
    "negative binomial": lambda rng, predictor: draw_counts(rng, predictor, shape=1.0),
    "survival": draw_survival,
    "survival, 15% events": lambda rng, predictor: draw_survival(rng, predictor, 0.15),
    "survival, ties, strata": lambda rng, predictor: draw_survival(rng, predictor, 0.7, 3, 0.2),
}


def draw_columns(design, n, p, n_clusters=None):
    """Return standardized columns, the same in every repeat, and any cluster labels."""
    rng = np.random.default_rng(n * p)
    if design == "tissue genes":
        genes = load_dataset("dslabs", "tissue_gene_expression").filter(like="x.").to_numpy()
        X = genes[:n, -p:]
    else:
        X = standardize_columns(DESIGNS[design](rng, n, p))
    if n_clusters is None:
        return standardize_columns(X), None
    sizes = rng.uniform(1, 4, n_clusters)
    labels = rng.choice(n_clusters, n, p=sizes / sizes.sum())
    return standardize_columns(X + rng.normal(size=(n_clusters, p))[labels]), labels


def draw_outcome(rng, X, outcome, active, size, clusters=None):
    """Return keywords for `regress`, and the coefficients: ``size``, a quarter of them negative.

    With ``clusters``, counts share a random effect, and other outcomes a copula.
    """
    truth = np.zeros(X.shape[1])
    indices = rng.choice(np.flatnonzero(X.std(axis=0) > 0), active, replace=False)
    truth[indices] = size * rng.choice([-1, 1], active, p=[0.25, 0.75])
    predictor = X @ truth
    if clusters is None:
        return OUTCOMES[outcome](rng, predictor), truth
    shared = rng.normal(size=clusters.max() + 1)[clusters]
    uniform = ndtr((shared + rng.normal(size=len(X))) / np.sqrt(2))
    if outcome == "binary":
        keywords = {"family": "binomial", "y": uniform < expit(predictor)}
    elif outcome == "survival":
        time = -np.log(uniform) / np.exp(predictor)
        keywords = {"family": "cox", "y": np.minimum(time, 1.5), "event": time < 1.5}
    else:
        keywords = OUTCOMES[outcome](rng, predictor + 0.5 * shared)
    return keywords | {"clusters": clusters}, truth


def draw_panel(rng, outcome, n_units, n_periods, size):
    """Return a column x that is correlated with the units' effects, the units, and keywords."""
    unit = np.repeat(np.arange(n_units), n_periods)
    effect = rng.normal(size=n_units)[unit]
    X = pd.DataFrame({"x": effect + rng.normal(size=len(unit)), "unit": pd.Categorical(unit)})
    keywords = OUTCOMES[outcome](rng, effect + size * X["x"].to_numpy())
    if "strata" in keywords:
        del keywords["strata"]
    return X, keywords
