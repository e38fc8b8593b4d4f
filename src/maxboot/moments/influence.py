"""Simultaneous inference for any asymptotically linear estimator."""

import numpy as np

from maxboot.core.data.exclusions import Exclusion
from maxboot.core.data.frames import check_same_rows, get_row_index, is_frame
from maxboot.core.data.options import check_choice
from maxboot.core.data.sources import as_source
from maxboot.core.data.tables import as_table
from maxboot.core.inference.inference import Inference
from maxboot.core.inference.result import warn_caveats
from maxboot.core.resampling.executors import Executor
from maxboot.moments.analysis import analyze_problem
from maxboot.moments.diagnostics import MomentExclusionReason
from maxboot.moments.options import NonPermutationBootstrap, Options, broadcast_null
from maxboot.moments.problem import Problem
from maxboot.utils.errors import InputError
from maxboot.utils.types import Alternative, BlockLength, Data, NanPolicy, Seed


@warn_caveats
def from_influence(
    estimate: Data,
    influence: Data,
    *,
    null: Data = 0.0,
    bootstrap: NonPermutationBootstrap = "empirical",
    studentize: bool = True,
    alternative: Alternative = "two-sided",
    weights: Data = None,
    clusters: Data = None,
    block_length: BlockLength = None,
    nan_policy: NanPolicy = "raise",
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> Inference:
    """Make any estimates simultaneous, given each row's influence on them.

    Parameters
    ----------
    estimate : array_like of shape (n_columns,)
    influence : array_like of shape (n_rows, n_columns)
        The error of ``estimate`` must be close to the mean of ``n_rows`` independent rows like
        these. With ``nan_policy="omit"`` that is the mean of a column's observed rows.
    null : float or array_like of shape (n_columns,), default 0
    bootstrap : {"empirical", "single", "wild"}, default "empirical"
    studentize : bool, default True
    alternative : {"two-sided", "greater", "less"}, default "two-sided"
    weights : str or array_like, optional
    clusters : array_like of shape (n_rows,), optional
    block_length : int or "auto", optional
    nan_policy : {"raise", "omit"}, default "raise"
    n_resamples : int, default 1999
    rng : int, Generator or None, optional
    workers : int, optional
    progress : bool, optional
        These keywords are described under `means`.

    Returns
    -------
    Inference

    Raises
    ------
    InputError
        If ``estimate`` and ``influence`` differ in length or labels, and as for `means`.

    Notes
    -----
    The influences are resampled as in `means` [1]_, and centered rows give the result of `means`.
    If few rows carry the estimates, as in an unbalanced regression, each resample also takes one
    Newton step, with row weights inferred from the influences.

    References
    ----------
    .. [1] Zhang, C.-H. (2017). Beyond Gaussian approximation: bootstrap in large scale
       simultaneous inference. Van Dantzig Seminar, Amsterdam.

    Examples
    --------
    The logarithms of 50 means, by the delta method:

    >>> import numpy as np, maxboot as mb
    >>> X = np.random.default_rng(0).gamma(4, 0.25, size=(300, 50))
    >>> mean = X.mean(axis=0)
    >>> low, high = mb.from_influence(np.log(mean), X / mean - 1, rng=0).conf_int()
    >>> bool(np.all((low < 0) & (0 < high)))
    True
    """
    options = Options(
        bootstrap=check_choice(bootstrap, "bootstrap", NonPermutationBootstrap),
        studentize=studentize,
        alternative=alternative,
        weights=weights,
        clusters=clusters,
        block_length=block_length,
        nan_policy=nan_policy,
        n_resamples=n_resamples,
        rng=rng,
        executor=Executor(workers, progress),
    )
    source = as_source(influence, "influence")
    check_same_rows(influence=influence, clusters=clusters)
    values = as_table(np.atleast_1d(estimate), "estimate", allow_nan=True).values
    if values.shape != (source.shape[1], 1):
        raise InputError(
            f"estimate has shape {np.shape(estimate)} but influence has {source.shape[1]:,} "
            "columns.",
            parameter="estimate",
            hint="Pass one column of influence for each estimate, with observations in rows.",
        )
    names = source.names
    if (index := get_row_index(estimate)) is not None:
        labels = np.fromiter(index, object, len(names))
        if is_frame(influence) and (labels != names).any():
            message = "estimate and influence label the estimates differently."
            raise InputError(message, parameter="estimate", hint="Align them.")
        names = labels
    missing = np.flatnonzero(np.isnan(values)).tolist()
    problem = Problem(
        sources=(source,),
        names=names,
        null=broadcast_null(null, names),
        noun="estimate",
        subject="each parameter, with standard errors from its influence function",
        estimate=values[:, 0].copy(),
        layout="one",
        is_influence=True,
        excluded=dict.fromkeys(missing, Exclusion(MomentExclusionReason.MISSING_ESTIMATE)),
    )
    return analyze_problem(problem, options)
