"""Simultaneous confidence bands for a curve, or for the difference of two.

A band's half-width is the bootstrap quantile of the largest standardized error, mapped to
Student's t with the degrees of freedom of the local variance.
"""

from bisect import bisect
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse, special

from maxboot.core.inference.quantiles import compute_critical_values
from maxboot.linalg.rows import Rows, compute_quadratic_forms
from maxboot.selection.noise import Noise, make_variance_ratios
from maxboot.smoothing import constants
from maxboot.smoothing.axes import Axis
from maxboot.smoothing.bases import Orders, make_mesh
from maxboot.smoothing.estimator import BandEstimator
from maxboot.smoothing.variance import MIN_DOF
from maxboot.utils.types import Floats, Ints

MESH_POINTS_PER_DOF = {1: 6, 2: 3, 3: 2}


class Term(NamedTuple):
    """An estimator whose error is ``operator @ scores[columns]``, for the joint noise's scores."""

    estimator: BandEstimator
    operator: Floats
    columns: Ints
    sign: int = 1


class Pointwise(NamedTuple):
    """A band's ingredients at some points. The bias bounds are added to its limits."""

    center: Floats
    standard_error: Floats
    inverse_dof: Floats
    low_bias: Floats
    high_bias: Floats

    def compute_limits(self, critical_value: float) -> tuple[Floats, Floats]:
        tail = max(special.ndtr(-critical_value - constants.BIAS_MARGIN), 1e-100)
        nodes = np.linspace(1e-9, 1 / MIN_DOF, 32)
        log_quantiles = np.log(-special.stdtrit(1 / nodes, tail))
        widths = np.exp(np.interp(self.inverse_dof, nodes, log_quantiles)) * self.standard_error
        return self.center + self.low_bias - widths, self.center + self.high_bias + widths


class Contrast:
    """The signed sum of ``terms``, or its derivative, on the unit cube of ``axes``."""

    def __init__(
        self, terms: list[Term], axes: tuple[Axis, ...], orders: Orders, noise: Noise
    ) -> None:
        self.terms, self.axes, self.orders = terms, axes, orders
        self.columns = np.concatenate([term.columns for term in terms])
        self.operator = linalg.block_diag(*(term.sign * term.operator for term in terms))
        scores = noise.covariance[np.ix_(self.columns, self.columns)]
        self.covariance = self.operator @ scores @ self.operator.T
        first, last = terms[0].columns, terms[-1].columns
        self.is_paired = len(terms) > 1 and bool(noise.covariance[np.ix_(first, last)].any())

    def make_mesh(self) -> Floats:
        """Return points dense enough to represent the supremum of the error."""
        density, ticks = MESH_POINTS_PER_DOF[len(self.axes)], []
        for index, axis in enumerate(self.axes):
            grids = []
            for estimator in (term.estimator for term in self.terms):
                splines = estimator.basis.axes[index]
                grid = splines.make_grid(round(density * min(estimator.dof, splines.size)))
                grids.append(estimator.axes[index].convert_unit(grid, axis))
            ticks.append(np.unique(np.concatenate(grids)))
        return make_mesh(ticks)

    def compute_loadings(self) -> Floats:
        """Return the map from ``scores[columns]`` to the standardized errors on the mesh."""
        rows = sparse.hstack(self._make_designs(self.make_mesh()), format="csr")
        variances = compute_quadratic_forms(rows, self.covariance).clip(np.finfo(float).tiny)
        return np.asarray(rows @ self.operator / np.sqrt(variances)[:, None])

    def evaluate_points(self, points: Floats) -> Pointwise:
        designs = self._make_designs(points)
        variance = compute_quadratic_forms(sparse.hstack(designs, format="csr"), self.covariance)
        center, low_bias, high_bias = np.zeros((3, len(points)))
        variances, inverse_dofs, start = [], [], 0
        for (estimator, _, _, sign), rows in zip(self.terms, designs, strict=True):
            own_points, factor = self._convert_points(points, estimator)
            center += sign * (rows @ estimator.coef + (0 if any(self.orders) else estimator.mean))
            bounds = (
                sign * factor * np.array(estimator.compute_bias_bounds(own_points, self.orders))
            )
            low_bias += bounds.min(axis=0)
            high_bias += bounds.max(axis=0)
            variance += compute_quadratic_forms(rows, estimator.bias_covariance)
            block = slice(start, start := start + rows.shape[1])
            variances.append(compute_quadratic_forms(rows, self.covariance[block, block]))
            inverse_dofs.append(estimator.variance.compute_inverse_dof(own_points))
        weights = np.clip(variances, np.finfo(float).tiny, None)
        weights /= weights.sum(axis=0)
        # Welch's formula, unless the same clusters estimate both variances.
        inverse_dof = (weights ** (1 if self.is_paired else 2) * inverse_dofs).sum(axis=0)
        return Pointwise(center, np.sqrt(variance.clip(0)), inverse_dof, low_bias, high_bias)

    def _make_designs(self, points: Floats) -> list[Rows]:
        designs = []
        for term in self.terms:
            own_points, factor = self._convert_points(points, term.estimator)
            designs.append(factor * term.estimator.basis.make_design(own_points, self.orders))
        return designs

    def _convert_points(self, points: Floats, estimator: BandEstimator) -> tuple[Floats, float]:
        return convert_points(points, self.axes, estimator.axes, self.orders)


@dataclass(frozen=True, eq=False)
class Band:
    """``maxima`` are the sorted replicates of the largest standardized error of all groups.

    ``marginal_maxima`` are those of ``contrast`` alone.
    """

    contrast: Contrast
    maxima: Floats
    marginal_maxima: Floats

    def compute_limits(self, points: Floats, level: float) -> tuple[Floats, Floats]:
        critical_value = float(compute_critical_values(self.maxima, level))
        return self.contrast.evaluate_points(points).compute_limits(critical_value)

    def count_exceedances(self, points: Floats, fit: Floats) -> int:
        """Count the replicates whose band, extended to ``fit``, contains zero at every point."""
        pointwise = self.contrast.evaluate_points(points)

        def contains_zero(critical_value: float) -> bool:
            low, high = pointwise.compute_limits(critical_value)
            return bool(((np.minimum(low, fit) <= 0) & (np.maximum(high, fit) >= 0)).all())

        return len(self.maxima) - bisect(self.maxima, False, key=contains_zero)


def convert_points(
    points: Floats, source: tuple[Axis, ...], target: tuple[Axis, ...], orders: Orders
) -> tuple[Floats, float]:
    """Return ``points`` in the unit cube of ``target``, and the chain rule's factor."""
    columns = list(map(Axis.convert_unit, source, points.T, target, strict=True))
    ratios = [old.span / new.span for old, new in zip(source, target, strict=True)]
    return np.column_stack(columns), float(np.prod(np.power(ratios, orders)))


def calibrate_bands(contrasts: list[Contrast], noise: Noise) -> list[Band]:
    """Return bands that cover all of ``contrasts`` simultaneously."""
    loadings = [(contrast.compute_loadings(), contrast.columns) for contrast in contrasts]
    n_values = max(len(matrix) for matrix, _ in loadings) + len(noise.covariance)
    maxima = noise.collect_replicates(partial(_compute_maxima, loadings), n_values)
    for index, contrast in enumerate(contrasts):
        dof = min(term.estimator.variance.global_dof for term in contrast.terms)
        # Shuffled, because the groups' variance estimates are independent.
        ratios = make_variance_ratios(dof, maxima.shape[1])
        maxima[index] /= np.sqrt(np.random.default_rng(index).permutation(ratios))
    joint_maxima = np.sort(maxima.max(axis=0))
    return [
        Band(contrast, joint_maxima, np.sort(marginal))
        for contrast, marginal in zip(contrasts, maxima, strict=True)
    ]


def _compute_maxima(loadings: list[tuple[Floats, Ints]], scores: Floats) -> Floats:
    return np.array([np.abs(matrix @ scores[columns]).max(axis=0) for matrix, columns in loadings])
