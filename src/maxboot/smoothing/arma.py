"""ARMA(1, 1) noise along x, as a linear filter of independent innovations."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse
lazy from scipy import signal

from maxboot.linalg.rows import Rows
from maxboot.utils.types import Floats, Ints

TRUNCATION = 1e-3
"""Impulse responses are truncated at this fraction of their initial value."""


@dataclass(frozen=True, eq=False)
class ArmaNoise:
    """``e[t] - ar * e[t - 1] = w[t] - ma * w[t - 1]`` for the rows in ``order``.

    ``dof`` is that of the low-frequency variance, given the variance of the innovations w.
    ``evidence`` is twice the penalized log likelihood ratio against white noise.
    """

    order: Ints
    ar: float
    ma: float
    dof: float
    evidence: float

    @property
    def gain(self) -> float:
        """The long-run standard deviation, relative to that of the innovations."""
        return (1 - self.ma) / (1 - self.ar)

    @property
    def inflation(self) -> float:
        """The long-run variance, relative to the marginal variance."""
        return self.gain**2 / (1 + (self.ar - self.ma) ** 2 / (1 - self.ar**2))

    def describe_model(self) -> str:
        if self.ma == 0:
            return f"AR(1) with coefficient {self.ar:.2f}"
        return f"ARMA(1, 1) with coefficients {self.ar:.2f} and {-self.ma:.2f}"

    def whiten_values(self, values: Floats) -> Floats:
        innovations = np.empty_like(values)
        innovations[self.order] = signal.lfilter([1, -self.ar], [1, -self.ma], values[self.order])
        innovations[self.order[0]] *= self._initial_factor
        return innovations

    def compute_loadings(self, features: Rows) -> Rows:
        """Apply the transposed inverse of `whiten_values` to each column, preserving sparsity."""
        columns = sparse.csr_array(features)[self.order].tocsc()
        response_length = math.ceil(math.log(TRUNCATION) / math.log(self.ar))
        values, indices = [], []
        for start, stop in zip(columns.indptr[:-1], columns.indptr[1:], strict=True):
            rows = columns.indices[start:stop]
            last = rows.max(initial=0)
            first = max(rows.min(initial=last) - response_length, 0)
            reversed_column = np.zeros(last - first + 1)
            reversed_column[last - rows] = columns.data[start:stop]
            filtered = signal.lfilter([1, -self.ma], [1, -self.ar], reversed_column)[::-1]
            if first == 0:
                filtered[0] /= self._initial_factor
            values.append(filtered)
            indices.append(self.order[first : last + 1])
        starts = np.cumsum([0, *map(len, values)])
        parts = np.concatenate(values), np.concatenate(indices), starts
        return sparse.csc_array(parts, shape=columns.shape).tocsr()

    @property
    def _initial_factor(self) -> float:
        """The first innovation also stands for the stationary past (Prais-Winsten)."""
        return math.sqrt(1 - self.ar**2)
