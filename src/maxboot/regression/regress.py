"""Simultaneous inference for the coefficients of a regression."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from maxboot.core.data.options import check_block_length
from maxboot.core.inference.result import warn_caveats
from maxboot.core.resampling.keywords import MIN_CLUSTERS
from maxboot.core.resampling.resampler import Resampler
from maxboot.likelihoods.outcomes import Family, check_family, make_outcome
from maxboot.likelihoods.risk_sets import Ties
from maxboot.linear_model.dependence import has_small_levels
from maxboot.linear_model.serial import is_time_index
from maxboot.regression.design import Design
from maxboot.regression.gaussian import regress_gaussian
from maxboot.regression.inputs import RegressionInputs
from maxboot.regression.options import Alpha, Bootstrap, Dof, Penalty, RegressionOptions, StdError
from maxboot.regression.replicates import DEFAULT_DISTRIBUTIONS
from maxboot.regression.result import Regression
from maxboot.utils.errors import InputError
from maxboot.utils.threads import limit_blas_threads
from maxboot.utils.types import Alternative, BlockLength, Columns, Data, NanPolicy, Seed
lazy from maxboot.regression.generalized.api import regress_generalized


@warn_caveats
def regress(
    X: Data | Design,
    y: Data,
    *,
    family: Family = "gaussian",
    offset: Data = None,
    event: Data = None,
    strata: Data = None,
    ties: Ties = "efron",
    bootstrap: Bootstrap = "auto",
    std_error: StdError = "robust",
    penalty: Penalty = "lasso",
    alpha: Alpha = "auto",
    dof: Dof = "adjust",
    targets: Columns = None,
    controls: Columns = None,
    baseline: Mapping[Any, Any] | None = None,
    absorb: Data = None,
    sample_weight: Data = None,
    clusters: Data = None,
    block_length: BlockLength = None,
    nan_policy: NanPolicy = "raise",
    alternative: Alternative = "two-sided",
    weights: Data = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> Regression:
    """Estimate regression coefficients, with simultaneous intervals and adjusted p-values.

    Parameters
    ----------
    X : array_like or data frame of shape (n_rows, n_columns), or Design
        The predictors. There may be more columns than rows. Text and categorical columns are
        factors, coded as indicators named ``factor=level`` against the first level.
    y : array_like of shape (n_rows,)
        The response, or the time for ``family="cox"``. An intercept is always fitted.
    family : {"gaussian", "binomial", "poisson", "cox"}, default "gaussian"
        A linear, logistic, Poisson or Cox model. Estimates are on the link scale.
    offset : array_like of shape (n_rows,), optional
        A known term of the linear predictor, such as log exposure. Not for ``"gaussian"``.
    event : array_like of shape (n_rows,), optional
        For ``"cox"``: 1 for an observed event, 0 for a censored time.
    strata : array_like of shape (n_rows,), optional
        For ``"cox"``: labels of the groups that have their own baseline hazard.
    ties : {"efron", "breslow"}, default "efron"
        For ``"cox"``: the approximation for tied event times.
    bootstrap : {"auto", "wild", "residual", "paired", "linearized", None}, default "auto"
        Multiply the residuals, resample them, resample rows, or multiply without refitting.
        None uses the normal limit with Holm's adjustment. ``"auto"`` is ``"wild"``, except that
        least squares with at most 10 targets uses the default of `linear`.
    std_error : {"robust", "classic"}, default "robust"
        Whether the standard errors allow unequal noise variances.
    penalty : {"lasso", "mcp", "scad"}, default "lasso"
        The penalty of the initial fit.
    alpha : {"auto", "cv"} or float, default "auto"
        Its strength: from the scaled Lasso, cross-validated in each resample, or scikit-learn's
        ``alpha`` on columns scaled to unit mean square.
    dof : {"adjust", "scale", None}, default "adjust"
        ``"adjust"`` corrects estimates, standard errors and resamples for the shrinkage of the
        initial fit; ``"scale"`` only widens the standard errors; None does neither.
    targets : column labels, indices or mask, optional
        The columns to report; by default all. The others stay in the model.
    controls : column labels, indices or mask, optional
        Columns that are never penalized.
    baseline : dict, optional
        ``{column: level}``, to replace a factor's first level as its baseline. It also makes a
        numeric column a factor.
    absorb : array_like or data frame of shape (n_rows,) or (n_rows, n_factors), optional
        Labels of fixed effects, which are fitted but not reported. Only for ``"gaussian"``.
    sample_weight : array_like of shape (n_rows,), optional
        Non-negative sampling or precision weights. Only for ``"gaussian"``.
    clusters : array_like of shape (n_rows,), optional
        Cluster labels. Noise may be correlated within a cluster.
    block_length : int or "auto", optional
        Resample runs of this many rows, for serially correlated noise. A sorted date index of X
        implies ``"auto"``; pass 1 to override that.
    nan_policy : {"raise", "omit"}, default "raise"
        Whether a missing cell in any input is an error, or its row is left out.
    alternative : {"two-sided", "greater", "less"}, default "two-sided"
        The alternative hypothesis for each coefficient.
    weights : {"rademacher", "gaussian", "mammen"} or array_like, optional
        The distribution of the multipliers, or an ``(n_resamples, n_rows)`` array of them (of row
        indices, for the residual and paired bootstraps).
    n_resamples : int, default 1999
        The number of bootstrap resamples.
    rng : int, Generator, BitGenerator or SeedSequence, optional
        The source of randomness. The result's ``seed`` reproduces the run.
    workers : int, optional
        The number of threads; by default all available CPUs.
    progress : bool, optional
        Whether to show a progress bar; by default only in interactive use.

    Returns
    -------
    Regression
        An `Inference` with one entry for each target, and the initial fit.

    Raises
    ------
    InputError
        If an input has missing cells, if there are fewer than 10 rows or clusters, if y is constant
        or an exact linear function of X, or if an option is invalid.

    Warns
    -----
    ValidityWarning
        If the residuals are serially correlated, or the options ignore the initial fit's bias.

    Notes
    -----
    With an initial fit ``b0``, its residuals ``e``, and the residual ``z_j`` of a Lasso of column
    j on the others, the de-biased estimate is ``b0_j + z_j'e / z_j'x_j``. Each resample refits
    ``b0``, so the distribution of the maximum t statistic includes the remaining bias.
    The indicators of factors with many levels are not penalized, however they are coded.

    With the default ``penalty`` and ``alpha``, least squares replaces the Lasso if there are four
    rows for each column, or if it is possible and the data contradict sparsity.

    References
    ----------
    Dezeure, Bühlmann and Zhang (2017). High-dimensional simultaneous inference with the bootstrap.

    Examples
    --------
    >>> import numpy as np, maxboot as mb
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(80, 200))
    >>> result = mb.regress(X, 2 * X[:, 5] + rng.normal(size=80), rng=0)
    >>> result.names[result.p_adjusted <= 0.05].tolist()
    ['x5']
    """
    if isinstance(bootstrap, str) and bootstrap == "auto" and weights is not None:
        bootstrap = "wild"
    options = RegressionOptions(bootstrap, std_error, penalty, alpha, dof, alternative)
    check_family(family, offset=offset, event=event, strata=strata, ties=ties)
    block_length = check_block_length(block_length)
    if family != "gaussian":
        _reject_keywords(family, absorb=absorb, sample_weight=sample_weight)
    if clusters is not None and block_length is not None:
        hint = "Clusters already allow any correlation within them."
        raise InputError(
            "clusters and block_length can't be combined.", parameter="block_length", hint=hint
        )
    if np.ndim(clusters) == 2 and (column_count := np.shape(clusters)[1]) > 1:
        raise InputError(
            f"clusters must be one column of labels in regress; got {column_count} columns.",
            parameter="clusters",
            hint="For two-way clustering, use linear.",
        )
    options.check_resampling(weights, clusters is not None or block_length not in (None, 1))
    inputs = RegressionInputs.from_keywords(
        X, targets, controls, nan_policy, baseline,
        y=y, offset=offset, event=event, strata=strata,
        absorb=absorb, sample_weight=sample_weight, clusters=clusters,
    )  # fmt: skip
    row_data, clusters = inputs.row_data, inputs.row_data["clusters"]
    if clusters is None and block_length is None and options.allows_dependent_rows:
        clusters, block_length = _infer_dependence(inputs, weights)
    resampler = Resampler.from_keywords(
        inputs.nuisance.n_rows,
        DEFAULT_DISTRIBUTIONS[bootstrap] if family == "gaussian" else "gaussian",
        weights=weights,
        clusters=clusters,
        n_resamples=n_resamples,
        rng=rng,
        workers=workers,
        progress=progress,
    )
    with limit_blas_threads():
        if family == "gaussian":
            return regress_gaussian(inputs, options, resampler, block_length)
        keywords = {name: row_data[name] for name in ("offset", "event", "strata")}
        outcome = make_outcome(family, row_data["y"], ties=ties, **keywords)
        result = regress_generalized(
            inputs.make_design(), outcome, inputs.targets, options, resampler, block_length
        )
    return replace(result, notes=(*inputs.notes, *result.notes))


def _infer_dependence(inputs: RegressionInputs, weights: Data) -> tuple[Data, BlockLength]:
    """Return the clusters that small absorbed levels imply, or the blocks that dates imply."""
    if weights is not None and not isinstance(weights, str):
        return None, None  # Supplied weights fix the resampling units.
    factors = [codes for codes in inputs.nuisance.absorb if has_small_levels(codes)]
    finest = max(factors, key=lambda codes: codes.max(), default=None)
    if finest is not None and finest.max() + 1 >= MIN_CLUSTERS:
        return finest, None
    return None, "auto" if is_time_index(inputs.predictors.row_index) else None


def _reject_keywords(family: Family, **keywords: object) -> None:
    for parameter, value in keywords.items():
        if value is not None:
            raise InputError(
                f'{parameter} applies only to family="gaussian"; got family={family!r}.',
                parameter=parameter,
                hint="Pass the factor as a categorical column of X: with few events for each "
                "level it is conditioned on."
                if parameter == "absorb"
                else "Leave it out.",
            )
