"""Spline interpolation of a density, and gradient ascent to its ridges and modes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import ndimage

from maxboot.kde import constants
from maxboot.kde.lattice import Lattice
from maxboot.utils.chunking import make_slices
from maxboot.utils.jit import compile_kernel
from maxboot.utils.types import Floats, Mask

MAX_NODES = 2**25
MAX_STEPS = 40
MAX_STEP_LENGTH = 0.5
STEP_TOLERANCE = 1e-3
# The floor of the curvature in a Newton step. An isolated point's curvature is 1.
MIN_CURVATURE = 1e-3


@dataclass(frozen=True)
class Surface:
    """A cubic B-spline with one coefficient at each node."""

    lattice: Lattice
    coefficients: Floats

    @classmethod
    def from_points(cls, points: Floats, debias: bool) -> Self:
        """Return the kernel density estimate of ``points``, which are in bandwidths."""
        n_rows, n_axes = points.shape
        factor = constants.DEBIASED_SPACING_FACTOR if debias else 1
        spacings = [
            factor * constants.ESTIMATE_SPACING[n_axes],
            constants.REPLICATE_SPACING[n_axes],
        ]
        lattice = Lattice.from_points(points, constants.ESTIMATE_MARGIN, spacings, MAX_NODES)
        transfer = lattice.compute_transfer_function(debias=debias, spline=True)
        return cls(lattice, lattice.convolve_masses(lattice.bin_points(points) / n_rows, transfer))

    def evaluate_at(self, points: Floats) -> Floats:
        heights = np.empty(len(points))
        for rows in make_slices(len(points), 2**18):
            nodes, is_inside = self.lattice.locate_points(points[rows])
            values = ndimage.map_coordinates(
                self.coefficients, nodes.T, mode="nearest", prefilter=False
            )
            heights[rows] = np.maximum(values, 0) * is_inside
        return heights

    def evaluate_at_nodes(self) -> Floats:
        heights = self.coefficients
        for axis in range(heights.ndim):
            heights = ndimage.correlate1d(heights, [1 / 6, 2 / 3, 1 / 6], axis, mode="nearest")
        return np.maximum(heights, 0)

    def compute_log_derivatives(self, points: Floats) -> tuple[Floats, Floats]:
        """Return the gradient and the Hessian of the log-density."""
        n_axes, spacing = points.shape[1], self.lattice.spacing
        n_padded = 3 - n_axes
        nodes = np.zeros((len(points), 3))
        nodes[:, n_padded:] = self.lattice.locate_points(points)[0]
        partials = _compute_partials(
            self.coefficients[(None,) * n_padded].astype(float, copy=False), nodes
        )
        orders = np.eye(3, dtype=int)[n_padded:]
        heights = np.maximum(partials[:, 0, 0, 0], 1e-30)[:, None]
        gradient = partials[:, *orders.T] / heights / spacing
        second = partials[:, *(orders[:, None] + orders).T] / heights[:, None] / spacing**2
        return gradient, second - gradient[:, None] * gradient[:, :, None]

    def ascend_gradient(self, starts: Floats, n_free: int) -> tuple[Floats, Mask]:
        """Ascend except along the ``n_free`` least curved directions; flag converged points.

        This is subspace-constrained mean shift with Newton's step lengths: one free direction
        leads to a ridge, and none to a mode.
        """
        points, has_converged = starts.copy(), np.zeros(len(starts), dtype=bool)
        active, n_constrained = np.arange(len(starts)), starts.shape[1] - n_free
        for _ in range(MAX_STEPS):
            gradient, hessian = self.compute_log_derivatives(points[active])
            curvatures, directions = (part[..., :n_constrained] for part in np.linalg.eigh(hessian))
            lengths = np.einsum("pi,pij->pj", gradient, directions)
            lengths /= np.maximum(-curvatures, MIN_CURVATURE)
            distance = np.linalg.norm(lengths, axis=1)
            lengths *= (MAX_STEP_LENGTH / np.maximum(distance, MAX_STEP_LENGTH))[:, None]
            points[active] += np.einsum("pij,pj->pi", directions, lengths)
            has_converged[active] = (distance < STEP_TOLERANCE) & (curvatures[:, -1] < 0)
            active = active[distance >= STEP_TOLERANCE]
            if not active.size:
                break
        return points, has_converged


def find_height_for_mass(mass: float, heights: Floats, cell_volume: float) -> float:
    """Return the height above which a density, given at the nodes, has probability ``mass``."""
    descending = np.sort(heights[heights > 1e-6 * heights.max()])[::-1]
    # Half of a node's cell lies above the node's own height.
    cumulative = np.cumsum(descending, dtype=float) - descending / 2
    return float(np.interp(mass / cell_volume, cumulative, descending))


@compile_kernel
def _compute_partials(coefficients: Floats, nodes: Floats) -> Floats:
    """Return a 3D spline's derivatives; ``[point, a, b, c]`` has order a + b + c <= 2."""
    partials = np.zeros((len(nodes), 3, 3, 3))
    basis, index = np.zeros((3, 3, 4)), np.zeros((3, 4), dtype=np.int64)
    for point in range(len(nodes)):
        for axis in range(3):
            lower = int(nodes[point, axis])
            _fill_cubic_basis(nodes[point, axis] - lower, basis[axis])
            for k in range(4):
                index[axis, k] = min(max(lower - 1 + k, 0), coefficients.shape[axis] - 1)
        for i in range(4):
            for j in range(4):
                line = coefficients[index[0, i], index[1, j]]
                for c in range(3):
                    total = 0.0
                    for k in range(4):
                        total += line[index[2, k]] * basis[2, c, k]
                    for b in range(3 - c):
                        for a in range(3 - c - b):
                            partials[point, a, b, c] += total * basis[1, b, j] * basis[0, a, i]
    return partials


@compile_kernel
def _fill_cubic_basis(t: float, basis: Floats) -> None:
    """Fill in the four B-splines that are nonzero at ``t``, and their first two derivatives."""
    for outer, inner, u, sign in ((3, 1, t, 1), (0, 2, 1 - t, -1)):
        basis[0, outer], basis[0, inner] = u**3 / 6, 2 / 3 - u**2 + u**3 / 2
        basis[1, outer], basis[1, inner] = sign * u**2 / 2, sign * (1.5 * u**2 - 2 * u)
        basis[2, outer], basis[2, inner] = u, 3 * u - 2
