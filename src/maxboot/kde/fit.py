"""The estimate and its calibration, from which every result in this package is computed."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from maxboot.core.data.options import check_level
from maxboot.core.inference.quantiles import compute_critical_values
from maxboot.core.resampling.resampler import Resampler
from maxboot.kde import constants
from maxboot.kde.coordinates import Coordinates
from maxboot.kde.replicates import DensityReplicates, RootTransform
from maxboot.kde.surface import Surface
from maxboot.utils.types import Data, Floats, Names


class Sample(NamedTuple):
    """Complete rows. ``has_labels`` is false if ``names`` are defaults."""

    values: Floats
    names: Names
    has_labels: bool


@dataclass(frozen=True)
class DensityFit:
    """``extreme_errors`` holds each replicate's minimum and maximum error on the root scale.

    ``kernel_peak`` is the height that one row contributes at its own position.
    """

    coordinates: Coordinates
    surface: Surface
    transform: RootTransform
    replicates: DensityReplicates
    extreme_errors: Floats
    kernel_peak: float

    @classmethod
    def from_sample(
        cls, sample: Sample, bandwidth: Floats, resampler: Resampler, debias: bool
    ) -> Self:
        n_rows, n_axes = sample.values.shape
        center = np.median(sample.values, axis=0)
        points = (sample.values - center) / bandwidth
        surface = Surface.from_points(points, debias)
        heights = surface.evaluate_at(points)
        max_height = float(heights.max())
        kernel_peak = (1 + debias * n_axes / 2) / (2 * np.pi) ** (n_axes / 2) / n_rows
        fraction = constants.DEBIASED_OFFSET_FRACTION if debias else constants.OFFSET_FRACTION
        transform = RootTransform(kernel_peak + fraction * max_height)
        is_dense = heights > np.clip(
            constants.DENSE_KERNEL_PEAKS * kernel_peak,
            constants.DENSE_MIN_FRACTION * max_height,
            constants.DENSE_MAX_FRACTION * max_height,
        )
        replicates = DensityReplicates.from_points(points, is_dense, resampler, debias)
        margin, dense_points = constants.REPLICATE_MARGIN, points[is_dense]
        bounds = np.array([dense_points.min(axis=0) - margin, dense_points.max(axis=0) + margin])
        coordinates = Coordinates(sample.names, sample.has_labels, center, bandwidth, bounds)
        errors = replicates.compute_extreme_errors(transform)
        return cls(coordinates, surface, transform, replicates, errors, kernel_peak)

    @property
    def target(self) -> str:
        """The function that the confidence statements cover."""
        return "the density" if self.replicates.debias else "the density smoothed by the kernel"

    def compute_heights(self, points: Data, parameter: str) -> Floats:
        """Return the estimate per cubic bandwidth, at points in the units of the input."""
        standardized, shape = self.coordinates.standardize_points(points, parameter)
        return self.surface.evaluate_at(standardized).reshape(shape)

    def compute_grid_densities(self) -> Floats:
        """Return the estimate on the plotting grid, in the units of the input."""
        return self.compute_heights(self.coordinates.make_grid(), "grid") / self.coordinates.volume

    def compute_half_width(self, level: float) -> float:
        """Return half of the band's width, on the root scale."""
        return compute_half_width(self.extreme_errors, level)

    def compute_critical_prominence(self, level: float) -> float:
        """Return a simultaneous bound on the error of a difference of two heights' roots.

        It is the critical value of the errors' range, which is less than the band's width.
        """
        return float(compute_critical_values(np.ptp(self.extreme_errors, axis=0), level))

    def compute_band(self, heights: Floats, level: float) -> tuple[Floats, Floats]:
        """Return the band around ``heights``, in the units of the input."""
        half_width, volume = self.compute_half_width(level), self.coordinates.volume
        low, high = (self.transform.shift_heights(heights, sign * half_width) for sign in (-1, 1))
        return np.asarray(low / volume), np.asarray(high / volume)


def compute_half_width(extreme_errors: Floats, level: float) -> float:
    """Return the critical value of the maximum absolute error."""
    return float(compute_critical_values(np.abs(extreme_errors).max(axis=0), check_level(level)))
