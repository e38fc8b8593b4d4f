"""`means`, `screen`, `covariances` and `from_influence` beside their peers and their products."""

from functools import partial

import numpy as np
lazy from mne.stats import permutation_t_test
lazy from nilearn.mass_univariate import permuted_ols

import maxboot as mb
from benchmarks.harness import compare_timings

N_RESAMPLES = 1999
OPTIONS = {"rng": 0, "workers": 1}
RNG = np.random.default_rng(0)


def make_product_floor(rows, columns, count=2):
    """``count`` single-precision products of weights with a table, into memory already touched."""
    n_chunks = -(-columns // 2000)
    width = columns // n_chunks
    weights, table = (
        RNG.random((N_RESAMPLES, rows), np.float32),
        RNG.random((rows, width), np.float32),
    )
    out = np.empty((N_RESAMPLES, width), np.float32)
    return lambda: [np.matmul(weights, table, out=out) for _ in range(count * n_chunks)]


def make_mne_call(X):
    return lambda: permutation_t_test(X, N_RESAMPLES + 1, rng=0, verbose=False)


def make_nilearn_call(tested, X):
    return lambda: permuted_ols(tested[:, None], X, n_perm=N_RESAMPLES, random_state=0, verbose=0)


def generate_rows():
    for n, p in (30, 400), (200, 10_000), (5000, 300):
        X = RNG.normal(size=(n, p))
        peers = {"MNE": make_mne_call(X)} | (
            {"nilearn": make_nilearn_call(np.ones(n), X)} if n <= 200 else {}
        )
        call = partial(mb.means, X, **OPTIONS)
        yield compare_timings(
            "means", f"{n:,} x {p:,}", call, peers=peers, floor=make_product_floor(n, p)
        )

    X = RNG.normal(size=(200, 100_000))
    yield compare_timings(
        "means",
        "200 x 100,000",
        partial(mb.means, X, **OPTIONS),
        floor=make_product_floor(*X.shape),
    )

    X, y = RNG.normal(size=(200, 4000)), RNG.normal(size=200)
    jobs = {
        "means, two samples": partial(mb.means, X[:80], X[80:]),
        "means, permutation": partial(mb.means, X[:80], X[80:], bootstrap="permutation"),
        "screen, fixed design": partial(mb.screen, X, y, design="fixed"),
    }
    for job, call in jobs.items():
        yield compare_timings(
            job, "200 x 4,000", partial(call, **OPTIONS), floor=make_product_floor(*X.shape)
        )

    for n, p in (40, 300), (200, 4000), (3000, 2000):
        X, y = RNG.normal(size=(n, p)), RNG.normal(size=n)
        size, floor = f"{n:,} x {p:,}", make_product_floor(n, p)
        call, peers = partial(mb.screen, X, y, **OPTIONS), {"nilearn": make_nilearn_call(y, X)}
        if n > 1000:
            yield compare_timings("screen", size, call, floor=floor)
        else:
            yield compare_timings(
                "screen", size, call, peers=peers, floor=make_product_floor(n, p, 12)
            )
            call = partial(call, bootstrap="permutation")
            job, permutation_floor = "screen, permutation", make_product_floor(n, p, 3)
            yield compare_timings(job, size, call, peers=peers, floor=permutation_floor)
        call = partial(mb.from_influence, X[0], X, **OPTIONS)
        yield compare_timings("from_influence", size, call, floor=floor)

    for n, p in (60, 30), (2000, 100):
        call = partial(mb.covariances, RNG.normal(size=(n, p)), **OPTIONS)
        yield compare_timings(
            "covariances", f"{n:,} x {p}", call, floor=make_product_floor(n, p * (p + 1) // 2)
        )

    X, Y = RNG.normal(size=(2, 200, 1000))
    call = partial(mb.covariances, X[:, :80], kind="correlation", **OPTIONS)
    yield compare_timings(
        "correlations", "200 x 80", call, floor=make_product_floor(200, 3160, count=15)
    )
    call = partial(mb.covariances, X, Y, **OPTIONS)
    yield compare_timings(
        "covariances", "two of 200 x 1,000", call, floor=make_product_floor(200, 500_500, count=4)
    )
