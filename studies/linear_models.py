"""Simulated linear models, shared by the studies of `regress` and `select_features`."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import ndtri

from studies.harness import REFERENCE_DIRECTORY, load_dataset

REAL_DESIGNS = ("riboflavin, random", "riboflavin, most variable", "riboflavin, all", "Golub")


@cache
def load_reference_columns(path):
    return pd.read_csv(REFERENCE_DIRECTORY / path).to_numpy()[:, 1:]


def draw_toeplitz(rng, n, p, rho):
    steps = rng.normal(size=(n, p))
    steps[:, 1:] *= np.sqrt(1 - rho**2)
    return lfilter([1], [1, -rho], steps, axis=1)


def draw_blocks(rng, n, p, size, rho):
    shared = np.repeat(rng.normal(size=(n, -(-p // size))), size, axis=1)[:, :p]
    return np.sqrt(rho) * shared + np.sqrt(1 - rho) * rng.normal(size=(n, p))


def draw_genotypes(rng, n, p):
    """Counts of a minor allele with frequency 0.05 to 0.5, in linkage with their neighbors."""
    threshold = ndtri(rng.uniform(0.05, 0.5, p))
    return sum((draw_toeplitz(rng, n, p, 0.9) < threshold).astype(float) for _ in range(2))


def draw_riboflavin(rng, subset):
    genes = load_reference_columns("hdi/riboflavin.csv.gz")
    if subset == "random":
        return genes[:, rng.choice(genes.shape[1], 300, replace=False)]
    return genes if subset == "all" else genes[:, np.argsort(-genes.var(axis=0))[:500]]


def draw_golub(rng):
    genes = load_reference_columns("multtest/golub.csv.gz")
    return genes[:, rng.choice(genes.shape[1], 300, replace=False)]


@cache
def load_public_columns(package, table, first, last):
    return load_dataset(package, table).loc[:, first:last].dropna().to_numpy(float)


def draw_proteins(rng, n, p):
    table = load_public_columns("modeldata", "ad_data", "ACTH_Adrenocorticotropic_Hormon", "VEGF")
    return rng.permutation(table)[:n, :p]


def draw_cell_lines(rng, n, p):
    return rng.permutation(load_public_columns("ISLR", "NCI60", "data.1", "data.6830"), axis=1)[
        :n, :p
    ]


DESIGNS = {
    "Toeplitz 0.9": lambda rng, n, p: draw_toeplitz(rng, n, p, 0.9),
    "Toeplitz 0.5": lambda rng, n, p: draw_toeplitz(rng, n, p, 0.5),
    "Toeplitz 0.99": lambda rng, n, p: draw_toeplitz(rng, n, p, 0.99),
    "equicorrelated 0.8": lambda rng, n, p: draw_blocks(rng, n, p, p, 0.8),
    "equicorrelated 0.3": lambda rng, n, p: draw_blocks(rng, n, p, p, 0.3),
    "independent": lambda rng, n, p: rng.normal(size=(n, p)),
    "blocks of 20, 0.7": lambda rng, n, p: draw_blocks(rng, n, p, 20, 0.7),
    "blocks of 5, 0.9": lambda rng, n, p: draw_blocks(rng, n, p, 5, 0.9),
    "pairs, 0.98": lambda rng, n, p: draw_blocks(rng, n, p, 2, 0.98),
    "five factors": lambda rng, n, p: (
        rng.normal(size=(n, 5)) @ rng.normal(size=(5, p)) + 1.5 * rng.normal(size=(n, p))
    ),
    "lognormal": lambda rng, n, p: np.exp(draw_toeplitz(rng, n, p, 0.5)),
    "genotypes": draw_genotypes,
    "spinal fluid proteins": draw_proteins,
    "NCI60 genes": draw_cell_lines,
    "rare events": lambda rng, n, p: (rng.random((n, p)) < rng.uniform(0.01, 0.1, p)) * 1.0,
    "riboflavin, random": lambda rng, n, p: draw_riboflavin(rng, "random"),
    "riboflavin, most variable": lambda rng, n, p: draw_riboflavin(rng, "most variable"),
    "riboflavin, all": lambda rng, n, p: draw_riboflavin(rng, "all"),
    "Golub": lambda rng, n, p: draw_golub(rng),
}

COEFFICIENTS = {
    "U(-2, 2)": lambda rng, count: rng.uniform(-2, 2, count),
    "U(0, 2)": lambda rng, count: rng.uniform(0, 2, count),
    "U(0, 4)": lambda rng, count: rng.uniform(0, 4, count),
    "1": lambda rng, count: np.full(count, 1.0),
    "2": lambda rng, count: np.full(count, 2.0),
    "10": lambda rng, count: np.full(count, 10.0),
}


def standardize_columns(X):
    X = X - X.mean(axis=0)
    scale = X.std(axis=0)
    return X / np.where(scale > 0, scale, 1)


def draw_noise(rng, kind, driver):
    """Noise of mean square 1. Where it is unequal, its sd grows with the size of ``driver``."""
    n = len(driver)
    if kind == "Gaussian":
        return rng.normal(size=n)
    if kind == "t3":
        return rng.standard_t(3, n) / np.sqrt(3)
    if kind == "lognormal":
        return (rng.lognormal(size=n) - np.exp(0.5)) / np.sqrt(np.e * (np.e - 1))
    if kind == "skewed, unequal":
        sd = 0.5 + np.abs(driver)
        return (rng.exponential(size=n) - 1) * sd / np.sqrt(np.mean(sd**2))
    raise ValueError(kind)


def draw_response(rng, X, active, noise="Gaussian", coefficients="U(-2, 2)"):
    """A response and its coefficients, with the active ones at random indices."""
    truth = np.zeros(X.shape[1])
    indices = rng.permutation(np.flatnonzero(X.std(axis=0) > 0))
    truth[indices[:active]] = COEFFICIENTS[coefficients](rng, active)
    return X @ truth + draw_noise(rng, noise, X[:, indices[0]]), truth


def draw_clustered_response(rng, X, active, clusters):
    """Columns and noise that both share half their variance within clusters of unequal size."""
    n, p = X.shape
    sizes = rng.uniform(1, 5, clusters)
    labels = np.r_[np.arange(clusters), rng.choice(clusters, n - clusters, p=sizes / sizes.sum())]
    X = standardize_columns(X + rng.normal(size=(clusters, p))[labels])
    y, truth = draw_response(rng, X, active)
    noise = (y - X @ truth + rng.normal(size=clusters)[labels]) / np.sqrt(2)
    return X, X @ truth + noise, truth, labels


def evaluate_intervals(truth, pointwise, simultaneous, p_adjusted):
    """One data set's outcome. Excluded columns (NaN) are skipped."""
    tested = ~np.isnan(p_adjusted)
    active, inactive = tested & (truth != 0), tested & (truth == 0)
    covered = (pointwise[0] <= truth) & (truth <= pointwise[1])
    missed = (truth < simultaneous[0]) | (simultaneous[1] < truth)
    rejected = p_adjusted <= 0.05
    return {
        "active coverage": covered[active].mean() if active.any() else np.nan,
        "inactive coverage": covered[inactive].mean(),
        "simultaneous": float(not missed.any()),
        "FWER": float(rejected[inactive].any()),
        "power": rejected[truth != 0].mean() if truth.any() else np.nan,
        "width": np.mean((pointwise[1] - pointwise[0])[tested]),
    }


def evaluate_result(result, truth):
    return evaluate_intervals(
        truth, result.conf_int(simultaneous=False), result.conf_int(), result.p_adjusted
    )
