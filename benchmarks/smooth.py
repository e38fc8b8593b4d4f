"""`smooth` with its band beside pyGAM's grid search, and `select` beside cross-validated ridge."""

from functools import partial

import numpy as np
from sklearn.linear_model import RidgeCV
lazy from pygam import LinearGAM, s, te

import maxboot as mb
from benchmarks.harness import compare_timings

KEYWORDS = {"rng": 0, "workers": 1}


def make_data(n_rows, n_axes):
    rng = np.random.default_rng(0)
    x = rng.random((n_rows, n_axes))
    return x, np.sin(8 * x[:, 0]) + x[:, -1] + (0.2 + 0.4 * x[:, 0]) * rng.normal(size=n_rows)


def compute_band(x, y, **options):
    return mb.smooth(x, y, **options, **KEYWORDS).band()


def fit_pygam(x, y):
    gam = LinearGAM(s(0) if x.shape[1] == 1 else te(0, 1)).gridsearch(x, y, progress=False)
    return gam.confidence_intervals(x[:200])


def fit_pygam_by_axis(x, y):
    """Like `smooth`, it finds a smoothness for each axis, here among five."""
    grid = [np.geomspace(1e-3, 1e3, 5)] * 2
    gam = LinearGAM(te(0, 1)).gridsearch(x, y, lam=grid, progress=False)
    return gam.confidence_intervals(x[:200])


def select_ridge(X, y):
    return mb.select(mb.families.ridge(X), y, **KEYWORDS)


def generate_rows():
    for n_rows, n_axes in (150, 1), (1000, 1), (100_000, 1), (10**6, 1), (2000, 2):
        x, y = make_data(n_rows, n_axes)
        peers = {"pyGAM": partial(fit_pygam, x, y)} if n_rows < 10**6 else {}
        if n_axes == 2:
            peers["pyGAM by axis"] = partial(fit_pygam_by_axis, x, y)
        yield compare_timings(
            "smooth", f"{n_rows:,} x {n_axes}", partial(compute_band, x, y), peers=peers
        )
    x, y = make_data(1000, 1)
    for job, options in {"slope": {"derivative": 1}, "local": {"adapt": "local"}}.items():
        ours, peers = partial(compute_band, x, y, **options), {"pyGAM": partial(fit_pygam, x, y)}
        yield compare_timings(f"smooth, {job}", "1,000 x 1", ours, peers=peers)

    for shape in (200, 50), (300, 3000), (50_000, 200):
        X, y = make_data(*shape)
        peer = partial(RidgeCV(mb.families.ridge(X).values).fit, X, y)
        size = "{:,} x {:,}".format(*shape)
        yield compare_timings(
            "select, ridge", size, partial(select_ridge, X, y), peers={"RidgeCV": peer}
        )
