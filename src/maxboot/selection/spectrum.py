"""The Demmler-Reinsch basis, which diagonalizes a penalized fit for every penalty weight."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import linalg

from maxboot.utils.types import Floats

DOF_STEP = 1.15
"""The ratio of degrees of freedom between adjacent models of a default family."""


@dataclass(frozen=True, eq=False)
class Spectrum:
    """``basis' gram basis = diag(information)`` and ``basis' penalty basis = diag(roughness)``."""

    basis: Floats
    information: Floats
    roughness: Floats

    @classmethod
    def from_matrices(cls, gram: Floats, penalty: Floats, nullity: int, balance: float = 1) -> Self:
        """``nullity`` directions are unpenalized. Accuracy is best near the weight ``balance``."""
        weight = balance * np.trace(gram) / np.trace(penalty)
        information, basis = linalg.eigh(gram, gram + weight * penalty, check_finite=False)
        information = np.where(information > 1e-12, information.clip(max=1 - 1e-15), 0.0)
        information[len(information) - nullity :] = 1.0
        return cls(basis, information, (1 - information) / weight)

    @property
    def rank(self) -> int:
        return int(np.count_nonzero(self.information))

    def compute_factors(self, weights: Floats) -> Floats:
        """Return the diagonal of the inverse of ``gram + weight * penalty``, for each weight."""
        precisions = self.information + np.multiply.outer(weights, self.roughness)
        return np.asarray((self.information > 0) / precisions)

    def find_weights(self, dof: Floats) -> Floats:
        """Return the penalty weights that give these degrees of freedom."""
        log_weights, tabulated_dof = self._dof_table
        return np.exp(np.interp(dof, tabulated_dof, log_weights))

    @cached_property
    def _dof_table(self) -> tuple[Floats, Floats]:
        is_shrunk = (self.information > 0) & (self.roughness > 0)
        midpoints = np.log(self.information[is_shrunk] / self.roughness[is_shrunk])
        log_weights = np.arange(midpoints.max() + 8, midpoints.min() - 16, -0.2)
        return log_weights, self.compute_factors(np.exp(log_weights)) @ self.information


def make_geometric_grid(low: float, high: float, step: float = DOF_STEP) -> Floats:
    """Return at least two values from ``low`` to ``high``, with a ratio of about ``step``."""
    return np.geomspace(low, high, max(2, 1 + round(np.log(high / low) / np.log(step))))
