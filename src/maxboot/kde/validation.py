"""Checks that a sample has a density."""

import numpy as np

from maxboot.core.data.tables import is_constant
from maxboot.kde.bandwidth import estimate_scale
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count, format_list
from maxboot.utils.types import Floats, Names

MAX_DIMENSIONS = 3
MIN_UNITS = 20
"""The minimum number of rows, or of clusters."""
MAX_MAGNITUDE = 1e290
MAX_SPAN = 1e14
"""In bandwidths. Beyond it, float64 can't resolve a position within a bandwidth."""
SUBSPACES = ("at one point", "on a line", "in a plane")


def check_points(values: Floats, names: Names) -> None:
    """Raise `InputError` unless there are enough rows, and they span every axis."""
    n_rows, n_axes = values.shape
    if n_axes > MAX_DIMENSIONS:
        raise InputError(
            f"points must have at most {MAX_DIMENSIONS} dimensions; got {n_axes} columns.",
            parameter="points",
            hint="Select up to three columns, with observations in rows.",
        )
    if n_rows < MIN_UNITS:
        message = f"points must have at least {MIN_UNITS} complete rows; got {n_rows}."
        raise InputError(message, parameter="points")
    if (magnitude := np.abs(values).max()) > MAX_MAGNITUDE:
        raise InputError(
            f"points must be at most {MAX_MAGNITUDE:g} in magnitude; got {magnitude:g}.",
            parameter="points",
            hint="Remove any codes for missing values, or change the units.",
        )
    constant = is_constant(values.min(axis=0), values.max(axis=0))
    if constant.any():
        raise InputError(
            f"points is constant in column {format_list(names[constant])}, so the rows lie "
            f"{SUBSPACES[int(np.sum(~constant))]} and have no density.",
            parameter="points",
            hint="Leave that column out.",
        )
    if (rank := _compute_robust_rank(values)) < n_axes:
        raise InputError(
            f"points lie {SUBSPACES[rank]} (the columns are collinear), so they have no density "
            f"in {n_axes} dimensions.",
            parameter="points",
            hint=f"Keep {format_count(rank, 'column')}.",
        )


def check_bandwidth(values: Floats, bandwidth: Floats) -> None:
    """Raise `InputError` if float64 can't represent the positions or the densities."""
    _check_span(values, bandwidth)
    if abs(exponent := np.log10(bandwidth).sum()) > np.log10(MAX_MAGNITUDE):
        raise InputError(
            f"The density of points is near 1e{-exponent:.0f}, outside the range of float64.",
            parameter="points",
            hint="Change the units of the columns.",
        )


def _check_span(values: Floats, scales: Floats) -> None:
    if (np.ptp(values, axis=0) / MAX_SPAN > scales).any():
        raise InputError(
            f"The range of points is more than {MAX_SPAN:g} times its spread or bandwidth.",
            parameter="points",
            hint="Remove the outliers, or take logarithms.",
        )


def _compute_robust_rank(values: Floats) -> int:
    """Return the affine rank, from bounded offsets to a central row, which resist outliers."""
    scales = np.array([estimate_scale(column) for column in values.T])
    _check_span(values, scales)
    offsets = (values - np.median(values, axis=0)) / scales
    offsets -= offsets[np.abs(offsets).max(axis=1).argmin()]
    offsets /= 1 + np.abs(offsets).max(axis=1, keepdims=True)
    return int(np.linalg.matrix_rank(offsets.T @ offsets, rtol=1e-10))
