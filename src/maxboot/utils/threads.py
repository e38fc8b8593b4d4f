"""The parallel resources of the process: CPUs, BLAS threads and the Dask client."""

import importlib
import os
import sys
from contextlib import AbstractContextManager
from functools import cache
from typing import Any

lazy import joblib
lazy from threadpoolctl import ThreadpoolController


def count_cpus() -> int:
    """Return the usable CPU count, given affinity, container quota and ``OMP_NUM_THREADS``."""
    cpu_count = _count_allotted_cpus()
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0]
    return min(cpu_count, int(limit)) if limit.isdigit() and int(limit) > 0 else cpu_count


def get_dask_client() -> Any:
    """Return the user's current ``distributed.Client``, or None.

    Inside a Dask task it is None: waiting for subtasks there could occupy every worker thread.
    """
    distributed = sys.modules.get("distributed")
    if distributed is None or hasattr(distributed.worker.thread_state, "execution_state"):
        return None
    try:
        return distributed.default_client()
    except ValueError:
        return None


def limit_blas_threads() -> AbstractContextManager[Any]:
    """Limit BLAS to one thread: blocks run in parallel, and nested threads would compete."""
    limit: AbstractContextManager[Any] = _get_blas_controller().limit(limits=1, user_api="blas")
    return limit


@cache
def _count_allotted_cpus() -> int:
    return int(joblib.cpu_count())


@cache
def _get_blas_controller() -> Any:
    importlib.import_module("scipy.linalg")  # The controller sees only loaded libraries.
    return ThreadpoolController()
