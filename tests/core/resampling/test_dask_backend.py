"""Blocks on a Dask cluster of two local processes."""

import os
import signal

import distributed
import numpy as np
import pytest
import zarr
from distributed import Client, LocalCluster

import maxboot as mb
from maxboot.core.resampling import dask_backend, executors
from maxboot.core.resampling.executors import Executor

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 150))
Y = X[:, 0] + rng.normal(size=40)
WIDE = rng.normal(size=(30, 40_000))
JOBS = {
    "regress": lambda: mb.regress(X, Y, rng=0),
    "means": lambda: mb.means(WIDE, n_resamples=199, rng=0),
    "screen": lambda: mb.screen(X, Y, n_resamples=199, rng=0),
    "covariances": lambda: mb.covariances(X, n_resamples=199, rng=0),
}


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        yield cluster


def test_map_tasks_sends_only_portable_work_to_cluster(cluster):
    with Client(cluster):
        executor = Executor()
        assert os.getpid() not in set(
            executor.map_tasks(lambda _: os.getpid(), range(8), portable=True)
        )
        assert set(executor.map_tasks(lambda _: os.getpid(), range(8))) == {os.getpid()}


def test_map_on_cluster_preserves_order_of_batches(cluster):
    with Client(cluster):
        assert list(Executor().map_tasks(abs, range(-301, 0), portable=True)) == list(
            range(301, 0, -1)
        )


@pytest.mark.parametrize("job", JOBS)
def test_map_on_cluster_reproduces_local_result(cluster, job):
    local = JOBS[job]()
    with Client(cluster) as client:
        before = client.run(lambda dask_worker: dask_worker.state.executed_count)
        remote = JOBS[job]()
        assert client.run(lambda dask_worker: dask_worker.state.executed_count) != before
    assert np.array_equal(remote.p_adjusted, local.p_adjusted)
    assert np.allclose(remote.max_statistics, local.max_statistics, rtol=1e-5)


def test_map_on_cluster_survives_worker_loss(cluster, monkeypatch):
    local, on_cluster, killed = JOBS["regress"](), dask_backend.map_on_cluster, []

    def map_and_kill_worker(client, function, tasks):
        for number, outcome in enumerate(on_cluster(client, function, tasks)):
            if number == 3 and not killed:
                killed.append(min(client.run(os.getpid).values()))
                os.kill(killed[0], signal.SIGKILL)
            yield outcome

    monkeypatch.setattr(executors, "map_on_cluster", map_and_kill_worker)
    with Client(cluster):
        remote = JOBS["regress"]()
    assert killed
    assert np.array_equal(remote.p_adjusted, local.p_adjusted)


def test_map_on_cluster_rejects_store_that_workers_cannot_read(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    stored = zarr.create_array("relative", data=WIDE)
    with Client(cluster), pytest.raises(mb.InputError, match="absolute path"):
        mb.means(stored, n_resamples=199, rng=0)


def test_get_dask_client_avoids_deadlock_inside_tasks(cluster):
    def analyze_in_task(seed):
        distributed.get_client()
        return mb.means(X, n_resamples=199, rng=seed).p_adjusted

    with Client(cluster) as client:
        outcomes = [future.result(timeout=120) for future in client.map(analyze_in_task, [0, 1])]
    assert np.array_equal(outcomes[0], mb.means(X, n_resamples=199, rng=0).p_adjusted)
