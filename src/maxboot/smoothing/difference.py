"""The difference of two groups' curves."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
lazy import pandas as pd

from maxboot.core.data.options import check_level
from maxboot.core.inference.quantiles import compute_p_values
from maxboot.selection.noise import Noise
from maxboot.smoothing.axes import Axis
from maxboot.smoothing.band import Contrast, calibrate_bands, convert_points
from maxboot.smoothing.curve import Curve
from maxboot.smoothing.function import GRID_TICKS, FunctionEstimate
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_list
from maxboot.utils.types import Floats


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class CurveDifference(FunctionEstimate):
    """One group's curve, or derivative, minus another's, on the range of x that they share.

    The band and the p-value are simultaneous over x, for this pair of groups alone.

    Attributes
    ----------
    groups : tuple
        The two labels: the estimate is the first minus the second.
    """

    groups: tuple[Any, Any]
    _curves: tuple[Curve, Curve] = field(repr=False)

    @classmethod
    def from_curves(cls, curves: dict[Any, Curve], noise: Noise, method: str) -> Self:
        (first_label, first), (second_label, second) = curves.items()
        axes = tuple(map(_intersect_axes, first._axes, second._axes, strict=True))
        (first_term,), (second_term,) = first._band.contrast.terms, second._band.contrast.terms
        contrast = Contrast([first_term, second_term._replace(sign=-1)], axes, first._orders, noise)
        return cls(
            groups=(first_label, second_label),
            method=f"{method} The band for the difference of {first_label} and {second_label} was "
            "calibrated by the largest standardized error of that difference, and the p-value "
            "inverts it.",
            seed=first.seed,
            notes=tuple(dict.fromkeys(first.notes + second.notes)),
            _band=calibrate_bands([contrast], noise)[0],
            _curves=(first, second),
        )

    @cached_property
    def p_value(self) -> float:
        """The p-value of equality at every x: the smallest alpha whose band excludes zero."""
        points = self._test_points
        count = self._band.count_exceedances(points, self._evaluate_fit(points))
        return float(compute_p_values(np.array(count), len(self._band.maxima)))

    def find_ranges(self, level: float = 0.95) -> pd.DataFrame:
        """Return the ranges of x in which the band excludes zero.

        Parameters
        ----------
        level : float, default 0.95
            The simultaneous confidence level.

        Returns
        -------
        pandas.DataFrame
            One row for each range, with its ``start`` and ``end``, and the ``sign`` (1 or -1) of
            the difference there.

        Raises
        ------
        InputError
            If x has several columns.
        """
        if len(self._axes) > 1:
            hint = "For a surface, filter to_frame() by low > 0 or high < 0."
            raise InputError("find_ranges requires x with one column.", hint=hint)
        signs, x = self._compute_signs(check_level(level)), self._test_points[:, 0]
        edges = np.flatnonzero(np.diff(signs, prepend=0, append=0))
        is_significant = signs[edges[:-1]] != 0
        starts, stops = edges[:-1][is_significant], edges[1:][is_significant]
        from_unit = self._axes[0].from_unit
        return pd.DataFrame(
            {"start": from_unit(x[starts]), "end": from_unit(x[stops - 1]), "sign": signs[starts]}
        )

    @property
    def finding(self) -> str:
        first, second = self.groups
        subject = f"Groups {first} and {second}"
        quantity, p_value = self._curves[0]._quantity, f"p = {self.p_value:.3g}"
        if self.p_value > 0.05:
            return f"{subject} do not differ significantly in {quantity} ({p_value})."
        if len(self._axes) > 1:
            return f"{subject} differ in {quantity} ({p_value})."
        ranges = [
            f"from {_format_coordinate(start)} to {_format_coordinate(end)} "
            f"({first if sign > 0 else second} higher)"
            for start, end, sign in self.find_ranges().itertuples(index=False)
        ]
        name = self._axes[0].name
        return f"{subject} differ in {quantity} ({p_value}) for {name} {format_list(ranges)}."

    @cached_property
    def _test_points(self) -> Floats:
        mesh = self._band.contrast.make_mesh()
        return np.unique(np.vstack([mesh, self._make_uniform_mesh(GRID_TICKS)]), axis=0)

    def _compute_signs(self, level: float) -> Any:
        _, low, high = self._evaluate_points(self._test_points, level)
        return (low > 0).astype(int) - (high < 0)

    @property
    def _quantity(self) -> str:
        return f"{self._curves[0]._quantity}: {self.groups[0]} minus {self.groups[1]}"

    def _evaluate_fit(self, points: Floats) -> Floats:
        values = []
        for curve in self._curves:
            own_points, factor = convert_points(points, self._axes, curve._axes, self._orders)
            values.append(factor * curve._evaluate_fit(own_points))
        return values[0] - values[1]

    def _get_data_points(self) -> Floats:
        parts = [
            convert_points(curve._get_data_points(), curve._axes, self._axes, self._orders)[0]
            for curve in self._curves
        ]
        return np.vstack(parts)


def _intersect_axes(first: Axis, second: Axis) -> Axis:
    shared = replace(first, low=max(first.low, second.low), high=min(first.high, second.high))
    if shared.span <= 0:
        raise InputError(f"The two groups have no range of {first.name} in common.", parameter="by")
    return shared


def _format_coordinate(value: Any) -> str:
    return f"{value:.5g}" if isinstance(value, float) else str(value.round("s"))
