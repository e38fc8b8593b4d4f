"""A family of linear estimators, ordered by complexity."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from maxboot.linalg.rows import Rows
from maxboot.selection.maps import DiagonalMaps, Maps
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count
from maxboot.utils.types import Floats, Ints, Mask, Names

MAX_MODELS = 200


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Family:
    """Linear estimators that `select` can choose among. Build one with `maxboot.families`.

    Each model's coefficients are a linear map of the scores ``features.T @ y``, and its fitted
    values are ``features @ lift @ coefficients``.

    Attributes
    ----------
    parameter : str
        The name of the tuning parameter.
    values : ndarray
        Its value for each model, smallest model first.
    ranks : ndarray of shape (n_models, n_orders)
        One model is larger than another if no entry of its row is less.
    """

    kind: str
    parameter: str
    values: Floats | Ints
    ranks: Floats
    features: Rows
    gram: Floats
    maps: Maps
    lift: Floats | None
    names: Names
    row_labels: Any = None

    def __len__(self) -> int:
        return len(self.values)

    def __repr__(self) -> str:
        first, *_, last = self.labels
        return f"{format_count(len(self), self.kind)}, from {first} to {last}"

    @property
    def n_rows(self) -> int:
        return int(self.features.shape[0])

    @property
    def is_ordered(self) -> bool:
        return len(self.pairs()) == len(self) * (len(self) - 1) // 2

    @property
    def labels(self) -> list[str]:
        rows = self.values.reshape(len(self), -1).tolist()
        return [f"{self.parameter} {' x '.join(f'{value:.4g}' for value in row)}" for row in rows]

    def pairs(self) -> Ints:
        """Return each comparable (smaller, larger) pair of models, sorted by the smaller."""
        return np.ascontiguousarray(np.argwhere(is_smaller(self.ranks)))

    def up_to(self, model: int) -> Family:
        """Return the family of ``model`` and the smaller models."""
        kept = (self.ranks <= self.ranks[model]).all(axis=1)
        maps = self.maps.take_models(kept)
        return replace(self, values=self.values[kept], ranks=self.ranks[kept], maps=maps)

    def hat(self, model: int) -> Floats:
        """Return ``H`` such that the fitted values are ``features @ H @ features.T @ y``."""
        if isinstance(self.maps, DiagonalMaps):
            return self._lifted_maps.get_matrix(model)
        return self.get_lift() @ self.maps.get_matrix(model)

    def get_lift(self) -> Floats:
        if self.lift is None:
            raise InputError(
                "This family has no design matrix, so its fitted values are unknown.",
                parameter="family",
                hint="Pass design= to families.matrices, or pass noise or a pilot's fitted values.",
            )
        return self.lift

    @cached_property
    def _lifted_maps(self) -> Maps:
        """Diagonal maps share one basis, so a single product lifts them all."""
        return self.maps.premultiply(self.get_lift())


def is_smaller(ranks: Floats) -> Mask:
    """Return a matrix whose entry ``[k, m]`` is whether model k is smaller than model m."""
    is_at_most = (ranks[:, None] <= ranks).all(axis=2)
    return np.asarray(is_at_most & ~is_at_most.T)


def make_ordered_ranks(n_models: int) -> Floats:
    return np.arange(n_models, dtype=float)[:, None]


def check_model_count(n_models: int, parameter: str) -> None:
    if not 2 <= n_models <= MAX_MODELS:
        raise InputError(
            f"{parameter} gives {format_count(n_models, 'model')}; a family needs 2 to "
            f"{MAX_MODELS}.",
            parameter=parameter,
            hint="Steps of about 15% in complexity are sufficient.",
        )
