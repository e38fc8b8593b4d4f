"""`density` with 999 resamples and its band, against one fit or a bootstrap loop of a peer."""

from functools import partial

import numpy as np
from scipy.stats import gaussian_kde
lazy from KDEpy import FFTKDE

import maxboot as mb
from benchmarks.harness import compare_timings

N_RESAMPLES = 999
# Rows, dimensions and grid points per axis.
SIZES = [(500, 1, 512), (10_000, 2, 256), (100_000, 2, 256), (10_000, 3, 32), (10**6, 1, 1024)]


def compute_band(points, grid):
    return mb.density(points, n_resamples=N_RESAMPLES, rng=0, workers=1).band(grid)


def fit_scipy(points, grid):
    return gaussian_kde(points.T)(grid.T)


def bootstrap_kdepy(points, grid):
    rng, bandwidth = np.random.default_rng(0), len(points) ** (-1 / (points.shape[1] + 4))
    for _ in range(N_RESAMPLES):
        FFTKDE(bw=bandwidth).fit(rng.choice(points, len(points))).evaluate(grid)


def generate_rows():
    for n_rows, n_axes, grid_size in SIZES:
        points = np.random.default_rng(0).normal(size=(n_rows, n_axes))
        axes = np.meshgrid(*[np.linspace(-6, 6, grid_size)] * n_axes, indexing="ij")
        grid = np.stack(axes, axis=-1).reshape(-1, n_axes)
        peers = {}
        if n_rows <= 10_000:
            peers["one SciPy gaussian_kde"] = partial(fit_scipy, points, grid)
            peers["KDEpy FFTKDE in a loop"] = partial(bootstrap_kdepy, points, grid)
        size = f"{n_rows:,} x {n_axes}, grid {grid_size}^{n_axes}, {N_RESAMPLES} draws"
        yield compare_timings("density", size, partial(compute_band, points, grid), peers=peers)
