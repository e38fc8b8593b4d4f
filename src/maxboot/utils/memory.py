"""Early refusal of work that can't fit in memory."""

from pathlib import Path

lazy import psutil
lazy from rich import filesize

from maxboot.utils.chunking import MEMORY_BUDGET
from maxboot.utils.errors import InputError

CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
CGROUP_ROOT = Path("/sys/fs/cgroup")


def require_memory(n_bytes: int, subject: str, hint: str) -> None:
    """Raise `InputError` if ``n_bytes`` are not available. ``subject`` is what needs them."""
    if n_bytes > MEMORY_BUDGET and n_bytes > (available := get_available_memory()):
        raise InputError(
            f"{subject} would need about {filesize.decimal(int(n_bytes))} of memory, and "
            f"{filesize.decimal(available)} is available.",
            hint=hint,
        )


def get_available_memory() -> int:
    """Return the free bytes under the limits of the machine, the cgroups and ``ulimit``."""
    process = psutil.Process()
    usage = process.memory_info()
    free_bytes = [psutil.virtual_memory().available]
    if psutil.LINUX:
        for resource, used in (psutil.RLIMIT_AS, usage.vms), (psutil.RLIMIT_DATA, usage.data):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                free_bytes.append(limit - used)
        free_bytes += [limit - usage.rss for limit in _read_cgroup_limits()]
    return max(0, int(min(free_bytes)))


def _read_cgroup_limits() -> list[int]:
    """Return the memory limits of this process's cgroups and of their ancestors (v1 and v2)."""
    lines = CGROUP_MEMBERSHIP.read_text().splitlines() if CGROUP_MEMBERSHIP.exists() else []
    paths = []
    for line in lines:
        group = Path(line.split(":", 2)[2].lstrip("/"))
        for directory in (group, *group.parents):
            paths.append(CGROUP_ROOT / directory / "memory.max")
            paths.append(CGROUP_ROOT / "memory" / directory / "memory.limit_in_bytes")
    limits = [path.read_text().strip() for path in paths if path.exists()]
    return [int(limit) for limit in limits if limit.isdigit()]
