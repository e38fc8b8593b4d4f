"""`means` on files of millions of columns or rows, each run in a process of its own.

The floor reads the file once, draws the weights as NumPy would, and makes the two products.
The tall file gets fewer resamples to save minutes; its time and its floor are both linear in them.
"""

import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import maxboot as mb
from benchmarks.harness import measure_peak_rss

N_RESAMPLES = {(100, 5_000_000): 1999, (20_000_000, 50): 127}
FLOOR_SUBSAMPLING = 10
"""The floor is linear in the file, so it is timed on one part in this many."""


def write_table(path, shape):
    rng = np.random.default_rng(0)
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    with path.open("wb") as file:
        np.lib.format.write_array_header_1_0(file, header)
        for _ in range(100):
            (rng.random(shape[0] * shape[1] // 100, np.float32) - 0.5).tofile(file)


def time_means(path, n_resamples):
    mb.means(np.random.default_rng(0).random((5000, 2)), n_resamples=1)  # Loads the kernels.
    start = time.perf_counter()
    mb.means(np.load(path, mmap_mode="r"), n_resamples=n_resamples, rng=0, workers=1)
    return time.perf_counter() - start


def time_floor(path, n_resamples):
    X, rng = np.load(path, mmap_mode="r"), np.random.default_rng(0)
    tall, start = X.shape[0] > X.shape[1], time.perf_counter()
    with threadpool_limits(1):
        for index in range(0, max(X.shape) // FLOOR_SUBSAMPLING, 2000):
            chunk = np.array(X[index : index + 2000] if tall else X[:, index : index + 2000])
            if tall or not index:
                resamples = rng.integers(len(chunk), size=(n_resamples, len(chunk)))
                weights = np.array(
                    [np.bincount(row, minlength=len(chunk)) for row in resamples], "f4"
                )
            _ = weights @ chunk, weights @ chunk**2
    return (time.perf_counter() - start) * FLOOR_SUBSAMPLING


def generate_rows():
    for shape, n_resamples in N_RESAMPLES.items():
        with tempfile.TemporaryDirectory() as directory:
            path = Path(directory) / "table.npy"
            write_table(path, shape)
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                pid, running = (
                    pool.submit(os.getpid).result(),
                    pool.submit(time_means, path, n_resamples),
                )
                peak = measure_peak_rss(pid, running.done)
                seconds, floor_seconds = (
                    running.result(),
                    pool.submit(time_floor, path, n_resamples).result(),
                )
        yield {
            "job": f"means from a .npy file, {n_resamples} resamples",
            "interface": "function",
            "size": f"{shape[0]:,} x {shape[1]:,}",
            "threads": 1,
            "seconds": f"{seconds:.3g}",
            "peak MB": f"{peak:.0f} (whole process)",
            "times as fast as": "",
            "times the floor": f"{seconds / floor_seconds:.2f}",
        }
