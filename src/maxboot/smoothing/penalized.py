"""Penalized tensor-product splines, indexed by the degrees of freedom along each axis."""

import itertools
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Self

import numpy as np
from numpy.polynomial import legendre

from maxboot.core.data.frames import make_default_names
from maxboot.linalg.rows import Rows, compute_gram
from maxboot.linalg.splines import Splines
from maxboot.selection.family import Family
from maxboot.selection.maps import DenseMaps, DiagonalMaps, Maps
from maxboot.selection.spectrum import Spectrum, make_geometric_grid
from maxboot.smoothing import constants
from maxboot.smoothing.bases import TensorBasis
from maxboot.smoothing.sample import Sample
from maxboot.utils.types import Floats

MIN_DOF = 2.02
"""The degrees of freedom of the smallest model, which is nearly a straight line."""
SURFACE_DOF_STEP = {2: 1.3, 3: 1.45}


@dataclass(frozen=True, eq=False)
class Margin:
    """The splines along one axis, with a penalty on the second and third derivatives.

    The third derivative keeps slopes and boundaries accurate; the second has lines as null space.
    """

    splines: Splines
    features: Rows

    @cached_property
    def gram(self) -> Floats:
        return compute_gram(self.features)

    @cached_property
    def spectrum(self) -> Spectrum:
        balance = self.splines.size**3
        return Spectrum.from_matrices(self.gram, self.penalty, nullity=2, balance=balance)

    @cached_property
    def penalty(self) -> Floats:
        return self._integrate_penalty(np.ones(self.n_intervals))

    @cached_property
    def mass(self) -> Floats:
        """The Gram matrix of an average row, regularized to full rank."""
        average = self.gram / self.features.shape[0]
        return np.asarray(average + 1e-6 * np.eye(len(average)) / len(average))

    @property
    def max_dof(self) -> float:
        return min(0.9 * self.splines.size, self.spectrum.rank - 0.1)

    @property
    def n_intervals(self) -> int:
        return len(self.splines.breaks) - 1

    def make_local_penalty(self, dof: Floats) -> Floats:
        """Weight each interval as a whole curve with its degrees of freedom would be weighted."""
        return self._integrate_penalty(self.spectrum.find_weights(dof))

    def _integrate_penalty(self, interval_weights: Floats) -> Floats:
        terms = (
            compute_gram(rows, (node_weights * interval_weights[:, None]).ravel())
            for rows, node_weights in self._quadratures
        )
        return np.asarray(sum(terms))

    @cached_property
    def _quadratures(self) -> list[tuple[Rows, Floats]]:
        """For each penalized derivative, its design and weights at the Gauss-Legendre nodes."""
        breaks = self.splines.breaks
        widths = np.diff(breaks)[:, None]
        nodes, weights = legendre.leggauss(self.splines.degree - 1)
        points = (breaks[:-1, None] + widths * (nodes + 1) / 2).ravel()
        # Where the knots are dense, x is rescaled to their spacing. This also bounds the entries.
        spacing = np.minimum(2 * widths * len(widths), 1.0)
        return [
            (
                self.splines.make_design(points, order),
                factor * spacing ** (2 * order - 1) * widths * weights / 2,
            )
            for order, factor in [(3, 1.0), (2, constants.CURVATURE_WEIGHT)]
        ]


@dataclass(frozen=True, eq=False)
class PenalizedSplines:
    margins: tuple[Margin, ...]
    features: Rows
    gram: Floats
    n_units: int

    @classmethod
    def from_sample(cls, sample: Sample, sizes: tuple[int, ...], degree: int) -> Self:
        axes = tuple(
            Splines.from_data(distinct, size, degree)
            for distinct, size in zip(sample.distinct, sizes, strict=True)
        )
        margins = tuple(
            Margin(axis, axis.make_design(x)) for axis, x in zip(axes, sample.points.T, strict=True)
        )
        if len(margins) == 1:
            return cls(margins, margins[0].features, margins[0].gram, sample.n_units)
        features = TensorBasis(axes).make_design(sample.points)
        return cls(margins, features, compute_gram(features), sample.n_units)

    @property
    def basis(self) -> TensorBasis:
        return TensorBasis(tuple(margin.splines for margin in self.margins))

    @property
    def max_dof(self) -> list[float]:
        """The degrees of freedom of the largest model along each axis."""
        return [
            min(margin.max_dof, 0.75 * margin.splines.size, max(self.n_units / 2, 4))
            for margin in self.margins
        ]

    def make_penalty(self, dof: Floats) -> Floats:
        """Return the sum of the penalties that alone would give each axis its ``dof``."""
        pairs = zip(self.margins, dof, strict=True)
        weights = [margin.spectrum.find_weights(axis_dof) for margin, axis_dof in pairs]
        return np.tensordot(weights, self._axis_penalties, 1)

    def make_hat(self, penalty: Floats) -> Floats:
        """Return the map from scores to the coefficients of the fit with this penalty."""
        return np.linalg.inv(self.gram + penalty)

    def make_family(self) -> Family:
        """Return the fits from a line or plane up to three quarters of the basis."""
        n_axes, max_dof = len(self.margins), self.max_dof
        if n_axes == 1:
            dof, spectrum = make_geometric_grid(MIN_DOF, max_dof[0]), self.margins[0].spectrum
            factors = spectrum.compute_factors(spectrum.find_weights(dof))
            maps = DiagonalMaps(spectrum.basis, factors, spectrum.basis.T)
            return self.to_family(maps, dof[:, None], dof)
        grids = [make_geometric_grid(MIN_DOF, high, SURFACE_DOF_STEP[n_axes]) for high in max_dof]
        dof = np.array(list(itertools.product(*grids)))
        stack = np.array([self.make_hat(self.make_penalty(row)) for row in dof])
        return self.to_family(DenseMaps(stack), dof, dof)

    def to_family(self, maps: Maps, ranks: Floats, dof: Floats) -> Family:
        return Family(
            kind="penalized spline",
            parameter="df",
            values=dof,
            ranks=ranks,
            features=self.features,
            gram=self.gram,
            maps=maps,
            lift=np.eye(len(self.gram)),
            names=make_default_names(len(self.gram)),
        )

    @cached_property
    def _axis_penalties(self) -> Floats:
        factors = [
            [margin.penalty if margin is penalized else margin.mass for margin in self.margins]
            for penalized in self.margins
        ]
        return np.array([reduce(np.kron, row) for row in factors])
