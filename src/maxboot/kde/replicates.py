"""Bootstrap replicates of a density estimate, and their errors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
from scipy import sparse

from maxboot.core.resampling.reducers import Block
from maxboot.core.resampling.resampler import Resampler
from maxboot.kde import constants
from maxboot.kde.lattice import Lattice
from maxboot.kde.surface import find_height_for_mass
from maxboot.utils.chunking import BLOCK_RESAMPLES, get_chunk_size, make_slices
from maxboot.utils.types import Floats, Mask

MAX_NODES = 2**22
BATCH_BYTES = 2**18
"""Small lattices are smoothed in batches of this size, which stay in the CPU cache."""
SPLINE_BLOCK_RESAMPLES = 16
"""A statistic of a replicate's spline is expensive, so its blocks are small."""


@dataclass(frozen=True)
class RootTransform:
    """``sqrt(height + offset)``, which stabilizes the variance of the estimate.

    The offset widens the band in the tails, where there are too few points for the bootstrap.
    """

    offset: float

    def compute_roots(self, heights: Floats | float) -> Floats:
        return np.asarray(np.sqrt(np.maximum(heights, 0) + self.offset))

    def shift_heights(self, heights: Floats | float, distance: float) -> Floats:
        """Return the heights that are ``distance`` higher on the root scale, clipped at 0."""
        roots = np.maximum(self.compute_roots(heights) + distance, 0)
        return np.asarray(np.maximum(roots**2 - self.offset, 0))


@dataclass(frozen=True)
class DensityReplicates:
    """The bootstrap densities, computed on demand on a lattice coarser than the estimate's.

    A unit is one row or, in a large sample, the ``counts`` rows nearest one node. Units that are
    not ``is_dense`` are left off the lattice, because they can't attain the maximum error.
    """

    lattice: Lattice
    binning_matrix: sparse.csc_array
    counts: Floats
    is_dense: Mask
    n_rows: int
    resampler: Resampler
    debias: bool

    @classmethod
    def from_points(
        cls, points: Floats, is_dense: Mask, resampler: Resampler, debias: bool
    ) -> Self:
        n_rows, n_axes = points.shape
        margin, spacing = constants.REPLICATE_MARGIN, constants.REPLICATE_SPACING[n_axes]
        lattice = Lattice.from_points(points[is_dense], margin, [spacing], MAX_NODES)
        counts: Floats = np.ones(n_rows)
        weights = resampler.weights
        resamples_rows = weights.distribution == "empirical" and weights.clusters is None
        if resamples_rows and n_rows > constants.MERGE_THRESHOLD_ROWS:
            points, counts = _merge_by_node(points[is_dense], lattice)
            is_dense = np.ones(len(points), dtype=bool)
            # A sum of many rows' weights is nearly normal.
            resampler = resampler.with_distribution("gaussian", len(points))
        binning_matrix = lattice.make_binning_matrix(points[is_dense])
        return cls(lattice, binning_matrix, counts, is_dense, n_rows, resampler, debias)

    def with_resample_count(self, n_resamples: int) -> Self:
        return replace(self, resampler=self.resampler.with_resample_count(n_resamples))

    def collect_statistics(
        self, statistic: Callable[[Floats], Floats], *, spline: bool = False
    ) -> Floats:
        """Apply ``statistic`` to batches of heights at the nodes, or of spline coefficients.

        The resamples are the first axis of its input, and the last axis of its output.
        """
        compute_block = partial(self._compute_block, statistic, self._compute_transfer(spline))
        return self.resampler.collect_replicates(
            compute_block,
            8 * max(self.lattice.size, len(self.counts)),
            max_resamples=SPLINE_BLOCK_RESAMPLES if spline else BLOCK_RESAMPLES,
        )

    def compute_extreme_errors(self, transform: RootTransform, mass: float | None = None) -> Floats:
        """Return the minimum and maximum errors on the root scale, shape (2, resamples).

        With ``mass``, heights are relative to each density's own level for that mass.
        """
        compute_roots = partial(_compute_roots, transform, mass, self.lattice.cell_volume)
        heights = self._smooth_masses(self.counts.astype("f4")[None], self._compute_transfer(False))
        statistic = partial(_compute_error_range, compute_roots, compute_roots(heights))
        return np.asarray(
            self.collect_statistics(statistic) * np.float64(self._compute_inflation())
        )

    def _compute_inflation(self) -> float:
        """Return the ratio of the estimate's maximum error to that of the replicates."""
        # Maxima fall between nodes. The noise's correlation at distance r is exp(-r**2 / 4), and
        # r**2 to the nearest node averages spacing**2 / 12 on each axis.
        discretization = np.exp(len(self.lattice.shape) * self.lattice.spacing**2 / 48)
        # The variance of the replicates is itself estimated, as in Student's t.
        weights = self.resampler.weights
        n_units = self.n_rows if weights.clusters is None else weights.n_units
        bias = constants.RESIDUAL_BIAS_FACTOR if self.debias else 1
        return float(discretization * (1 + 2 / n_units) * bias)

    def _compute_transfer(self, spline: bool) -> Floats:
        transfer = self.lattice.compute_transfer_function(debias=self.debias, spline=spline)
        return (transfer / self.n_rows).astype("f4")

    def _smooth_masses(self, masses: Floats, transfer: Floats) -> Floats:
        binned = self.binning_matrix @ masses.T[self.is_dense]
        return self.lattice.convolve_masses(binned.T.reshape(-1, *self.lattice.shape), transfer)

    def _compute_block(
        self, statistic: Callable[[Floats], Floats], transfer: Floats, block: Block
    ) -> Floats:
        counts = self.counts.astype("f4")
        masses = self.resampler.weights.get_block(block.resamples, dtype="f4") * np.sqrt(counts)
        # Every replicate has the sample's total mass, whatever the sum of its weights.
        masses += counts * (1 - masses.sum(axis=1, keepdims=True) / counts.sum())
        batches = make_slices(len(masses), get_chunk_size(4 * self.lattice.size, BATCH_BYTES))
        values = [statistic(self._smooth_masses(masses[batch], transfer)) for batch in batches]
        return np.concatenate(values, axis=-1)


def _compute_roots(
    transform: RootTransform, mass: float | None, cell_volume: float, heights: Floats
) -> Floats:
    roots = transform.compute_roots(heights).reshape(len(heights), -1)
    if mass is not None:
        levels = [find_height_for_mass(mass, replicate, cell_volume) for replicate in heights]
        roots -= transform.compute_roots(np.array(levels))[:, None]
    return roots


def _compute_error_range(
    compute_roots: Callable[[Floats], Floats], estimate_roots: Floats, heights: Floats
) -> Floats:
    errors = compute_roots(heights) - estimate_roots
    return np.array([errors.min(axis=1), errors.max(axis=1)])


def _merge_by_node(points: Floats, lattice: Lattice) -> tuple[Floats, Floats]:
    """Return the centroid and the number of the points nearest each occupied node."""
    nearest = np.rint(lattice.locate_points(points)[0]).astype(np.intp)
    nodes = np.ravel_multi_index(tuple(nearest.T), lattice.shape)
    counts = np.bincount(nodes)
    totals = np.column_stack([np.bincount(nodes, values) for values in points.T])
    is_occupied = counts > 0
    return totals[is_occupied] / counts[is_occupied, None], counts[is_occupied].astype(float)
