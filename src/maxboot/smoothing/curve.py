"""A fitted curve or surface."""

from dataclasses import dataclass, field

import numpy as np
lazy import pandas as pd

from maxboot.selection.result import Selection
from maxboot.smoothing.bases import Basis
from maxboot.smoothing.function import FunctionEstimate
from maxboot.smoothing.sample import Sample
from maxboot.utils.types import Floats


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Curve(FunctionEstimate):
    """A smooth fit, or its derivative, with a simultaneous confidence band.

    With controls, it is the curve at their means over all rows.

    Attributes
    ----------
    selection : Selection
        The choice of smoothness and its reasons. It describes y minus its mean.
    df : float
        The fit's effective degrees of freedom.
    control_coef : pandas.Series or None
        The coefficient of each column of ``controls``, with factors coded as indicators.
    """

    selection: Selection
    df: float
    control_coef: pd.Series | None
    _sample: Sample = field(repr=False)
    _basis: Basis = field(repr=False)
    _coef: Floats = field(repr=False)

    @property
    def finding(self) -> str:
        names = " and ".join(axis.name for axis in self._axes)
        return (
            f"A {self.selection.family.kind} with {self.df:.1f} degrees of freedom estimates "
            f"{self._quantity} against {names}, from {len(self._sample.y):,} rows."
        )

    @property
    def _quantity(self) -> str:
        name, orders = self._sample.name, self._orders
        if not any(orders):
            return name
        if len(orders) > 1:
            return f"the derivative {orders} of {name}"
        return f"the {'slope' if orders == (1,) else 'second derivative'} of {name}"

    def _evaluate_fit(self, points: Floats) -> Floats:
        values = np.asarray(self._basis.make_design(points, self._orders) @ self._coef)
        return values if any(self._orders) else values + self._sample.mean

    def _get_data_points(self) -> Floats:
        return self._sample.points

    def _get_response(self) -> Floats | None:
        return None if any(self._orders) else self._sample.y + self._sample.mean
