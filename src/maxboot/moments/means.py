"""Simultaneous inference for many means."""

from dataclasses import replace

from maxboot.core.data.frames import check_same_rows
from maxboot.core.data.options import check_choice
from maxboot.core.data.sources import Source, as_source
from maxboot.core.inference.inference import Inference
from maxboot.core.inference.result import warn_caveats
from maxboot.core.resampling.executors import Executor
from maxboot.moments.analysis import analyze_problem
from maxboot.moments.derived_sources import DifferenceSource
from maxboot.moments.options import Bootstrap, Options, broadcast_null, get_common_names
from maxboot.moments.problem import Problem
from maxboot.moments.proportions import Layout
from maxboot.moments.samples import align_clusters, split_table
from maxboot.utils.errors import InputError
from maxboot.utils.types import Alternative, BlockLength, Data, NanPolicy, Seed

SUBJECTS = {
    "one": "the mean of each column",
    "two": "the difference between two samples' means in each column, with Welch's statistic",
    "paired": "the mean difference between matched rows in each column",
}


@warn_caveats
def means(
    X: Data,
    Y: Data = None,
    *,
    by: Data = None,
    null: Data = 0.0,
    paired: bool = False,
    bootstrap: Bootstrap = "empirical",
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
    """Test the mean of every column at once, or the difference between two samples' means.

    The default assumes neither symmetry nor equal variances.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_columns)
        An array, data frame, memory map, sparse matrix, or Zarr or Dask array.
    Y : array_like, optional
        A second sample with the same columns. The estimate is then ``mean(X) - mean(Y)``.
    by : array_like of shape (n_rows,) or str, optional
        Two labels that split the rows of ``X`` into samples, or the name of such a column of
        ``X``. The estimate is the mean for the later label, in sorted or category order, minus the
        mean for the earlier one.
    null : float or array_like of shape (n_columns,), default 0
        The value under the null hypothesis.
    paired : bool, default False
        Whether each row of ``Y`` is matched to the same row of ``X``.
    bootstrap : {"empirical", "single", "wild", "permutation"}, default "empirical"
        "empirical" resamples rows, with the fast double bootstrap and a critical value for each
        tail; "single" has one level and symmetric intervals, as do supplied ``weights``.
        "wild" multiplies the centered rows by random weights, and
        needs nearly symmetric data. "permutation" is exact for a stronger null hypothesis: that
        two distributions are identical or, for one sample or pairs, symmetric about ``null``.
    studentize : bool, default True
        Whether to divide by the standard error, in the data and in each resample. Otherwise the
        statistic is ``sqrt(n) * (estimate - null)``, which depends on each column's units.
    alternative : {"two-sided", "greater", "less"}, default "two-sided"
        Applies to the tests and to the intervals.
    weights : {"rademacher", "gaussian", "mammen"} or array_like, optional
        The wild bootstrap's multipliers (Rademacher by default). An array of shape
        (n_resamples, n_rows) holds multipliers or, for the empirical bootstrap, row indices. The
        rows of an unpaired ``Y`` follow those of ``X``.
    clusters : array_like of shape (n_rows,), optional
        Labels of the clusters to resample. Those of an unpaired ``Y`` follow those of ``X``;
        a pandas series is matched by its index.
    block_length : int or "auto", optional
        For rows in time order: the length of the blocks to resample.
    nan_policy : {"raise", "omit"}, default "raise"
        "omit" leaves out missing cells, column by column.
    n_resamples : int, default 1999
    rng : int, Generator or None, optional
        The result's ``seed`` reproduces the run.
    workers : int, optional
        The number of threads; by default the available cores.
    progress : bool, optional
        Whether to show a progress bar; by default only for a long interactive run.

    Returns
    -------
    Inference
        One estimate, interval and adjusted p-value for each column.

    Raises
    ------
    InputError
        If the inputs don't match, have too few rows or clusters, or have infinite cells, or
        missing ones with ``nan_policy="raise"``.

    Notes
    -----
    Rows are resampled within each sample, and the maximum t statistic over the columns calibrates
    all of them [1]_. Two-valued columns with few events get exact tests.

    References
    ----------
    .. [1] Zhang, C.-H. (2017). Beyond Gaussian approximation: bootstrap in large scale
       simultaneous inference. Van Dantzig Seminar, Amsterdam.

    Examples
    --------
    >>> import numpy as np, maxboot as mb
    >>> X = np.random.default_rng(0).exponential(size=(200, 500))
    >>> X[:, 7] += 0.6
    >>> result = mb.means(X, null=1.0, rng=0)
    >>> result.names[result.p_adjusted <= 0.05].tolist()
    ['x7']
    """
    options = Options(
        bootstrap=bootstrap,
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
    if check_choice(paired, "paired", (True, False)) and Y is None:
        raise InputError("paired=True needs Y, the matching rows.", parameter="paired", value=True)
    sources: tuple[Source, ...]
    layout: Layout = "paired" if paired else "one" if Y is None and by is None else "two"
    notes: tuple[str, ...] = ()
    if by is not None:
        if Y is not None:
            message = "by and Y both define the second sample."
            raise InputError(message, parameter="by", hint="Pass only one of them.")
        sources, names, clusters, notes = split_table(X, by, options)
    elif Y is None:
        table = as_source(X, "X")
        sources, names = (table,), table.names
    else:
        first, second = as_source(X, "X"), as_source(Y, "Y")
        names = get_common_names(X, Y, first, second)
        sources = (DifferenceSource(first, second),) if paired else (first, second)
        clusters = clusters if paired else align_clusters(clusters, X, Y)
    if layout != "two":
        check_same_rows(X=X, Y=Y, clusters=clusters)
    problem = Problem(
        sources=sources,
        names=names,
        null=broadcast_null(null, names),
        noun="mean" if layout == "one" else "difference",
        subject=SUBJECTS[layout],
        layout=layout,
        supports_permutation=True,
        notes=notes,
    )
    return analyze_problem(problem, replace(options, clusters=clusters))
