"""`linear` against nilearn's `permuted_ols`, and on a tall table with fixed effects."""

from functools import partial

import numpy as np
lazy from nilearn.mass_univariate import permuted_ols

import maxboot as mb
from benchmarks.harness import compare_timings
from maxboot.core.inference.pooled import get_pooled_resample_count

N_RESAMPLES = 1999
PRODUCTS_PER_RESAMPLE = 5  # Two coefficients, two cross moments and a sum of squares.


def run_nilearn(Y, X):
    permuted_ols(X[:, :1], Y, X[:, 1:], n_perm=N_RESAMPLES, random_state=0, verbose=0)


def multiply_blocks(operators, outcomes):
    for block in np.array_split(outcomes, 10):
        block @ operators


def generate_rows():
    rng = np.random.default_rng(0)
    Y, X = rng.normal(size=(200, 10_000)), rng.normal(size=(200, 4))
    X[:, 0] = np.arange(200) < 50
    # The pooled resamples are computed once more, before the step-down.
    resample_count = N_RESAMPLES + get_pooled_resample_count(N_RESAMPLES, 10_000)
    operators = np.ones((200, PRODUCTS_PER_RESAMPLE * resample_count), np.float32)
    yield compare_timings(
        "linear, three covariates",
        "200 x 10,000",
        partial(mb.linear, Y, X, test=0, rng=0, workers=1),
        peers={"nilearn": partial(run_nilearn, Y, X)},
        floor=partial(multiply_blocks, operators, np.ascontiguousarray(Y.T, np.float32)),
    )

    n = 1_000_000
    Y, X = rng.normal(size=(n, 20)), rng.normal(size=(n, 2))
    absorb = np.column_stack([rng.integers(10_000, size=n), rng.integers(20, size=n)])
    yield compare_timings(
        "linear, 10,000 + 20 absorbed levels",
        "1,000,000 x 20",
        partial(mb.linear, Y, X, test=0, absorb=absorb, rng=0, workers=1),
    )
