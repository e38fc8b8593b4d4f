"""A flexible fit with fixed smoothness, for use before the noise's dependence is known."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from maxboot.smoothing.growth import make_initial_splines
from maxboot.smoothing.penalized import PenalizedSplines
from maxboot.smoothing.sample import Sample
from maxboot.utils.types import Floats

MIN_ROWS_PER_DOF = 6


@dataclass(frozen=True, eq=False)
class PilotSmoother:
    splines: PenalizedSplines
    hat: Floats
    dof: float

    @classmethod
    def from_sample(cls, sample: Sample, degree: int) -> Self:
        splines = make_initial_splines(sample, degree)
        axis_dof = (len(sample.y) / MIN_ROWS_PER_DOF) ** (1 / len(sample.axes))
        hat = splines.make_hat(splines.make_penalty(np.minimum(splines.max_dof, axis_dof)))
        return cls(splines, hat, float((hat * splines.gram).sum()))

    def compute_residuals(self, values: Floats) -> Floats:
        features = self.splines.features
        return np.asarray(values - features @ (self.hat @ (features.T @ values)))
