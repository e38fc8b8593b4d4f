import threading
import time

import pytest

from maxboot import InputError
from maxboot.core.resampling.executors import Executor
from maxboot.utils.threads import count_cpus


def test_map_tasks_preserves_order():
    def delay_first_task(task):
        time.sleep(0.02 * (task == 0))
        return task

    assert list(Executor(3).map_tasks(delay_first_task, range(20))) == list(range(20))


def test_map_tasks_runs_concurrently():
    barrier = threading.Barrier(3, timeout=30)
    assert sorted(Executor(3).map_tasks(lambda _: barrier.wait(), range(3))) == [0, 1, 2]


def test_map_tasks_cancels_pending_tasks_on_error():
    started = []

    def raise_interrupt(task):
        started.append(task)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(Executor(2).map_tasks(raise_interrupt, range(1000)))
    assert len(started) < 10


def test_count_cpus_respects_omp_num_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert count_cpus() == Executor().thread_count == 1


@pytest.mark.parametrize("progress", [True, False, None])
def test_map_tasks_shows_progress_only_on_request_when_redirected(progress, capsys):
    list(Executor(1, progress).map_tasks(abs, range(3), "Counting"))
    assert ("Counting" in capsys.readouterr().err) == bool(progress)


def test_executor_rejects_invalid_workers():
    with pytest.raises(InputError, match="workers"):
        Executor(0)
