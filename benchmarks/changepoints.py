"""`changepoints` beside ruptures and fastcpd, which give locations but no intervals."""

from functools import partial

import numpy as np
lazy import fastcpd
lazy import ruptures

import maxboot as mb
from benchmarks.harness import compare_timings

# Rows, series and changes. KernelCPD is quadratic in a segment's length, so it skips the longest.
SIZES = [(1000, 1, 4), (10**5, 1, 99), (10**6, 1, 9), (2000, 100, 4)]


def run_ruptures(series):
    penalty = (series.shape[1] + 1) * np.log(len(series))
    return ruptures.KernelCPD("linear").fit(series).predict(pen=penalty)


def run_fastcpd(series):
    return fastcpd.detect_mean(series)


def generate_rows():
    rng = np.random.default_rng(0)
    for row_count, series_count, change_count in SIZES:
        means = np.arange(row_count) * (change_count + 1) // row_count % 2
        series = means[:, None] + rng.normal(size=(row_count, series_count))
        peers = {"fastcpd": partial(run_fastcpd, series)}
        if row_count <= 10**5:
            peers["ruptures KernelCPD"] = partial(run_ruptures, series)
        call = partial(mb.changepoints, series, rng=0, workers=1)
        size = f"{row_count:,} x {series_count}, {change_count} changes"
        yield compare_timings("changepoints", size, call, peers=peers)
    series = rng.normal(size=10**5)
    for name, value in ("model", "trend"), ("model", "variance"), ("period", 24):
        call = partial(mb.changepoints, series, rng=0, workers=1, **{name: value})
        yield compare_timings(f"changepoints, {name} {value}", "100,000 x 1", call)
