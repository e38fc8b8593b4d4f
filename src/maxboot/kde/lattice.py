"""Linear binning on a regular lattice, and convolution by FFT."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft, sparse

from maxboot.utils.errors import InputError
from maxboot.utils.types import Floats, Ints, Mask


@dataclass(frozen=True)
class Axis:
    """The intervals of one axis that are near data, concatenated.

    Removing the gaps changes no density, and keeps an outlier from enlarging the lattice.
    """

    starts: Floats
    stops: Floats
    offsets: Floats

    @classmethod
    def from_values(cls, values: Floats, margin: float) -> Self:
        ordered = np.sort(values)
        gaps = np.flatnonzero(np.diff(ordered) > 2 * margin)
        starts = ordered[np.append(0, gaps + 1)] - margin
        stops = ordered[np.append(gaps, -1)] + margin
        return cls(starts, stops, np.append(0, np.cumsum(stops - starts)))

    def compress(self, values: Floats) -> tuple[Floats, Mask]:
        """Return distances along the concatenated intervals, and which values lie in one."""
        interval = self.starts[1:].searchsorted(values, "right")
        nearest = np.clip(values, self.starts[interval], self.stops[interval])
        return nearest - self.starts[interval] + self.offsets[interval], nearest == values

    def expand(self, distances: Floats) -> Floats:
        """Invert `compress`."""
        interval = self.offsets[1:-1].searchsorted(distances, "right")
        return distances - self.offsets[interval] + self.starts[interval]


@dataclass(frozen=True)
class Lattice:
    """Nodes ``spacing`` bandwidths apart."""

    axes: tuple[Axis, ...]
    spacing: float
    shape: tuple[int, ...]

    @classmethod
    def from_points(
        cls, points: Floats, margin: float, spacings: list[float], max_nodes: int
    ) -> Self:
        """Return the lattice with the first of ``spacings`` that needs at most ``max_nodes``."""
        axes = tuple(Axis.from_values(values, margin) for values in points.T)
        for spacing in spacings:
            shape = [math.ceil(axis.offsets[-1] / spacing) + 1 for axis in axes]
            if math.prod(shape) <= max_nodes:
                return cls(axes, spacing, tuple(fft.next_fast_len(n, real=True) for n in shape))
        spans = " x ".join(f"{axis.offsets[-1]:,.0f}" for axis in axes)
        raise InputError(
            f"points span {spans} bandwidths, which needs more than {max_nodes:,} lattice nodes.",
            parameter="points",
            hint="Take logarithms of long-tailed columns, or pass a larger bandwidth.",
        )

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def cell_volume(self) -> float:
        return float(self.spacing ** len(self.shape))

    def locate_points(self, points: Floats) -> tuple[Floats, Mask]:
        """Return fractional node indices, and which points are within the lattice."""
        distances, is_inside = zip(
            *map(Axis.compress, self.axes, points.T, strict=True), strict=True
        )
        return np.column_stack(distances) / self.spacing, np.logical_and.reduce(is_inside)

    def get_positions(self, nodes: Ints) -> Floats:
        return np.column_stack(
            list(map(Axis.expand, self.axes, nodes.T * self.spacing, strict=True))
        )

    def bin_points(self, points: Floats) -> Floats:
        """Return the fractional number of points at each node."""
        counts = np.zeros(self.size)
        for nodes, weights in self._generate_corner_weights(points):
            np.add.at(counts, nodes, weights)
        return counts.reshape(self.shape)

    def make_binning_matrix(self, points: Floats) -> sparse.csc_array:
        """Return the matrix, shape (nodes, points), that bins masses at ``points``."""
        corners = self._generate_corner_weights(points)
        nodes, weights = map(np.concatenate, zip(*corners, strict=True))
        point_indices = np.resize(np.arange(len(points)), len(nodes))
        shape = self.size, len(points)
        return sparse.csc_array((weights.astype("f4"), (nodes, point_indices)), shape)

    def compute_transfer_function(self, *, debias: bool, spline: bool) -> Floats:
        """Return the kernel's Fourier transform, without the variance that the lattice adds.

        Linear binning adds a variance of ``spacing**2 / 6``, and reading the nodes as cubic
        B-spline coefficients another ``spacing**2 / 3``. Debiasing subtracts half the Laplacian.
        """
        frequencies = [*map(fft.fftfreq, self.shape[:-1]), fft.rfftfreq(self.shape[-1])]
        squared = sum((2 * np.pi / self.spacing * axis) ** 2 for axis in np.ix_(*frequencies))
        variance = 1 - self.spacing**2 * (1 / 2 if spline else 1 / 6)
        gaussian = np.exp(-np.minimum(variance * squared / 2, 50)) / self.cell_volume
        return np.asarray(gaussian * (1 + squared / 2) if debias else gaussian)

    def convolve_masses(self, masses: Floats, transfer_function: Floats) -> Floats:
        """Smooth ``masses``, whose last axes are those of the lattice."""
        spectrum = fft.rfftn(masses, self.shape)
        spectrum *= transfer_function
        return np.asarray(fft.irfftn(spectrum, self.shape, overwrite_x=True))

    def _generate_corner_weights(self, points: Floats) -> Iterator[tuple[Ints, Floats]]:
        """Yield the flat index and the linear binning weight of each corner of the cells."""
        fractions, lower_nodes = np.modf(self.locate_points(points)[0].T)
        origins = np.ravel_multi_index(tuple(lower_nodes.astype(np.intp)), self.shape)
        sides = (1 - fractions, fractions)
        for corner in itertools.product((0, 1), repeat=len(self.shape)):
            weights = math.prod(sides[side][axis] for axis, side in enumerate(corner))
            yield origins + np.ravel_multi_index(corner, self.shape), np.asarray(weights)
