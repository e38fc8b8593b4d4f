"""The tests of each number of states, and the choice among them."""

from dataclasses import dataclass
from typing import Self

from maxboot.core.inference.quantiles import compute_critical_values, compute_p_values
from maxboot.core.inference.smallest_accepted import find_accepted, find_smallest_accepted
from maxboot.utils.types import Floats, Mask


@dataclass(frozen=True)
class OrderTests:
    """Entry ``k - 1`` of each array is for the hypothesis of at most ``k`` states."""

    statistics: Floats
    critical_values: Floats
    p_values: Floats

    @classmethod
    def from_replicates(cls, statistics: Floats, replicates: Floats, level: float) -> Self:
        """Calibrate ``statistics`` by ``replicates``, shape (orders, resamples)."""
        exceedances = (replicates >= statistics[:, None]).sum(axis=1)
        p_values = compute_p_values(exceedances, replicates.shape[1])
        return cls(statistics, compute_critical_values(replicates, level), p_values)

    @property
    def is_accepted(self) -> Mask:
        return find_accepted(self.statistics[:, None], self.critical_values[:, None])

    @property
    def n_states(self) -> int:
        """The smallest accepted order, or the largest tested one."""
        return int(find_smallest_accepted(self.is_accepted)) + 1
