"""Selection of the columns of a sparse linear model, with the bootstrap maximum as threshold."""

from functools import partial
from typing import Literal

import numpy as np

from maxboot.core.data.frames import check_same_rows
from maxboot.core.data.options import check_choice, check_level
from maxboot.core.inference.quantiles import compute_critical_values
from maxboot.core.resampling.reducers import Block
from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.weights import Weights
from maxboot.feature_selection.candidates import CandidateFit
from maxboot.feature_selection.result import FeatureSelection
from maxboot.feature_selection.stepwise import StepwiseSearch
from maxboot.linalg.lasso import Gram, Responses, solve_lasso
from maxboot.regression.standardize import StandardizedColumns, StandardizedResponse, to_input_units
from maxboot.utils.formatting import format_list
from maxboot.utils.threads import limit_blas_threads
from maxboot.utils.types import Data, Floats, Seed

MIN_ALPHA = 1e-9  # The response has unit variance.
PROXY_CORRELATION = 0.95


def select_features(
    X: Data,
    y: Data,
    *,
    level: float = 0.95,
    fit: Literal["stepwise", "lasso"] = "stepwise",
    clusters: Data = None,
    weights: Data = None,
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> FeatureSelection:
    """Select the columns of a sparse linear model, without a tuning parameter.

    Parameters
    ----------
    X : array_like or data frame of shape (n_rows, n_columns)
        The predictors. There may be far more columns than rows.
    y : array_like of shape (n_rows,)
        The response.
    level : float, default 0.95
        The probability that no null column is added, once the true columns are selected.
    fit : {"stepwise", "lasso"}, default "stepwise"
        Least squares on the selected columns, or the Lasso at the calibrated penalty, which
        shrinks and keeps more of a correlated group.
    clusters : array_like of shape (n_rows,), optional
        Cluster labels. Noise may be correlated within a cluster.
    weights : {"rademacher", "gaussian", "mammen"} or array_like, optional
        The distribution of the multipliers, or an ``(n_resamples, n_rows)`` array of them.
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
    FeatureSelection
        The support, its fit, and the statistic of every column.

    Raises
    ------
    InputError
        If X or y has missing cells, if there are fewer than 10 rows or clusters, if y is constant,
        or if an option is invalid.

    Notes
    -----
    Forward and backward passes alternate until the smallest t statistic in the support exceeds
    the ``level`` quantile of the largest among all candidates, under both the wild bootstrap and
    permutation of the residuals.

    References
    ----------
    Zhang (2017). Beyond Gaussian approximation: bootstrap in large scale simultaneous inference.
    Van Dantzig Seminar, Amsterdam.

    Examples
    --------
    >>> import numpy as np, maxboot as mb
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(100, 500))
    >>> mb.select_features(X, X[:, 3] - X[:, 8] + rng.normal(size=100), rng=0).support
    array([3, 8])
    """
    check_choice(fit, "fit", ("stepwise", "lasso"))
    level = check_level(level)
    design, response = StandardizedColumns.from_data(X), StandardizedResponse.from_data(y)
    check_same_rows(X=X, y=y, clusters=clusters)
    columns, values = design.columns, response.values
    resampler = Resampler.from_keywords(
        len(values),
        "rademacher",
        weights=weights,
        clusters=clusters,
        n_resamples=n_resamples,
        rng=rng,
        workers=workers,
        progress=progress,
    )
    with limit_blas_threads():
        search = StepwiseSearch(columns, values, resampler, level)
        support = search.find_support()
        alpha = _calibrate_penalty(search.fit_support(support), resampler, level)
        coef = np.zeros(len(columns))
        if fit == "lasso":
            gram = Gram.without_matrix(columns)
            responses = Responses.from_values(gram, values[None])
            coef = solve_lasso(gram, responses, alpha, np.ones_like(coef)).coef[0]
            support = np.flatnonzero(coef).tolist()
        else:
            coef[support] = np.linalg.lstsq(columns[support].T, values)[0]
        final = search.fit_support(support)
        chunks = resampler.executor.map_tasks(final.compute_statistics, final.column_chunks)
        statistics = np.concatenate(list(chunks))
        statistics[support] = search.compute_member_statistics(support)

    statistic = np.full(len(design.names), np.nan)
    statistic[design.kept] = statistics
    slopes, intercept = to_input_units(coef, design, response)
    return FeatureSelection(
        names=design.names,
        support=design.kept[support],
        coef=slopes,
        intercept=intercept,
        statistic=statistic,
        alpha=alpha * response.scale,
        level=level,
        seed=resampler.weights.seed,
        excluded={design.names[index]: str(reason) for index, reason in design.excluded.items()},
        notes=_describe_proxies(design, support),
        method=_describe_method(fit, resampler, level),
    )


def _calibrate_penalty(fit: CandidateFit, resampler: Resampler, level: float) -> float:
    """Return the penalty at which a null column enters with probability ``1 - level``."""
    n_columns, n_rows = fit.columns.shape
    noise = fit.residuals / np.sqrt(n_rows * (n_rows - 1 - fit.basis.shape[1]))
    terms = np.multiply(fit.columns, noise, dtype=np.float32, casting="same_kind")
    compute_block = partial(_compute_maxima, terms, resampler.weights)
    maxima = resampler.collect_replicates(compute_block, 4 * max(n_columns, n_rows))
    return max(MIN_ALPHA, float(compute_critical_values(maxima, level)))


def _compute_maxima(terms: Floats, weights: Weights, block: Block) -> Floats:
    multipliers = weights.get_block(block.resamples, dtype=np.float32)
    return np.asarray(np.abs(multipliers @ terms.T).max(axis=1))


def _describe_proxies(design: StandardizedColumns, support: list[int]) -> tuple[str, ...]:
    names, notes = design.names[design.kept], []
    correlations = Gram.without_matrix(design.columns).get_rows(np.array(support, np.intp))
    for column, correlation in zip(support, correlations, strict=True):
        others = np.setdiff1d(np.flatnonzero(np.abs(correlation) > PROXY_CORRELATION), support)
        if len(others):
            notes.append(
                f"{names[column]} may be a proxy for {format_list(names[others])}: their "
                f"correlation exceeds {PROXY_CORRELATION}."
            )
    return tuple(notes)


def _describe_method(fit: str, resampler: Resampler, level: float) -> str:
    method = (
        "Columns were added to and removed from a least-squares fit until the smallest t statistic "
        f"exceeded the {100 * level:g}% quantile of the largest among all candidates in "
        f"{resampler.describe_weights()} (wild bootstrap)"
    )
    if resampler.weights.clusters is None and resampler.weights.supplied is None:
        method += ", and in as many permutations of the residuals"
    if fit == "lasso":
        method += (
            ". The reported fit is the Lasso whose penalty is that quantile of the largest "
            "correlation between a column and the resampled residuals"
        )
    return method + "."
