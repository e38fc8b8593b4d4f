"""Simultaneous inference for the entries of a covariance matrix, or of the difference of two."""

from dataclasses import replace
from typing import Literal

import numpy as np

from maxboot.core.data.exclusions import Exclusion
from maxboot.core.data.frames import check_same_rows
from maxboot.core.data.options import check_choice
from maxboot.core.data.sources import BYTES_PER_COLUMN, ArraySource, as_source
from maxboot.core.inference.result import warn_caveats
from maxboot.core.resampling.executors import Executor
from maxboot.moments.analysis import analyze_problem
from maxboot.moments.derived_sources import PairProductSource
from maxboot.moments.diagnostics import MomentExclusionReason, VariableDiagnostics
from maxboot.moments.matrix_inference import MatrixInference
from maxboot.moments.options import (
    NonPermutationBootstrap,
    Options,
    broadcast_null,
    get_common_names,
)
from maxboot.moments.problem import Problem
from maxboot.moments.samples import align_clusters
from maxboot.utils.errors import InputError
from maxboot.utils.memory import require_memory
from maxboot.utils.types import Alternative, BlockLength, Data, Floats, NanPolicy, Seed

type Kind = Literal["covariance", "correlation", "moment"]


@warn_caveats
def covariances(
    X: Data,
    Y: Data = None,
    *,
    kind: Kind = "covariance",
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
) -> MatrixInference:
    """Test every entry of a covariance matrix at once, or of ``cov(X) - cov(Y)``.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_variables)
    Y : array_like, optional
        An independent sample with the same columns.
    kind : {"covariance", "correlation", "moment"}, default "covariance"
        Covariances are divided by n - 1. Correlations leave out the diagonal. Moments are
        ``X.T @ X / n``, without centering.
    null : float or array_like, default 0
        The values under the null hypothesis: a number, a matrix, or one value for each entry.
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
    MatrixInference
        Entries follow the upper triangle by rows, with names like ``"a:b"``. Its
        ``test_group()`` is the global test.

    Raises
    ------
    InputError
        If the entries would not fit in memory, and as for `means`.

    Notes
    -----
    A covariance is resampled as a mean of products [1]_. Correlations are recomputed in each
    resample, on Fisher's scale for one sample.

    References
    ----------
    .. [1] Zhang, C.-H. (2017). Beyond Gaussian approximation: bootstrap in large scale
       simultaneous inference. Van Dantzig Seminar, Amsterdam.

    Examples
    --------
    >>> import numpy as np, maxboot as mb
    >>> X, Y = np.random.default_rng(0).normal(size=(2, 300, 20))
    >>> X[:, 3] = 0.8 * X[:, 2] + 0.6 * X[:, 3]
    >>> result = mb.covariances(X, Y, rng=0)
    >>> result.names[result.p_adjusted <= 0.05].tolist()
    ['x2:x3']
    """
    options = Options(
        bootstrap=check_choice(bootstrap, "bootstrap", NonPermutationBootstrap),
        studentize=studentize,
        alternative=alternative,
        weights=weights,
        clusters=clusters if Y is None else align_clusters(clusters, X, Y),
        block_length=block_length,
        nan_policy=nan_policy,
        n_resamples=n_resamples,
        rng=rng,
        executor=Executor(workers, progress),
    )
    offset = int(check_choice(kind, "kind", Kind) == "correlation")
    tables = [as_source(X, "X")] if Y is None else [as_source(X, "X"), as_source(Y, "Y")]
    variables = tables[0].names if Y is None else get_common_names(X, Y, *tables)
    _require_entry_memory(*tables[0].shape)
    if len(variables) <= offset:
        raise InputError("Correlations need at least two columns; got 1.", parameter="X")
    if Y is None:
        check_same_rows(X=X, clusters=clusters)

    left, right = np.triu_indices(len(variables), offset)
    labels = np.array([str(name) for name in variables], np.dtypes.StringDType())
    names = np.strings.add(np.strings.add(labels, ":")[left], labels[right])
    if np.shape(null) == (len(variables),) * 2:
        null = np.asarray(null)[left, right]
    null = broadcast_null(null, names)

    diagnostics = [VariableDiagnostics.from_source(table, options) for table in tables]
    is_unstable, excluded = np.zeros(len(variables), bool), dict[int, Exclusion]()
    # A raw moment is an ordinary mean of products, whatever its factors are like.
    for sample in [] if kind == "moment" else diagnostics:
        is_unstable |= sample.is_unstable
        for variable, cause in sample.excluded.items():
            entries = np.flatnonzero((left == variable) | (right == variable)).tolist()
            detail = f"{variables[variable]} ({cause})"
            exclusion = Exclusion(MomentExclusionReason.EXCLUDED_VARIABLE, detail)
            excluded |= dict.fromkeys(entries, exclusion)

    entry = "raw second moment" if kind == "moment" else kind
    sources = tuple(
        PairProductSource(_prepare_factors(table, sample, kind), offset)
        for table, sample in zip(tables, diagnostics, strict=True)
    )
    problem = Problem(
        sources=sources,
        names=names,
        null=null,
        noun=kind if Y is None else "difference",
        subject=f"every {entry}" + ("" if Y is None else "'s difference between two samples"),
        layout=None if kind != "moment" else "one" if Y is None else "two",
        is_covariance=kind == "covariance" and Y is None,
        is_unstable=is_unstable[left] | is_unstable[right],
        excluded=excluded,
    )
    del left, right
    if kind == "correlation":
        problem = problem.to_correlations(options.executor)
    # Missing cells were checked in the tables themselves, where the message can name them.
    result = analyze_problem(problem, replace(options, nan_policy="omit"))
    return result.as_kind(MatrixInference, variables=variables, _offset=offset)


def _require_entry_memory(n_rows: int, n_variables: int) -> None:
    n_entries = n_variables * (n_variables + 1) // 2
    require_memory(
        n_entries * BYTES_PER_COLUMN + 24 * n_rows * n_variables,
        f"All {n_entries:,} covariances of {n_variables:,} columns and {n_rows:,} rows",
        "Pass fewer columns, or use screen for one column against all the others.",
    )


def _prepare_factors(table: ArraySource, diagnostics: VariableDiagnostics, kind: Kind) -> Floats:
    """Return the table, transformed so that the means of its products are the entries."""
    values = table.read_block(slice(None), np.arange(table.shape[1]))
    if kind == "moment":
        return values
    values -= diagnostics.center
    if kind == "correlation":
        return values / diagnostics.scale
    size = np.maximum(np.count_nonzero(~np.isnan(values), axis=0), 2)
    return np.asarray(values * np.sqrt(size / (size - 1)))
