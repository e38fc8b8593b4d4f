"""The oracle model and its bound, for a known true mean."""

import math
from dataclasses import dataclass

import numpy as np

from maxboot.core.inference.quantiles import compute_critical_values
from maxboot.selection.comparisons import Comparisons
from maxboot.utils.types import Floats


@dataclass(frozen=True)
class Oracle:
    """The model that the rule mimics, and the oracle inequality's bound.

    Attributes
    ----------
    index : int
        The smallest model whose bias against every larger one is within the allowance. It is
        rejected with probability at most ``exp(-tail)``.
    insensitive : tuple of int
        The zone of insensitivity: smaller models whose bias is too small to be reliably detected.
    bound : float
        The chosen estimate is within this distance of the oracle's, with probability at least
        ``1 - 2 exp(-tail)``.
    pilot_bias, largest_pilot_bias : float
        The Euclidean and maximum norms of the pilot's bias, in units of the noise. NaN if the
        pilot is not a model of the family.
    """

    index: int
    insensitive: tuple[int, ...]
    bound: float
    pilot_bias: float
    largest_pilot_bias: float


def find_oracle(
    comparisons: Comparisons, critical_values: Floats, true_scores: Floats, pilot_bias: Floats
) -> Oracle:
    """``critical_values`` has one entry for each pair of ``comparisons``."""
    smaller, larger = comparisons.pairs.T
    biases = comparisons.compute_distances(true_scores)
    is_admissible = np.ones(len(comparisons.variances), bool)
    is_admissible[smaller[biases > comparisons.allowances + 1e-9 * comparisons.scales]] = False
    index = int(is_admissible.argmax())

    below = np.flatnonzero(larger == index)
    replicates = np.sqrt(comparisons.simulate_distances()[below]) * comparisons.scales[below, None]
    margins = biases[below] - critical_values[below]
    # Each excluded model must exceed a quantile that is Bonferroni-corrected for their number.
    is_excluded = np.zeros(len(below), bool)
    for count in range(len(below), 0, -1):
        exceeds = margins > compute_critical_values(replicates, 1 - comparisons.rule.alpha / count)
        if exceeds.sum() >= count:
            is_excluded = exceeds
            break
    zone = below[~is_excluded]
    return Oracle(
        index=index,
        insensitive=tuple(smaller[zone].tolist()),
        bound=float(critical_values[zone].max(initial=0.0)),
        pilot_bias=math.sqrt(pilot_bias @ pilot_bias),
        largest_pilot_bias=float(np.abs(pilot_bias).max()),
    )
