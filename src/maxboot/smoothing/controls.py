"""Linear adjustment for controls, in the partially linear model ``y = f(x) + Z gamma + noise``."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
lazy import pandas as pd

from maxboot.smoothing.pilot import PilotSmoother
from maxboot.smoothing.sample import Sample
from maxboot.utils.errors import InputError
from maxboot.utils.scaling import compute_scales
from maxboot.utils.types import Floats, Ints

COLLINEARITY_TOLERANCE = 1e-3
"""The minimum fraction of a control's norm that x, by and the earlier controls leave."""


@dataclass(frozen=True, eq=False)
class Controls:
    """``values`` span the centered controls; ``influence.T @ y`` estimates their coefficients.

    ``values @ triangle * scales`` are the centered controls in their original units.
    """

    values: Floats
    influence: Floats
    leverage: Floats
    names: list[Any]
    triangle: Floats
    scales: Floats

    @classmethod
    def from_columns(
        cls, columns: dict[Any, Floats], groups: list[Ints], smoothers: list[PilotSmoother]
    ) -> Self:
        """Regress y's residuals from each group's smoother on those of the controls."""
        values = np.column_stack(list(columns.values()))
        scales = compute_scales(values)
        values /= scales
        values -= values.mean(axis=0)
        _check_residual_dof(len(values), len(columns), sum(each.dof for each in smoothers))

        def compute_residuals(matrix: Floats) -> Floats:
            residuals = np.empty_like(matrix)
            for rows, smoother in zip(groups, smoothers, strict=True):
                residuals[rows] = smoother.compute_residuals(matrix[rows])
            return residuals

        orthonormal, triangle = np.linalg.qr(compute_residuals(values))
        norms = np.linalg.norm(values, axis=0)
        is_collinear = np.abs(triangle.diagonal()) <= COLLINEARITY_TOLERANCE * norms
        if is_collinear.any():
            name = list(columns)[is_collinear.argmax()]
            raise InputError(
                f"The control {name!r} is constant, or determined by x, by and the other controls.",
                parameter="controls",
                value=name,
                hint="Leave it out.",
            )
        # In the basis whose residuals are orthonormal, the normal equations are the identity.
        values = np.linalg.solve(triangle.T, values.T).T
        influence, leverage = compute_residuals(orthonormal), (orthonormal**2).sum(axis=1)
        return cls(values, influence, leverage, list(columns), triangle, scales)

    def convert_coefficients(self, coefficients: Floats) -> pd.Series:
        """Convert the coefficients of ``values`` to those of the original columns."""
        original = np.linalg.solve(self.triangle, coefficients) / self.scales
        return pd.Series(original, index=pd.Index(self.names, name="name"), name="coefficient")

    def adjust_sample(self, sample: Sample, rows: Ints, coefficients: Floats) -> Sample:
        """Return the sample of ``rows`` with the controls held at their overall means."""
        y = sample.y - self.values[rows] @ coefficients
        shift = float(y.mean())
        return replace(
            sample, y=y - shift, mean=sample.mean + shift, control_leverage=self.leverage[rows]
        )


def _check_residual_dof(n_rows: int, n_controls: int, smoother_dof: float) -> None:
    max_controls = int((n_rows - smoother_dof) / 3)
    if n_controls > max_controls:
        raise InputError(
            f"With {n_rows} rows, controls may have {max_controls} columns; got {n_controls}.",
            parameter="controls",
            value=n_controls,
        )
