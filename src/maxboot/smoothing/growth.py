"""The choice of a penalized spline, on a basis that doubles until it is large enough."""

import numpy as np
from scipy import sparse

from maxboot.selection.result import Selection
from maxboot.smoothing import constants
from maxboot.smoothing.penalized import PenalizedSplines
from maxboot.smoothing.sample import Sample
from maxboot.smoothing.selector import Selector
from maxboot.utils.types import Floats, Ints, Mask

MAX_BASIS_SIZE = 640


def make_initial_splines(sample: Sample, degree: int) -> PenalizedSplines:
    n_axes = len(sample.axes)
    size = min(constants.INITIAL_BASIS_SIZE[n_axes], round(sample.n_units ** (1 / n_axes)))
    sizes = np.minimum(max(size, degree + 2), _get_max_sizes(sample))
    return PenalizedSplines.from_sample(sample, tuple(sizes), degree)


def select_spline(
    selector: Selector, splines: PenalizedSplines
) -> tuple[PenalizedSplines, Selection]:
    """Return the final basis, grown from that of ``splines``, and the fit chosen on it."""
    sample, degree = selector.sample, splines.basis.axes[0].degree
    n_units, n_axes, max_sizes = sample.n_units, len(sample.axes), _get_max_sizes(sample)
    sizes = np.array([axis.size for axis in splines.basis.axes])
    visited = set()
    while True:
        visited.add(tuple(sizes))
        selection = selector.select_curve(splines.make_family())
        dof = selection.family.ranks[selection.index]
        residuals = sample.whiten_values(sample.y - selection.estimate)
        is_too_small = [
            dof[axis] > constants.GROWTH_THRESHOLD[n_axes] * margin.spectrum.rank
            or _has_unresolved_detail(sample, axis, sizes[axis], residuals)
            for axis, margin in enumerate(splines.margins)
        ]
        should_grow = np.array(is_too_small) & (sizes < max_sizes)
        if not should_grow.any():
            return splines, selection
        required = np.ceil(2 * dof).astype(int).clip(degree + 2, sizes)
        max_total = min(MAX_BASIS_SIZE, max(n_units, sizes.prod()))
        larger = _grow_sizes(np.where(should_grow, sizes, required), should_grow, max_total)
        larger = np.minimum(larger, max_sizes)
        if not (larger > 1.15 * sizes).any() or tuple(larger) in visited:
            return splines, selection
        sizes, splines = larger, PenalizedSplines.from_sample(sample, tuple(larger), degree)


def is_basis_exhausted(splines: PenalizedSplines, selection: Selection) -> bool:
    """Return whether the basis is too small to undersmooth the chosen fit."""
    sizes = np.array([margin.splines.size for margin in splines.margins])
    return bool((selection.family.ranks[selection.index] > 0.7 * sizes).any() or selection.notes)


def _get_max_sizes(sample: Sample) -> Ints:
    return np.array([min(2 * len(values), sample.n_units) for values in sample.distinct])


def _grow_sizes(sizes: Ints, should_grow: Mask, max_total: int) -> Ints:
    """Double the marked axes, as far as the product of the sizes stays within ``max_total``."""
    factor = min(2.0, (max_total / sizes.prod()) ** (1 / should_grow.sum()))
    return np.where(should_grow, (sizes * factor + 1e-9).astype(int), sizes)


def _has_unresolved_detail(sample: Sample, axis: int, size: int, residuals: Floats) -> bool:
    """Return whether residuals are correlated within bins finer than the basis."""
    largest = np.abs(residuals).max()
    if largest < sample.min_scale:
        return False
    distinct = sample.distinct[axis]
    n_bins = min(4 * size, len(distinct), len(residuals) // 3)
    edges = distinct[np.linspace(0, len(distinct), n_bins, endpoint=False).astype(int)[1:]]
    bins = np.searchsorted(edges, sample.points[:, axis] + 1e-11)
    if sample.clusters is not None:
        by_cluster = sparse.csr_array((residuals, (bins, sample.clusters))).tocoo()
        bins, residuals = by_cluster.row, by_cluster.data
    # The sum of cross products within bins has mean zero, whatever the skewness of the noise.
    residuals = residuals / largest
    squared = residuals**2
    sums, squares = np.bincount(bins, residuals), np.bincount(bins, squared)
    variance = 2 * max(squares @ squares - squared @ squared, 0)
    return bool(sums @ sums - squares.sum() > 3 * np.sqrt(variance) + 1e-9)
