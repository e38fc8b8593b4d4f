"""`smooth`: a curve or surface, or its derivative, with a simultaneous confidence band."""

from collections.abc import Collection
from typing import Any, overload

from maxboot.core.data.options import (
    check_block_length,
    check_choice,
    check_count,
    make_option_error,
    should_omit_missing,
)
from maxboot.core.inference.result import warn_caveats
from maxboot.core.resampling.resampler import Resampler
from maxboot.selection.constants import DEFAULT_TAIL
from maxboot.selection.magnitude import check_magnitude
from maxboot.selection.rule import Rule
from maxboot.smoothing.bases import Orders
from maxboot.smoothing.curve import Curve
from maxboot.smoothing.fit import Adapt, BasisName, Model
from maxboot.smoothing.groups import Curves
from maxboot.smoothing.inputs import Inputs
from maxboot.smoothing.joint import fit_curves
from maxboot.utils.errors import InputError
from maxboot.utils.formatting import format_count
from maxboot.utils.threads import limit_blas_threads
from maxboot.utils.types import BlockLength, Data, NanPolicy, Seed

MAX_DERIVATIVE = 2


@overload
def smooth(
    x: Data,
    y: Data,
    derivative: int | tuple[int, ...] = ...,
    basis: BasisName = ...,
    *,
    by: None = None,
    **keywords: Any,
) -> Curve: ...
@overload
def smooth(
    x: Data,
    y: Data,
    derivative: int | tuple[int, ...] = ...,
    basis: BasisName = ...,
    *,
    by: Collection[Any],
    **keywords: Any,
) -> Curves: ...
@warn_caveats  # type: ignore[misc]  # The overloads abbreviate the keywords.
def smooth(
    x: Data,
    y: Data,
    derivative: int | tuple[int, ...] = 0,
    basis: BasisName = "spline",
    *,
    by: Data = None,
    controls: Data = None,
    adapt: Adapt = "global",
    tail: float = DEFAULT_TAIL,
    bias: float | None = None,
    nan_policy: NanPolicy = "raise",
    n_resamples: int | None = None,
    weights: Data = None,
    clusters: Data = None,
    block_length: BlockLength = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> Curve | Curves:
    """Fit a smooth curve or surface, with a simultaneous confidence band.

    Parameters
    ----------
    x : array_like of shape (n_rows,) or (n_rows, n_columns)
        Numbers or dates, in any order, in one to three columns. Each has its own smoothness.
    y : array_like of shape (n_rows,)
        The response. Its noise may be skewed and heteroscedastic.
    derivative : int or tuple of int, default 0
        0, 1 or 2; for a surface, an order for each column. Dates are measured in days.
    basis : {"spline", "fourier", "polynomial", "kernel"}, default "spline"
        The family of fits. A surface requires ``"spline"``.
    by : array_like of shape (n_rows,), optional
        Group labels. Each group has its own curve, smoothness and variance function.
    controls : array_like of shape (n_rows,) or (n_rows, n_controls), optional
        Covariates with linear effects that all groups share. Text and categorical columns are
        factors. The curves are those at the means of the controls.
    adapt : {"global", "local"}, default "global"
        ``"local"`` lets a spline's smoothness vary along the curve.
    tail, bias : float, optional
        As in `maxboot.select`. Larger values give smoother fits and narrower bands, whose
        coverage may be lower.
    nan_policy : {"raise", "omit"}, default "raise"
        ``"omit"`` drops rows with a missing value.
    block_length : int or "auto", optional
        By default, without ``clusters``, serial correlation is estimated. An integer resamples
        blocks of that many consecutive rows instead, and 1 declares the rows independent.
    n_resamples, weights, clusters, rng, workers, progress
        The shared resampling keywords. The multipliers are Gaussian by default.

    Returns
    -------
    Curve or Curves
        The fit and its band; with ``by``, a mapping from each label to its `Curve`.

    Raises
    ------
    InputError
        If there are too few rows, distinct values of x or clusters in a group, y is constant, or
        a control is collinear with the curves.

    Notes
    -----
    The smoothness is chosen by the rule of `maxboot.select`. The band is centered on an
    undersmoothed, bias-corrected spline, and calibrated by the wild bootstrap of its largest
    standardized error. It is widened where a scan finds a jump or a narrow peak.

    References
    ----------
    Spokoiny and Willrich, "Bootstrap tuning in model choice problem" (talk).

    Examples
    --------
    >>> import numpy as np, maxboot as mb
    >>> x = np.linspace(0, 6, 500)
    >>> y = np.sin(x) + np.random.default_rng(0).normal(size=500) * (0.1 + 0.05 * x)
    >>> low, high = mb.smooth(x, y, rng=0).band(x)
    >>> bool(np.all((low < np.sin(x)) & (np.sin(x) < high)))
    True
    """
    check_choice(basis, "basis", BasisName)
    check_choice(adapt, "adapt", Adapt)
    rule, omit = Rule(tail, bias), should_omit_missing(nan_policy)
    inputs = Inputs.from_data(x, y, by=by, controls=controls, clusters=clusters, omit=omit)
    model = Model(_as_orders(derivative, len(inputs.x)), basis, adapt)
    _check_model(model, inputs)
    resampler = Resampler.from_keywords(
        len(inputs.y),
        "gaussian",
        weights=weights,
        clusters=inputs.clusters,
        n_resamples=n_resamples,
        rng=rng,
        workers=workers,
        progress=progress,
    )
    is_count_fixed = n_resamples is not None or resampler.weights.supplied is not None
    length = _as_block_length(block_length, resampler)
    with limit_blas_threads():
        curves = fit_curves(inputs, model, rule, resampler, length, is_count_fixed=is_count_fixed)
    return curves[None] if by is None else curves


def _check_model(model: Model, inputs: Inputs) -> None:
    if len(model.orders) > 1 and (model.basis, model.adapt) != ("spline", "global"):
        message = 'x with several columns requires basis="spline" and adapt="global".'
        raise InputError(message, parameter="adapt" if model.basis == "spline" else "basis")
    if model.adapt == "local" and model.basis != "spline":
        raise InputError('adapt="local" requires basis="spline".', parameter="basis")
    if any(model.orders):
        for column in inputs.x.values():
            check_magnitude(column, "x")


def _as_block_length(block_length: BlockLength, resampler: Resampler) -> int | None:
    """Return the block length, or None if the serial correlation is to be estimated."""
    length = check_block_length(block_length)
    if length is not None and resampler.weights.clusters is not None:
        message, hint = "block_length and clusters are exclusive.", "Pass one of them."
        raise InputError(message, parameter="block_length", value=length, hint=hint)
    if not isinstance(length, int):
        return None
    if length > 1 and resampler.weights.supplied is not None:
        message, hint = "block_length can't be used with an array of weights.", "Pass clusters."
        raise InputError(message, parameter="block_length", value=length, hint=hint)
    return length


def _as_orders(derivative: Data, n_axes: int) -> Orders:
    requested = tuple(derivative) if isinstance(derivative, tuple | list) else (derivative,)
    orders = tuple(check_count(order, "derivative", minimum=0) for order in requested)
    if orders == (0,):
        return orders * n_axes
    if len(orders) != n_axes:
        requirement = f"an order for each of {format_count(n_axes, 'column')}"
        raise make_option_error("derivative", requirement, derivative)
    if sum(orders) > MAX_DERIVATIVE:
        raise make_option_error("derivative", f"of order {MAX_DERIVATIVE} at most", derivative)
    return orders
