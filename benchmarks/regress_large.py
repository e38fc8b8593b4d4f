"""`regress` at sizes that no peer reaches, beside the dense products that it needs."""

from functools import partial

import numpy as np

import maxboot as mb
from benchmarks.harness import compare_timings
from benchmarks.regress import draw_data

RESAMPLE_COUNT, BLOCK_SIZE = 1999, 128


def compute_products(X, targets):
    """Each refit and nodewise fit multiplies by X twice: to start, and to check optimality."""
    n, p = X.shape
    block = np.ones((BLOCK_SIZE, n))
    for _ in range(round(2 * (RESAMPLE_COUNT + (targets if n < 4 * p else 0)) / BLOCK_SIZE)):
        block @ X
    single, scores = block.astype("f"), X[:, :targets].astype("f")
    for _ in range(round(2 * RESAMPLE_COUNT / BLOCK_SIZE)):  # Estimates and their variances.
        single @ scores


def generate_rows():
    for n, p, targets in [(500, 20_000, 20_000), (100_000, 500, 500), (200, 200_000, 50)]:
        X, y = draw_data("Toeplitz 0.5", n, p)
        call = partial(mb.regress, X, y, targets=range(targets), rng=0, workers=2)
        size = f"{n:,} x {p:,}" + (f", {targets} targets" if targets < p else "")
        yield compare_timings(
            "regress", size, call, floor=partial(compute_products, X, targets), threads=2
        )
