"""Execution of tasks on Dask Distributed."""

import pickle
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from uuid import uuid4

import cloudpickle

from maxboot.utils.chunking import make_slices

PENDING_BATCHES_PER_THREAD = 4
MIN_BATCHES_PER_THREAD, MAX_BATCH_SIZE = 24, 8
"""The scheduler spends milliseconds on each submission, so numerous tasks are batched."""


def map_on_cluster[Task, Outcome](
    client: Any, function: Callable[[Task], Outcome], tasks: Sequence[Task]
) -> Iterator[Outcome]:
    """Yield ``function(task)`` for each task, in order."""
    run_id = uuid4().hex
    # Submitted, not scattered: the scheduler can then recompute it when a worker is lost.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        remote = client.submit(pickle.loads, cloudpickle.dumps(function), key=f"maxboot-{run_id}")
    thread_count = max(1, sum(client.nthreads().values()))
    batch_size = min(len(tasks) // (MIN_BATCHES_PER_THREAD * thread_count), MAX_BATCH_SIZE)
    pending: deque[Any] = deque()
    try:
        for batch in make_slices(len(tasks), batch_size):
            key = f"maxboot-block-{run_id}-{batch.start}"
            pending.append(client.submit(_run_batch, remote, tasks[batch], key=key))
            if len(pending) > PENDING_BATCHES_PER_THREAD * thread_count:
                yield from pending.popleft().result()
        while pending:
            yield from pending.popleft().result()
    finally:
        client.cancel([remote, *pending])


def _run_batch[Task, Outcome](
    function: Callable[[Task], Outcome], tasks: Sequence[Task]
) -> list[Outcome]:
    return [function(task) for task in tasks]
