"""Locally adaptive smoothing: pointwise choices weight the penalty of a single spline."""

import numpy as np

from maxboot.selection.maps import DenseMaps
from maxboot.selection.result import Selection
from maxboot.selection.spectrum import make_geometric_grid
from maxboot.smoothing import constants
from maxboot.smoothing.growth import MAX_BASIS_SIZE
from maxboot.smoothing.penalized import PenalizedSplines
from maxboot.smoothing.pointwise import PointComparisons
from maxboot.smoothing.selector import Selector


def adapt_locally(
    selector: Selector, splines: PenalizedSplines, global_fit: Selection
) -> tuple[PenalizedSplines, Selection]:
    """Return a finer basis, and the locally adaptive fit on it."""
    sample, degree = selector.sample, splines.margins[0].splines.degree
    global_dof = global_fit.family.ranks[global_fit.index, 0]
    max_size = min(MAX_BASIS_SIZE, 2 * len(sample.distinct[0]), 2 * sample.n_units // 3)
    size = min(round(4 * global_dof), max_size)
    if size > 1.2 * splines.basis.size:
        splines = PenalizedSplines.from_sample(sample, (size,), degree)
        global_fit = selector.select_curve(splines.make_family())
    margin = splines.margins[0]

    comparisons = PointComparisons.from_fit(sample, margin.splines, global_fit, slice(None))
    quantiles = comparisons.compute_quantiles(1 - np.exp(-constants.POINTWISE_TAIL))
    local_dof = comparisons.find_local_dof(quantiles + constants.POINTWISE_BIAS, margin.n_intervals)
    local_dof *= 1 + constants.LOCAL_UNDERSMOOTHING

    # A signal too weak for any single point may be detectable globally, so a lower bound on the
    # degrees of freedom is chosen too. It starts where the penalty is well conditioned.
    lowest = min(max(float(local_dof.min()), margin.splines.size / 80), margin.max_dof / 1.3)
    bounds = make_geometric_grid(lowest, 1.3 * max(global_dof, lowest), step=1.25)[:, None]
    profiles = np.maximum(local_dof, bounds).clip(max=margin.max_dof)
    stack = np.array([splines.make_hat(margin.make_local_penalty(row)) for row in profiles])
    total_dof = np.einsum("mij,ij->m", stack, splines.gram)
    return splines, selector.select_curve(splines.to_family(DenseMaps(stack), bounds, total_dof))
