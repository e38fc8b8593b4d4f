"""Side-by-side timings.

A benchmark is a module whose ``generate_rows()`` yields the results of `compare_timings`. Import a
peer library with ``lazy import`` and use it only inside the timed call: if it is not installed, its
row then reports that it was skipped.
"""

import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import psutil
from threadpoolctl import threadpool_limits

OUTPUT_DIRECTORY = Path(__file__).parent / "output"
REFERENCE_DIRECTORY = Path(__file__).parents[2] / "shared" / "reference"
REPEAT_SECONDS = 1.5  # Time spent repeating one call, after its first run.
MAX_REPEATS = 15
SINGLE_RUN_SECONDS = 12  # In a first run this long, compilation and imports are negligible.


def measure_seconds(calls, threads=1, optional=()):
    """Return the minimum time of each of ``calls`` ({name: call}).

    The calls are interleaved, so that machine load affects them equally. A call named in
    ``optional`` is omitted from the result if it needs a module that is not installed.
    """
    # On one thread, CPU time equals the elapsed time of an idle machine and excludes other load.
    has_subprocess = any(isinstance(call, Command) for call in calls.values())
    clock = time.process_time if threads == 1 and not has_subprocess else time.perf_counter
    timings = {name: [] for name in calls}
    while pending := [name for name in timings if not _has_enough_runs(timings[name])]:
        # Set in every round, because a lazy import may have loaded another thread pool.
        with threadpool_limits(threads):
            for name in pending:
                start = clock()
                try:
                    calls[name]()
                except ModuleNotFoundError:
                    if name not in optional:
                        raise
                    del timings[name]
                else:
                    timings[name].append(clock() - start)
    return {name: min(durations) for name, durations in timings.items()}


def _has_enough_runs(durations):
    return (
        sum(durations[:1]) > SINGLE_RUN_SECONDS
        or sum(durations[1:]) > REPEAT_SECONDS
        or len(durations) > MAX_REPEATS
    )


def measure_peak_rss(pid, has_finished):
    """Return the peak resident set size of process ``pid`` in MB, polled until it has finished."""
    process, peak_bytes = psutil.Process(pid), 0
    while not has_finished():
        peak_bytes = max(peak_bytes, process.memory_info().rss)
        time.sleep(0.005)
    return peak_bytes / 1e6


def measure_peak_megabytes(call):
    """Return the peak resident set size of a `Command`, or the peak allocation of a function."""
    if isinstance(call, Command):
        with subprocess.Popen(call.argv, stdout=subprocess.DEVNULL) as process:
            return measure_peak_rss(process.pid, lambda: process.poll() is not None)
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def compare_timings(job, size, call, *, peers=None, floor=None, interface="function", threads=1):
    """Time ``call`` against each of ``peers`` ({name: call}) and return one table row.

    ``floor`` runs only the matrix products that ``call`` needs. ``threads`` limits BLAS; pass the
    same number to ``call`` as ``workers``.
    """
    peers = peers or {}
    calls = {"maxboot": call} | peers | ({"floor": floor} if floor else {})
    timings = measure_seconds(calls, threads, optional=peers)
    seconds = timings["maxboot"]
    speedups = [
        f"{name} {timings[name] / seconds:.3g}"
        if name in timings
        else f"{name} skipped (not installed)"
        for name in peers
    ]
    return {
        "job": job,
        "interface": interface,
        "size": size,
        "threads": threads,
        "seconds": f"{seconds:.3g}",
        "peak MB": f"{measure_peak_megabytes(call):.0f}",
        "times as fast as": ", ".join(speedups),
        "times the floor": f"{seconds / timings['floor']:.2f}" if floor else "",
    }


class Command:
    """A callable that runs the ``maxboot`` command in a subprocess."""

    def __init__(self, *arguments):
        self.argv = [Path(sys.executable).with_name("maxboot"), *map(str, arguments)]

    def __call__(self):
        subprocess.run(self.argv, check=True, capture_output=True)
