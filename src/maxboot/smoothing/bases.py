"""Function bases on the unit cube."""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from numpy.polynomial import legendre

from maxboot.linalg.rows import Rows
from maxboot.linalg.splines import Splines, make_sparse_rows
from maxboot.utils.types import Floats

type Orders = tuple[int, ...]
"""The order of a derivative along each axis."""


@dataclass(frozen=True, eq=False)
class TensorBasis:
    """Products of one B-spline from each axis."""

    axes: tuple[Splines, ...]

    @property
    def size(self) -> int:
        return int(np.prod([splines.size for splines in self.axes]))

    def make_design(self, points: Floats, orders: Orders | None = None) -> Rows:
        orders = orders or (0,) * len(self.axes)
        return reduce(
            _multiply_rows, map(Splines.make_design, self.axes, points.T, orders, strict=True)
        )


@dataclass(frozen=True)
class PolynomialBasis:
    """Legendre polynomials of degree below ``size``."""

    size: int

    def make_design(self, points: Floats, orders: Orders = (0,)) -> Rows:
        values = legendre.legvander(2 * points[:, 0] - 1, self.size - 1 - orders[0])
        return values @ legendre.legder(np.eye(self.size), orders[0], scl=2)


@dataclass(frozen=True)
class FourierBasis:
    """A quadratic, which removes the periodicity constraint, then cosines and sines."""

    size: int

    def make_design(self, points: Floats, orders: Orders = (0,)) -> Rows:
        design = np.empty((len(points), self.size))
        design[:, :3] = PolynomialBasis(3).make_design(points, orders)
        for term in range(self.size - 3):
            rate, phase = 2 * np.pi * (term // 2 + 1), (orders[0] - term % 2) * np.pi / 2
            design[:, 3 + term] = rate ** orders[0] * np.cos(rate * points[:, 0] + phase)
        return design


type Basis = TensorBasis | PolynomialBasis | FourierBasis


def make_mesh(ticks: list[Floats]) -> Floats:
    """Return the Cartesian product of the axes' ticks, one row for each point."""
    return np.stack(np.meshgrid(*ticks, indexing="ij"), axis=-1).reshape(-1, len(ticks))


def _multiply_rows(first: Rows, second: Rows) -> Rows:
    """Return the row-wise Kronecker product of CSR arrays whose rows have equal lengths."""
    n_rows, width = second.shape
    values = first.data.reshape(n_rows, -1, 1) * second.data.reshape(n_rows, 1, -1)
    columns = width * first.indices.reshape(n_rows, -1, 1) + second.indices.reshape(n_rows, 1, -1)
    return make_sparse_rows(values.reshape(n_rows, -1), columns, first.shape[1] * width)
