"""The smallest-accepted rule of Spokoiny and Willrich, on plain arrays."""

import numpy as np

from maxboot.core.inference.quantiles import get_critical_rank
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Ints, Mask


def find_accepted(statistics: Floats, critical_values: Floats | float) -> Mask:
    """Return which models no comparison rejects.

    The last two axes are (model, comparison with a larger model); NaN marks an absent comparison.
    """
    return np.asarray(~(statistics > critical_values).any(axis=-1))


def find_smallest_accepted(accepted: Mask, sizes: Floats | Ints | None = None) -> Ints:
    """Return the index, along the last axis, of the smallest accepted model, or of the largest.

    Without ``sizes``, the models are in increasing order.
    """
    sizes = np.arange(accepted.shape[-1]) if sizes is None else sizes
    smallest = np.where(accepted, sizes, np.inf).argmin(axis=-1)
    return np.where(accepted.any(axis=-1), smallest, sizes.argmax())


def calibrate_jointly(replicates: Floats, level: float) -> tuple[Floats, int]:
    """Return one critical value for each row of ``replicates``, and their common 1-based rank.

    It is the lowest rank at which a fraction ``level`` of the resamples exceed in no row. A rank
    equal to the resample count means that the resamples do not resolve the required tail.
    """
    ordered = np.sort(replicates, axis=1)
    index = _find_joint_index(replicates, ordered, get_critical_rank(level, replicates.shape[1]))
    return ordered[:, index], index + 1


@compile_kernel
def _find_joint_index(replicates: Floats, ordered: Floats, required_count: int) -> int:
    n_rows, n_resamples = replicates.shape
    low, high = required_count - 1, n_resamples - 1
    while low < high:
        middle = (low + high) // 2
        exceeds = np.zeros(n_resamples, np.int32)
        for row in range(n_rows):
            values, threshold = replicates[row], ordered[row, middle]
            for resample in range(n_resamples):
                exceeds[resample] |= values[resample] > threshold
        if n_resamples - exceeds.sum() >= required_count:
            high = middle
        else:
            low = middle + 1
    return low
