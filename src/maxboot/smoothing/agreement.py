"""The check of a chosen fit against its band.

The rule's loss averages over x, so it overlooks a bias where the noise is far below its average.
The band standardizes each point, and detects that bias.
"""

import numpy as np

from maxboot.core.inference.quantiles import compute_critical_values
from maxboot.selection.family import Family
from maxboot.smoothing.band import Band
from maxboot.smoothing.bases import Basis
from maxboot.smoothing.sample import Sample
from maxboot.utils.types import Floats

REJECTION_LEVEL = 0.95
"""A fit is replaced if it leaves the band at this level, which is the default of `Curve.band`."""
ACCEPTANCE_LEVEL = 0.5
"""Its replacement must be as close to the band's center as the truth is in the median."""


def find_replacement_model(
    band: Band, sample: Sample, basis: Basis, family: Family, chosen_ranks: Floats
) -> int | None:
    """Return another model of ``family`` if ``band`` rejects the one with ``chosen_ranks``.

    It is the smallest larger model within the band at `ACCEPTANCE_LEVEL`. If there is none, as
    when a polynomial oscillates between the x values, it is the largest other model within that
    band, or else the closest larger model.
    """
    by_size = np.argsort(family.ranks.prod(axis=1), kind="stable")
    is_larger = (family.ranks[by_size] >= chosen_ranks).all(axis=1)
    models = np.r_[by_size[is_larger], by_size[~is_larger][::-1]]  # The chosen model is first.
    points, orders = band.contrast.make_mesh(), band.contrast.orders
    pointwise, rows = band.contrast.evaluate_points(points), basis.make_design(points, orders)
    scores = family.features.T @ sample.y
    coefficients = family.get_lift() @ family.maps.apply(scores[:, None])[models, :, 0].T

    def compute_distances(columns: Floats, level: float) -> Floats:
        """Return each fit's largest distance from the band's midpoint, in half-widths."""
        critical_value = float(compute_critical_values(band.marginal_maxima, level))
        low, high = pointwise.compute_limits(critical_value)
        fits = (rows @ columns).T + (0 if any(orders) else sample.mean)
        widths = (high - low).clip(sample.min_scale)
        return np.asarray((np.abs(2 * fits - low - high) / widths).max(axis=1))

    if compute_distances(coefficients[:, :1], REJECTION_LEVEL)[0] <= 1:
        return None
    distances = compute_distances(coefficients, ACCEPTANCE_LEVEL)
    is_inside = distances <= 1
    best = is_inside.argmax() if is_inside.any() else distances[: is_larger.sum()].argmin()
    return int(models[best]) if best else None
