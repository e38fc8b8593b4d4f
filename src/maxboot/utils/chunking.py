"""Division of a range into chunks that fit a memory budget."""

MEMORY_BUDGET = 64 * 2**20
"""The maximum size in bytes of one block of weights or of replicate statistics."""
BLOCK_RESAMPLES, BLOCK_ROWS = 128, 4096
"""The shape of the blocks of weights that each have their own random stream."""


def make_slices(total: int, size: int) -> list[slice]:
    """Split ``range(total)`` into slices of at most ``size`` items."""
    size = max(size, 1)
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


def get_chunk_size(bytes_per_item: int, budget: int = MEMORY_BUDGET) -> int:
    """Return the number of items that fit in ``budget`` bytes, and at least 1."""
    return max(1, budget // max(bytes_per_item, 1))
