"""Local polynomial regression in time linear in the rows.

The kernel weights around each center are interpolated by a spline, so every weighted sum over the
rows follows from the spline basis's Gram matrix and scores. Polynomials are still fitted exactly.
"""

import numpy as np

from maxboot.core.data.frames import make_default_names
from maxboot.linalg.rows import compute_gram
from maxboot.linalg.splines import Splines
from maxboot.selection.family import Family, make_ordered_ranks
from maxboot.selection.maps import DenseMaps
from maxboot.utils.types import Floats

MAX_CENTERS = 600
CENTERS_PER_BANDWIDTH = 2
BANDWIDTH_STEP = 1.2


def make_kernel_family(
    splines: Splines, x: Floats, distinct: Floats, bandwidths: Floats, *, degree: int, span: float
) -> Family:
    """Return Gaussian-kernel fits, whose coefficients are their values at ``splines.centers``.

    ``x``, its ``distinct`` values and ``bandwidths`` are in units of ``span``, the range of x.
    """
    features, centers = splines.make_design(x), splines.centers
    gram = compute_gram(features)
    interpolation = np.linalg.inv(splines.make_design(centers).toarray())
    min_bandwidths = _compute_min_bandwidths(centers, distinct, degree)
    matrices = []
    for bandwidth in bandwidths:
        offsets = (centers - centers[:, None]) / np.maximum(bandwidth, min_bandwidths)[:, None]
        powers = np.stack([offsets**power for power in range(degree + 1)], axis=1)
        weighted = powers * np.exp(-(offsets**2) / 2)[:, None]
        kernels = _multiply_stack(weighted, interpolation.T)
        moments = _multiply_stack(kernels, gram @ interpolation) @ powers.transpose(0, 2, 1)
        matrices.append((np.linalg.pinv(moments)[:, :1] @ kernels)[:, 0])
    return Family(
        kind="kernel fit",
        parameter="bandwidth",
        values=bandwidths * span,
        ranks=make_ordered_ranks(len(bandwidths)),
        features=features,
        gram=gram,
        maps=DenseMaps(np.array(matrices)),
        lift=interpolation,
        names=make_default_names(splines.size),
    )


def _multiply_stack(stack: Floats, matrix: Floats) -> Floats:
    return (stack.reshape(-1, len(matrix)) @ matrix).reshape(stack.shape)


def _compute_min_bandwidths(centers: Floats, distinct: Floats, degree: int) -> Floats:
    """A kernel must be smooth between centers, and cover ``degree + 2`` values within 3 sd."""
    count = degree + 2
    neighbors = np.searchsorted(distinct, centers)[:, None] + np.arange(-count, count)
    padded = np.pad(distinct, count, constant_values=np.inf)
    radii = np.sort(np.abs(padded[neighbors + count] - centers[:, None]), axis=1)[:, count - 1]
    return np.asarray(np.maximum(np.gradient(centers), radii / 3))
