"""One Dask worker against two, on loopback, and what the traffic implies for a hundred.

The estimate adds the processor time of the client and scheduler, which no worker shares; each
stage's work, spread over as many workers as it has tasks; and all bytes, through one link.
"""

import pickle
import tempfile
import time
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from unittest.mock import patch

import cloudpickle
import numpy as np
from distributed import Client, LocalCluster

import maxboot as mb
from benchmarks.means_from_disk import write_table
from benchmarks.regress import draw_data
from maxboot.core.resampling import dask_backend, executors

PROJECTED_WORKER_COUNT = 100
LINK_BYTES_PER_SECOND = 1.25e9  # 10 Gbit/s


@dataclass
class Stage:
    n_tasks: int
    shared_bytes: int  # sent to every worker
    task_bytes: int
    cpu_seconds: float = 0.0

    def estimate_seconds(self, n_workers):
        active_workers = min(n_workers, self.n_tasks)
        rounds = -(-self.n_tasks // active_workers)
        transferred_bytes = active_workers * self.shared_bytes + self.task_bytes
        return rounds * self.cpu_seconds / self.n_tasks + transferred_bytes / LINK_BYTES_PER_SECOND


def run_timed_task(function, task):
    start = time.thread_time()
    return function(task), time.thread_time() - start


def record_stages(job):
    stages, on_cluster = [], dask_backend.map_on_cluster

    def record_stage(client, function, tasks):
        stage = Stage(len(tasks), len(cloudpickle.dumps(function)), len(pickle.dumps(tasks)))
        stages.append(stage)
        for outcome, cpu_seconds in on_cluster(client, partial(run_timed_task, function), tasks):
            stage.task_bytes += len(pickle.dumps(outcome))
            stage.cpu_seconds += cpu_seconds
            yield outcome

    with patch.object(executors, "map_on_cluster", record_stage):
        job()
    return stages


def measure_job(job, n_workers):
    """The stages of a first run, which warms the workers; then elapsed and unshared seconds."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=n_workers, threads_per_worker=1, **options) as local, Client(local):
        stages = record_stages(job)
        start, cpu_start = time.perf_counter(), time.process_time()
        job()
        return stages, time.perf_counter() - start, time.process_time() - cpu_start


def measure_scaling(name, job):
    (stages, one, _), (_, two, unshared) = measure_job(job, 1), measure_job(job, 2)
    estimate = unshared + sum(stage.estimate_seconds(PROJECTED_WORKER_COUNT) for stage in stages)
    return {
        "job": name,
        "seconds, one worker": f"{one:.3g}",
        "speed-up, two": f"{one / two:.2f}",
        "tasks by stage": " + ".join(str(stage.n_tasks) for stage in stages),
        "MB to each worker": f"{sum(stage.shared_bytes for stage in stages) / 1e6:.0f}",
        "MB of tasks and results": f"{sum(stage.task_bytes for stage in stages) / 1e6:.0f}",
        "unshared seconds": f"{unshared:.2g}",
        f"estimated speed-up, {PROJECTED_WORKER_COUNT}": f"{one / estimate:.0f}",
    }


def generate_rows():
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "table.npy"
        write_table(path, (1000, 200_000))
        yield measure_scaling(
            "means, 1,000 x 200,000", partial(mb.means, np.load(path, mmap_mode="r"), rng=0)
        )
    X, Y = np.random.default_rng(0).normal(size=(2, 500, 600))
    yield measure_scaling("covariances, two of 500 x 600", partial(mb.covariances, X, Y, rng=0))
    correlated = draw_data("equicorrelated 0.8", 200, 6000, active=10)
    yield measure_scaling("regress, 200 x 6,000", partial(mb.regress, *correlated, rng=0))
