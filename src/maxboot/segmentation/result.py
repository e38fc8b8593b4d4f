"""The result of `changepoints`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
lazy import pandas as pd
lazy from matplotlib.axes import Axes

from maxboot.core.inference.result import SUMMARY_ROWS, Result, make_read_only
from maxboot.segmentation.analysis import Model
from maxboot.segmentation.gaps import fit_segment_lines
from maxboot.utils.formatting import format_count, format_list
from maxboot.utils.scaling import compute_scales
from maxboot.utils.types import Floats, Ints, Names
lazy from maxboot.plots.changes import plot_changes

PLOTTED_SERIES = 6


class _SegmentEstimates(NamedTuple):
    means: Floats
    slopes: Floats
    standard_deviations: Floats
    first_values: Floats  # The fit in the first row of each segment.


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Changes(Result):
    """The changes that `changepoints` detected, in order of time.

    Attributes
    ----------
    locations : array of int, shape (k,)
        The position of the first row after each change.
    intervals : array of int, shape (k, 2)
        Inclusive positions. With probability ``level``, each interval contains a true change.
    statistics : array, shape (k,)
        The absolute self-normalized contrast in each interval.
    level, model, period
        The arguments of `changepoints`.
    seasonal : array, shape (n, d), or None
        The seasonal effect in each complete row, if there is a ``period``.
    suggested_options : dict
        Keywords of `changepoints` that fit the data clearly better; usually empty.
    names : array, shape (d,)
        The names of the columns that were searched.
    series : array, shape (n, d)
        Those columns, in order of time.
    index : pandas.Index or None
        The row labels of a pandas input, in the same order.
    """

    locations: Ints
    intervals: Ints
    statistics: Floats
    level: float
    model: Model
    period: int | None
    seasonal: Floats | None
    suggested_options: Mapping[str, Any]
    names: Names
    series: Floats
    index: Any

    @property
    def means(self) -> Floats:
        """The mean of each seasonally adjusted segment, shape (k + 1, d)."""
        return make_read_only(self._estimates.means)

    @property
    def slopes(self) -> Floats:
        """The slope per row of each segment, shape (k + 1, d); 0 unless the model is a trend."""
        return make_read_only(self._estimates.slopes)

    @property
    def standard_deviations(self) -> Floats:
        """The root mean square of each segment around its mean or line, shape (k + 1, d)."""
        return make_read_only(self._estimates.standard_deviations)

    @property
    def finding(self) -> str:
        rows, percent = format_count(len(self.series), "row"), f"{100 * self.level:g}%"
        count = len(self.locations)
        if count:
            labels = self._get_labels(self.locations)
            if getattr(self.index, "is_normalized", False):  # Dates without a time of day.
                labels = [label.date() for label in labels]
            changes = format_count(count, "change")
            text = f"Found {changes} in the {self.model} in {rows}, at {format_list(labels)}."
        else:
            text = f"No change in the {self.model} was found in {rows}, at the {percent} level."
        if self.suggested_options:
            return f"{text} However, the model does not fit the data: see the notes."
        if count:
            return f"{text} With {percent} confidence, every interval contains a true change."
        return text

    def to_frame(self) -> pd.DataFrame:
        """Return one row for each change, named by the label of the first row after it.

        ``before`` and ``after`` are the means of the adjacent segments, their lines at the change,
        or their standard deviations, according to ``model``. With several series they belong to
        the one in ``series``, whose change is largest relative to its noise.
        ``earliest`` and ``latest`` are the labels of ``low`` and ``high``.
        """
        changes = np.arange(len(self.locations))
        leading = self._compute_relative_changes().argmax(axis=1) if len(changes) else changes
        before, after = self._get_adjacent_values()
        columns: dict[str, Any] = {
            "location": self.locations,
            "low": self.intervals[:, 0],
            "high": self.intervals[:, 1],
            "statistic": self.statistics,
            "series": self.names[leading].astype(object),
            "before": before[changes, leading],
            "after": after[changes, leading],
            "earliest": self._get_labels(self.intervals[:, 0]),
            "latest": self._get_labels(self.intervals[:, 1]),
        }
        if self.model == "trend":
            columns["slope_before"] = self.slopes[changes, leading]
            columns["slope_after"] = self.slopes[changes + 1, leading]
        index = pd.Index(self._get_labels(self.locations), name="name", tupleize_cols=False)
        frame = pd.DataFrame(columns, index=index)
        return frame if len(self.names) > 1 else frame.drop(columns="series")

    def highlights(self) -> pd.DataFrame:
        """Return the first changes, with labels in place of positions if there are labels."""
        frame = self.to_frame().head(SUMMARY_ROWS)
        if self.index is None:
            return frame.drop(columns=["earliest", "latest"])
        others = frame.columns.drop(["location", "low", "high", "earliest", "latest"])
        return frame[["earliest", "latest", *others]]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Plot the seasonally adjusted series, the fit of each segment, and the intervals.

        Of many series, the six with the clearest changes are stacked.
        """
        clearest = np.argsort(-self._compute_relative_changes().max(axis=0, initial=0), stable=True)
        shown = np.sort(clearest[:PLOTTED_SERIES])
        starts = np.append(0, self.locations)
        stops = np.append(self.locations, len(self.series) - 1)
        first = self._estimates.first_values
        last = first + self.slopes * (stops - starts)[:, None]
        fit = np.stack([first, last], axis=1).reshape(2 * len(starts), -1)[:, shown]
        curves, label = [fit], "segment line" if self.model == "trend" else "segment mean"
        if self.model == "variance":
            spread = np.repeat(self.standard_deviations[:, shown], 2, axis=0)
            curves, label = [fit - spread, fit + spread], "segment mean ± standard deviation"
        return plot_changes(
            self._get_adjusted_series()[:, shown],
            self.names[shown].tolist(),
            self.index,
            knots=np.column_stack([starts, stops]).ravel(),
            curves=curves,
            curve_label=label,
            intervals=self.intervals,
            level=self.level,
            is_adjusted=self.seasonal is not None,
            ax=ax,
        )

    @cached_property
    def _estimates(self) -> _SegmentEstimates:
        adjusted = self._get_adjusted_series()
        rows = np.flatnonzero(~np.isnan(adjusted).any(axis=1))
        locations = rows.searchsorted(self.locations)
        starts, lengths = np.append(0, locations), np.diff(locations, prepend=0, append=len(rows))
        scales = compute_scales(adjusted)
        values = (adjusted[rows] / scales).T
        means, slopes = fit_segment_lines(values, rows, locations)
        if self.model != "trend":
            slopes[:] = 0
        centers = np.add.reduceat(rows, starts) / lengths
        residuals = values - np.repeat(means, lengths, axis=1)
        residuals -= np.repeat(slopes, lengths, axis=1) * (rows - np.repeat(centers, lengths))
        deviations = np.sqrt(np.add.reduceat(residuals**2, starts, axis=1) / lengths)
        first_values = means + slopes * (np.append(0, self.locations) - centers)
        estimates = means, slopes, deviations, first_values
        return _SegmentEstimates(*(estimate.T * scales for estimate in estimates))

    def _get_adjusted_series(self) -> Floats:
        return self.series if self.seasonal is None else self.series - self.seasonal

    def _get_labels(self, rows: Ints) -> list[Any]:
        return list(rows if self.index is None else self.index[rows])

    def _get_adjacent_values(self) -> tuple[Floats, Floats]:
        """Return the modeled quantity just before and just after each change."""
        if self.model == "variance":
            return self.standard_deviations[:-1], self.standard_deviations[1:]
        first = self._estimates.first_values
        lengths = np.diff(self.locations, prepend=0)[:, None]
        return first[:-1] + self.slopes[:-1] * lengths, first[1:]

    def _compute_relative_changes(self) -> Floats:
        """Return the size of each change in each series, relative to the noise around it."""
        before, after = self._get_adjacent_values()
        widths = np.diff(self.intervals, axis=1) + 1
        sizes = np.abs(after - before) + np.abs(np.diff(self.slopes, axis=0)) * widths / 4
        noise = np.maximum(self.standard_deviations[:-1], self.standard_deviations[1:])
        # The first term keeps the ratio finite for noiseless series.
        return np.asarray(sizes / (1e-9 * sizes + noise + np.finfo(float).tiny))
