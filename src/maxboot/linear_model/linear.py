"""The public function `linear`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from maxboot.core.data.factors import as_frame
from maxboot.core.data.frames import check_same_rows, get_row_index
from maxboot.core.data.options import check_choice, should_omit_missing
from maxboot.core.data.sources import BYTES_PER_COLUMN, ArraySource, as_source
from maxboot.core.inference.result import warn_caveats
from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.weights import Distribution
from maxboot.linear_model.contrasts import Compare, Hypothesis, list_slope_caveats, make_hypotheses
from maxboot.linear_model.dependence import has_small_levels
from maxboot.linear_model.engine import Bootstrap, analyze_linear_model
from maxboot.linear_model.model import LinearModel, StdError
from maxboot.linear_model.result import LinearInference
from maxboot.linear_model.serial import is_time_index
from maxboot.linear_model.specification import (
    absorb_small_levels,
    check_sample_weight,
    encode_clusters,
    encode_design,
    encode_label_columns,
    omit_incomplete_rows,
    reject_bootstrap_synonym,
)
from maxboot.linear_model.support import MIN_UNITS
from maxboot.utils.errors import InputError
from maxboot.utils.memory import require_memory
from maxboot.utils.types import Alternative, BlockLength, Data, Names, NanPolicy, Seed

DISTRIBUTIONS: dict[str, Distribution] = {"pairs": "empirical", "permutation": "permutation"}


@warn_caveats
def linear(
    Y: Data,
    X: Data,
    *,
    test: Any = None,
    compare: Compare = "baseline",
    formula: str | None = None,
    baseline: Mapping[Any, Any] | None = None,
    absorb: Data = None,
    sample_weight: Data = None,
    denominator: Data = None,
    std_error: StdError = "HC2",
    bootstrap: Bootstrap = "auto",
    alternative: Alternative = "two-sided",
    weights: Data = None,
    clusters: Data = None,
    block_length: BlockLength = None,
    nan_policy: NanPolicy = "raise",
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> LinearInference:
    """Fit one linear model to many outcomes, and test its contrasts under one error rate.

    Parameters
    ----------
    Y : array-like of shape (n,) or (n, p)
        The outcomes. Memory maps, sparse matrices, and Zarr, HDF5 and Dask arrays are read in
        chunks of columns.
    X : array-like of shape (n,) or (n, k)
        The design. Text and ``category`` columns are factors. An intercept is added.
    test : label, list of labels or dict, optional
        The terms or coefficients to test; by default every term but the intercept. A dict
        ``{name: {coefficient or level: weight}}`` defines contrasts.
    compare : {"baseline", "pairs", "any"}, default "baseline"
        Compare each level of a factor with its baseline, compare all pairs of levels, or make one
        F test for each term.
    formula : str, optional
        The right-hand side of a formulaic formula, such as ``"arm * sex + age"``. It is code, so
        it must be trusted. By default every column of ``X`` is a term.
    baseline : dict, optional
        ``{column: level}``. It also makes a numeric column a factor. The default is the first
        category, or the first level in sorted order.
    absorb : array-like of shape (n,) or (n, m), optional
        The labels of fixed effects, which are removed without indicator columns.
    sample_weight : array-like of shape (n,), optional
        Non-negative sampling or precision weights. They are not frequencies.
    denominator : array-like of shape (n,) or (n, p), optional
        Model the ratios ``Y[:, j].sum() / denominator[:, j].sum()`` instead of the means.
    std_error : {"HC2", "HC1", "HC3"}, default "HC2"
        The sandwich estimator; with clusters, CR2, CR1 or CR3.
    bootstrap : {"auto", "pairs", "wild", "permutation"}, default "auto"
        "auto" is "pairs", or "wild" if ``weights`` is given, if a coefficient has fewer than 3
        rows, or if the contrasts are too many to refit. "wild" assumes nearly symmetric
        noise, and "permutation" exchangeable rows.
    alternative : {"two-sided", "greater", "less"}, default "two-sided"
        The direction of the t tests.
    weights : {"rademacher", "gaussian", "mammen"} or ndarray of shape (n_resamples, n), optional
        The wild bootstrap's multipliers, or row indices for the other schemes.
    clusters : array-like of shape (n,) or (n, 2), optional
        Labels of correlated rows, for one-way or two-way clustering.
    block_length : int or "auto", optional
        For rows in time order, the length of the blocks that are treated as clusters. A sorted
        date index of Y or X implies ``"auto"``; pass 1 to override that.
    nan_policy : {"raise", "omit"}, default "raise"
        "omit" fits each outcome on the rows where it and the design are observed.
    n_resamples : int, default 1999
        The number of resamples.
    rng : int or numpy.random.Generator, optional
        The seed.
    workers : int, optional
        The number of threads. The result does not depend on it.
    progress : bool, optional
        Whether to show a progress bar; by default only in interactive sessions.

    Returns
    -------
    LinearInference
        One entry for each outcome and contrast, in outcome-major order, named ``outcome:contrast``.
        With one contrast, the names are the outcomes'.

    Raises
    ------
    InputError
        If an argument is invalid, or if no entry can be estimated.

    Warns
    -----
    ValidityWarning
        If the residuals are serially correlated, without ``clusters`` or ``block_length``.

    Notes
    -----
    The pairs bootstrap resamples rows or clusters within the cells of the tested factors, refits
    the contrasts, and studentizes them by the resample's own sandwich covariance. A contrast that
    depends on 2 to 4 rows or clusters gets a conservative t test instead. An entry that is not
    identified, or that depends on one row or cluster, is listed in ``excluded``.

    References
    ----------
    .. [1] Westfall and Young (1993), Resampling-Based Multiple Testing, Wiley.

    Examples
    --------
    >>> import maxboot as mb
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> X = {"arm": ["control", "treated"] * 40, "age": rng.uniform(20, 70, size=80)}
    >>> Y = rng.normal(size=(80, 100))
    >>> Y[1::2, 3] += 2
    >>> result = mb.linear(Y, X, test="arm", rng=0)
    >>> result.names[result.p_adjusted <= 0.05].tolist()
    ['x3']
    """
    check_choice(compare, "compare", Compare)
    check_choice(std_error, "std_error", StdError)
    reject_bootstrap_synonym(bootstrap, "paired", "pairs")
    if check_choice(bootstrap, "bootstrap", Bootstrap) == "auto" and weights is not None:
        bootstrap = "wild"
    omit_missing = should_omit_missing(nan_policy)
    X = as_frame(X, "X") if isinstance(X, Mapping) else X
    source = as_source(Y, "Y")
    check_same_rows(
        Y=Y,
        X=X,
        absorb=absorb,
        sample_weight=sample_weight,
        denominator=denominator,
        clusters=clusters,
    )
    design = encode_design(X, formula, baseline)
    hypotheses = make_hypotheses(design, test, compare)
    values, weight, notes = omit_incomplete_rows(
        design, check_sample_weight(sample_weight), omit_missing
    )
    model = LinearModel(
        values,
        np.vstack([hypothesis.weights for hypothesis in hypotheses]),
        tuple(len(hypothesis.weights) for hypothesis in hypotheses) if compare == "any" else None,
        encode_label_columns(absorb, "absorb"),
        weight,
        encode_clusters(clusters),
        std_error,
    )
    resampler = Resampler.from_keywords(
        len(values),
        DISTRIBUTIONS.get(bootstrap, "rademacher"),
        weights=weights,
        clusters=model.clusters[0] if model.clusters else None,
        n_resamples=n_resamples,
        rng=rng,
        workers=workers,
        progress=progress,
        min_clusters=MIN_UNITS,
    )
    model = absorb_small_levels(model, design)
    has_fixed_units = bootstrap == "permutation" or resampler.weights.supplied is not None
    if block_length is None and not has_fixed_units:
        block_length = _infer_block_length(model, Y, X)
    analysis = analyze_linear_model(
        model,
        source,
        _make_names(source.names, hypotheses),
        resampler,
        bootstrap=bootstrap,
        alternative=alternative,
        block_length=block_length,
        omit_missing=omit_missing,
        denominator=_as_denominator(denominator, source),
        noun="F test" if model.is_joint else "effect",
        notes=(*notes, *list_slope_caveats(design, hypotheses, compare)),
    )
    return analysis.inference.as_kind(
        LinearInference,
        _n_rows=analysis.n_rows,
        _outcome_names=source.names,
        _hypotheses=tuple(hypotheses),
    )


def _infer_block_length(model: LinearModel, Y: Data, X: Data) -> BlockLength:
    """Return "auto" for a date index, unless clusters or small absorbed levels group the rows."""
    if model.clusters or any(map(has_small_levels, model.absorb)):
        return None
    return "auto" if any(is_time_index(get_row_index(data)) for data in (Y, X)) else None


def _as_denominator(denominator: Data, numerator: ArraySource) -> ArraySource | None:
    if denominator is None:
        return None
    source = as_source(denominator, "denominator")
    if source.shape[1] not in (1, numerator.shape[1]):
        raise InputError(
            f"denominator must have one column, or {numerator.shape[1]} like Y; got "
            f"{source.shape[1]}.",
            parameter="denominator",
            value=source.shape,
        )
    names, expected = source.names.tolist(), numerator.names.tolist()
    if names != expected and set(names) == set(expected):
        message = "denominator has the columns of Y in another order."
        raise InputError(message, parameter="denominator", hint="Pass denominator[Y.columns].")
    return source


def _make_names(outcome_names: Names, hypotheses: list[Hypothesis]) -> Names:
    if len(hypotheses) == 1:
        return outcome_names
    count = len(outcome_names) * len(hypotheses)
    hint = "Test fewer contrasts, or analyze the outcomes in parts."
    require_memory(2 * BYTES_PER_COLUMN * count, f"Results for {count:,} tests", hint)
    text = np.dtypes.StringDType()
    suffixes = np.array([f":{hypothesis.name}" for hypothesis in hypotheses], text)
    return np.ravel(np.strings.add(outcome_names.astype(text)[:, None], suffixes))
