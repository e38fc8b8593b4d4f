"""The result of `regress`."""

from dataclasses import dataclass

import numpy as np
lazy import pandas as pd

from maxboot.core.data.frames import find_columns
from maxboot.core.inference.inference import GroupTest, Inference
from maxboot.linear_model.result import reject_exponentiate
from maxboot.regression.group_test import GroupTester
from maxboot.utils.errors import InputError
from maxboot.utils.types import Columns, Floats


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Regression(Inference):
    """An `Inference` for regression coefficients, with the initial fit for prediction.

    Attributes
    ----------
    initial_coef : ndarray of shape (n_columns,)
        The coefficients of the initial fit in the input's units, one for every column of X.
    intercept : float
        The intercept of the initial fit.
    alpha : float
        The penalty of the initial fit; 0 for least squares.
    """

    initial_coef: Floats
    intercept: float
    alpha: float
    _group_tester: GroupTester | None = None

    def to_frame(self, level: float = 0.95, *, exponentiate: bool = False) -> pd.DataFrame:
        """Return one row for each target. ``exponentiate=True`` needs a non-Gaussian family."""
        reject_exponentiate(exponentiate)
        return super().to_frame(level)

    def test_group(self, columns: Columns = None) -> GroupTest:
        """Test that the coefficients of all ``columns`` (by default, all columns) are zero.

        If two of them have a correlation above 0.8, each is also tested in the model without the
        rest of the group, which takes another bootstrap. Bonferroni's rule combines the two tests.
        """
        if self._group_tester is None:
            return super().test_group(columns)
        indices = find_columns(slice(None) if columns is None else columns, self.names, "columns")
        try:
            joint = self._group_tester.test_columns(
                np.arange(len(self._estimates.names))[self._shown][indices]
            )
        except InputError:  # The other columns span the group, or leave too few rows.
            joint = None
        if joint is None:
            return super().test_group(columns)
        if np.isnan(self.p_value[indices]).all():  # Collinear columns have no test of their own.
            return joint
        best = min(
            joint, super().test_group(columns), key=lambda test: (test.p_value, -test.statistic)
        )
        return GroupTest(best.statistic, min(1.0, 2 * best.p_value))
