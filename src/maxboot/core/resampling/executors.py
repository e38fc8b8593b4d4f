"""Execution of independent tasks, on threads or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from maxboot.core.data.options import check_choice, check_count
from maxboot.utils.progress import track_progress
from maxboot.utils.threads import count_cpus, get_dask_client, limit_blas_threads
lazy from maxboot.core.resampling.dask_backend import map_on_cluster


@dataclass(frozen=True)
class Executor:
    """The validated ``workers`` and ``progress`` keywords."""

    workers: int | None = None
    progress: bool | None = None

    def __post_init__(self) -> None:
        if self.workers is not None:
            check_count(self.workers, "workers")
        check_choice(self.progress, "progress", (None, True, False))

    @property
    def thread_count(self) -> int:
        return self.workers or count_cpus()

    def map_tasks[Task, Outcome](
        self,
        function: Callable[[Task], Outcome],
        tasks: Sequence[Task],
        label: str = "Resampling",
        *,
        portable: bool = False,
    ) -> Iterator[Outcome]:
        """Yield ``function(task)`` for each task, in order, with few outcomes in memory at once.

        A ``portable`` function pickles and has no side effects, so an active Dask client runs it.
        """
        client = get_dask_client() if portable else None
        if client is not None:
            outcomes = map_on_cluster(client, function, tasks)
        else:
            thread_count = min(self.thread_count, len(tasks)) if len(tasks) > 1 else 1
            outcomes = _map_on_threads(function, tasks, thread_count)
        return track_progress(outcomes, len(tasks), label, self.progress)


def _map_on_threads[Task, Outcome](
    function: Callable[[Task], Outcome], tasks: Sequence[Task], thread_count: int
) -> Iterator[Outcome]:
    with limit_blas_threads():
        if thread_count == 1:
            yield from map(function, tasks)
            return
        pool = ThreadPoolExecutor(thread_count)
        try:
            yield from pool.map(function, tasks, buffersize=2 * thread_count)
        finally:
            pool.shutdown(cancel_futures=True)
