"""The terms that are projected out of a regression: the intercept or absorbed fixed effects."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
lazy from scipy.linalg import orth

from maxboot.linalg.absorb import Absorber
from maxboot.utils.types import Floats, Ints


@dataclass(frozen=True)
class Nuisance:
    """An orthogonal projection of row vectors that were multiplied by the root sample weights."""

    n_rows: int
    absorb: tuple[Ints, ...] = ()  # the codes of each absorbed factor
    sample_weight: Floats | None = None  # positive, with mean 1
    basis: Floats | None = None  # orthonormal covariates, shape (rows, rank)

    @property
    def is_intercept(self) -> bool:
        """Whether the projection only subtracts the unweighted mean."""
        return not self.absorb and self.sample_weight is None and self.basis is None

    @property
    def absorbed_count(self) -> int:
        """The rank of the nuisance terms, without the intercept."""
        rank = 1 if self._absorber is None else self._absorber.rank
        return rank - 1 + (0 if self.basis is None else self.basis.shape[1])

    @cached_property
    def root_weight(self) -> Floats:
        return np.ones(self.n_rows) if self.sample_weight is None else np.sqrt(self.sample_weight)

    def with_covariates(self, columns: Floats) -> Self:
        """Also project out ``columns``, which are transposed and not yet weighted."""
        if not len(columns):
            return self
        return replace(self, basis=orth(self.residualize(columns * self.root_weight).T, 1e-10))

    def residualize(self, values: Floats) -> Floats:
        """Return the residuals of each row of ``values``, shape (vectors, rows)."""
        if self._absorber is None:
            residuals = values - values.mean(axis=1, keepdims=True)
        else:
            residuals = np.ascontiguousarray(self._absorber.residualize(values.T).T)
        if self.basis is not None:
            residuals -= (residuals @ self.basis) @ self.basis.T
        return residuals

    @cached_property
    def _absorber(self) -> Absorber | None:
        if not self.absorb and self.sample_weight is None:
            return None
        factors = self.absorb or (np.zeros(self.n_rows, np.intp),)
        return Absorber.from_codes(factors, self.sample_weight)
