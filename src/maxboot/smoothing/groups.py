"""Curves for several groups, with jointly calibrated bands."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

lazy import pandas as pd
lazy from matplotlib.axes import Axes

from maxboot.core.inference.result import Result
from maxboot.selection.noise import Noise
from maxboot.smoothing.curve import Curve
from maxboot.smoothing.difference import CurveDifference
from maxboot.smoothing.inputs import MAX_GROUPS
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count, format_list, suggest_name
from maxboot.utils.threads import limit_blas_threads
from maxboot.utils.types import Data


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Curves(Result, Mapping[Any, Curve]):
    """A mapping from each label of ``by`` to its `Curve`. The bands are joint over the groups.

    Attributes
    ----------
    control_coef : pandas.Series or None
        The coefficient of each column of ``controls``, which all groups share.
    """

    control_coef: pd.Series | None
    _curves: dict[Any, Curve] = field(repr=False)
    _noise: Noise = field(repr=False)

    def __getitem__(self, label: Any) -> Curve:
        if label not in self._curves:
            labels = format_list(map(repr, self._curves), MAX_GROUPS)
            raise KeyError(f"by has no group {label!r}. The groups are {labels}.")
        return self._curves[label]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._curves)

    def __len__(self) -> int:
        return len(self._curves)

    def compare(self, first: Any, second: Any) -> CurveDifference:
        """Estimate the curve of group ``first`` minus that of group ``second``.

        Parameters
        ----------
        first, second : object
            Two different labels of ``by``.

        Returns
        -------
        CurveDifference
            With a simultaneous band, a p-value, and the ranges of x where the curves differ.

        Raises
        ------
        InputError
            If a label is unknown, or the groups share no range of x.

        Examples
        --------
        >>> import numpy as np, maxboot as mb
        >>> x, group = np.tile(np.linspace(0, 1, 200), 2), np.repeat(["a", "b"], 200)
        >>> y = np.where(group == "a", 3 * x**3, 0) + np.random.default_rng(0).normal(size=400) / 4
        >>> difference = mb.smooth(x, y, by=group, rng=0).compare("a", "b")
        >>> difference.p_value, difference.find_ranges()["sign"].tolist()
        (0.0005, [1])
        """
        for parameter, label in ("first", first), ("second", second):
            if label not in self._curves:
                hint = suggest_name(repr(label), map(repr, self._curves)).replace('"', "")
                message = f"by has no group {label!r}."
                raise InputError(message, parameter=parameter, value=label, hint=hint)
        if first == second:
            message = f"compare requires two different groups; got {first!r} twice."
            raise InputError(message, parameter="second", value=second)
        pair = {first: self[first], second: self[second]}
        with limit_blas_threads():
            return CurveDifference.from_curves(pair, self._noise, self.method)

    @property
    def finding(self) -> str:
        curve = next(iter(self.values()))
        names = " and ".join(axis.name for axis in curve._axes)
        return (
            f"Smooth fits estimate {curve._quantity} against {names} in "
            f"{format_count(len(self), 'group')}, with joint confidence bands."
        )

    def to_frame(self, grid: Data = None, level: float = 0.95) -> pd.DataFrame:
        """Return each group's `Curve.to_frame`, stacked, with its label in the column ``group``."""
        tables = []
        for label, curve in self.items():
            table = curve.to_frame(grid, level)
            table.insert(table.shape[1], "group", [label] * len(table), allow_duplicates=True)
            tables.append(table)
        return pd.concat(tables, ignore_index=True)

    def highlights(self) -> pd.DataFrame:
        """Return each group's row count and degrees of freedom."""
        rows = [(len(curve._sample.y), curve.df) for curve in self.values()]
        return pd.DataFrame(rows, index=pd.Index(list(self), name="name"), columns=["rows", "df"])

    def plot(self, ax: Axes | None = None, level: float = 0.95) -> Axes:
        """Plot each group's data, curve and band. For surfaces, plot the first group's."""
        for index, (label, curve) in enumerate(self.items()):
            if len(curve._axes) > 1:
                return curve.plot(ax, level)
            ax = curve._plot_curve(ax, level, group=(index, str(label)))
        assert ax is not None
        return ax
