"""The public function `changepoints`."""

import numpy as np

from maxboot.core.data.options import check_choice, check_count, check_level
from maxboot.core.inference.result import warn_caveats
from maxboot.core.resampling.resampler import Resampler
from maxboot.segmentation.analysis import Analysis, Model
from maxboot.segmentation.diagnostics import find_misfit
from maxboot.segmentation.inputs import check_length, prepare_series
from maxboot.segmentation.reporting import describe_method, make_notes, suggest_options
from maxboot.segmentation.result import Changes
from maxboot.segmentation.thresholds import get_cell_size
from maxboot.utils.types import Data, NanPolicy, Seed


@warn_caveats
def changepoints(
    y: Data,
    level: float = 0.95,
    *,
    model: Model = "mean",
    period: int | None = None,
    nan_policy: NanPolicy = "raise",
    n_resamples: int | None = None,
    weights: Data = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> Changes:
    """Detect changes in the mean, trend or variance of one series or many.

    With probability ``level``, every interval contains a true change, so a series without changes
    gives none. The noise may be skewed, heteroscedastic, serially correlated, and have outliers.

    Parameters
    ----------
    y : array or data frame, shape (n,) or (n, d)
        Equally spaced rows in order of time; a pandas index of times is sorted first. A change in
        any column counts.
    level : float, default 0.95
        The probability that all intervals cover a change simultaneously.
    model : {"mean", "trend", "variance"}, default "mean"
        What is constant between changes: the mean, a line (so that both kinks and jumps are
        changes), or the mean absolute deviation from a separately fitted mean.
    period : int, optional
        The number of rows in a seasonal cycle, such as 12 for monthly data. One additive effect is
        fitted for each phase. The series needs at least three cycles.
    nan_policy : {"raise", "omit"}, default "raise"
        Whether rows with missing cells are refused or skipped. Locations count all rows.
    n_resamples : int, default 1999
        The number of bootstrap resamples.
    weights : {"rademacher", "gaussian", "mammen"} or array, default "rademacher"
        The distribution of the multipliers, or an ``(n_resamples, n)`` array of them.
    rng : int or numpy.random.Generator, optional
        The seed.
    workers : int, optional
        The number of threads; all available cores by default.
    progress : bool, optional
        Whether to show a progress bar; by default, only in interactive use.

    Returns
    -------
    Changes

    Raises
    ------
    InputError
        If ``y`` is too short for ``level`` or ``period``, or has infinite or refused missing cells.

    Warns
    -----
    ValidityWarning
        If the series has a trend or a season that the model lacks. The options that fit are in the
        message and in ``suggested_options``.

    Notes
    -----
    Each series is winsorized and whitened by an autoregression that is chosen jointly with a pilot
    segmentation. Self-normalized contrasts are scanned over windows of all widths, with critical
    values from a wild bootstrap of their maximum. The narrowest significant windows are the
    intervals.

    Examples
    --------
    >>> import numpy as np, maxboot as mb
    >>> noise = np.random.default_rng(0).normal(size=300)
    >>> mb.changepoints(np.repeat([0, 4, 1], 100) + noise, rng=0).locations
    array([100, 200])
    >>> mb.changepoints(np.repeat([1, 5], 150) * noise, model="variance", rng=0).locations
    array([152])
    """
    level, model = check_level(level), check_choice(model, "model", Model)
    period = None if period is None else check_count(period, "period", minimum=2)
    table = prepare_series(y, nan_policy)
    rows = table.rows
    check_length(len(rows), level, period)
    has_supplied_weights = weights is not None and not isinstance(weights, str)
    cell_size = 1 if has_supplied_weights else get_cell_size(len(rows), len(table.names))
    resampler = Resampler.from_keywords(
        len(rows) // cell_size,
        "rademacher",
        weights=weights,
        n_resamples=n_resamples,
        rng=rng,
        workers=workers,
        progress=progress,
    )
    analysis = Analysis(model, period, rows, resampler, level)
    detections, fits = analysis.detect_changes(table.get_complete_series())

    misfit = find_misfit([fit.adjusted for fit in fits], rows, check_trend=model == "mean")
    suggested_options = suggest_options(analysis, misfit)
    seasonal = None
    if period:
        seasonal = np.full(table.values.shape, np.nan)
        for column, fit in enumerate(fits):
            seasonal[rows, column] = fit.seasonal

    # A change among omitted rows shows only at the next complete row.
    low, high = detections.intervals.T
    return Changes(
        locations=rows[detections.locations],
        intervals=np.column_stack([rows[low - 1] + 1, rows[high]]),
        statistics=detections.statistics,
        level=level,
        model=model,
        period=period,
        seasonal=seasonal,
        suggested_options=suggested_options,
        names=table.names,
        series=table.values,
        index=table.labels,
        method=describe_method(analysis, has_bonferroni_scales=cell_size > 1),
        seed=resampler.weights.seed,
        notes=table.notes + make_notes(analysis, table, fits, misfit, suggested_options),
        excluded=table.excluded,
    )
