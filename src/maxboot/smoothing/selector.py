"""The smallest-accepted rule, applied to a curve or to its derivative."""

from dataclasses import dataclass, replace

import numpy as np

from maxboot.core.resampling.resampler import Resampler
from maxboot.linalg.rows import compute_gram, compute_matrix_root
from maxboot.selection.choose import choose_model
from maxboot.selection.family import Family
from maxboot.selection.losses import Loss, make_prediction_loss
from maxboot.selection.noise import Noise
from maxboot.selection.residuals import fit_pilot
from maxboot.selection.result import Selection
from maxboot.selection.rule import Rule
from maxboot.smoothing.bases import Basis, Orders
from maxboot.smoothing.sample import Sample

MIN_RESAMPLES = 511


@dataclass(frozen=True, eq=False)
class Selector:
    """``is_count_fixed`` is whether the user set the number of resamples."""

    sample: Sample
    resampler: Resampler
    rule: Rule
    is_count_fixed: bool

    def select_curve(self, family: Family) -> Selection:
        sample = self.sample
        pilot, residuals = fit_pilot(family, sample.y, sample.clusters)
        scales = sample.clip_scales(sample.whiten_residuals(residuals).compute_scales())
        noise = Noise(
            sample.compute_loadings(family.features), scales, self._make_resampler(family)
        )
        loss = make_prediction_loss(family, "the curve")
        return choose_model(family, sample.y, loss, noise, self.rule, pilot=pilot)

    def _make_resampler(self, family: Family) -> Resampler:
        """The rule's quantiles are far less extreme than a band's, so it needs fewer resamples."""
        if self.is_count_fixed:
            return self.resampler
        required = self.rule.count_required_resamples(len(family))
        return self.resampler.with_resample_count(max(required, MIN_RESAMPLES))

    def select_derivative(self, curve: Selection, basis: Basis, orders: Orders) -> Selection:
        """Choose among the models up to the one chosen for the curve.

        The loss tapers to zero at the boundary, where a derivative's variance would dominate it.
        """
        family, points = curve.family.up_to(max(curve.index, 1)), self.sample.points
        spans = np.array([axis.span for axis in self.sample.axes])
        rows, lift = basis.make_design(points, orders), family.get_lift() / np.prod(spans**orders)
        taper = np.sqrt(4 * points * (1 - points)).prod(axis=1)
        root = compute_matrix_root(compute_gram(rows, taper)) @ lift
        loss = Loss("the derivative", root, lift, rows)
        selection = choose_model(family, self.sample.y, loss, curve.noise, self.rule, pilot=None)
        return replace(selection, notes=curve.notes)
