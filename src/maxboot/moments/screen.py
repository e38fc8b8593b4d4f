"""Marginal associations of many columns with one response."""

from typing import Literal

from maxboot.core.data.frames import check_same_rows
from maxboot.core.data.options import as_seed, check_choice
from maxboot.core.data.sources import as_source
from maxboot.core.inference.result import warn_caveats
from maxboot.core.resampling.executors import Executor
from maxboot.likelihoods.outcomes import Family, check_family
from maxboot.likelihoods.risk_sets import Ties
from maxboot.moments.likelihood_inputs import ScreeningInputs
from maxboot.moments.likelihood_screen import screen_likelihood
from maxboot.moments.options import Bootstrap, Options
from maxboot.moments.screen_analysis import run_screening
from maxboot.moments.screening import Screening
from maxboot.utils.errors import InputError
from maxboot.utils.types import Alternative, BlockLength, Columns, Data, NanPolicy, Seed

type Design = Literal["random", "fixed"]
type Kind = Literal["covariance", "correlation"]


@warn_caveats
def screen(
    X: Data,
    y: Data,
    *,
    family: Family = "gaussian",
    controls: Columns | Data = None,
    offset: Data = None,
    event: Data = None,
    strata: Data = None,
    ties: Ties = "efron",
    design: Design = "random",
    kind: Kind = "covariance",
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
) -> Screening:
    """Test each column's association with a response, all at once.

    Parameters
    ----------
    X : array_like of shape (n_rows, n_columns)
        An array, data frame, memory map, sparse matrix, or Zarr or Dask array.
    y : array_like of shape (n_rows,)
    family : {"gaussian", "binomial", "poisson", "cox"}, default "gaussian"
        The other families add each column in turn to a logistic, Poisson or Cox model, and
        estimate its log odds, rate or hazard ratio. They take none of ``design``, ``kind``,
        ``bootstrap``, ``studentize`` and ``block_length``.
    controls : column labels, or array_like of shape (n_rows, n_controls), optional
        The covariates of that model: columns of X, or a table that may hold factors.
    offset, event, strata : array_like of shape (n_rows,), optional
    ties : {"efron", "breslow"}, default "efron"
        These keywords are described under `regress`.
    design : {"random", "fixed"}, default "random"
        "random" targets the population that the rows came from. "fixed" targets the expected
        estimate given ``X``: only the residuals of a sparse pilot fit are resampled.
    kind : {"covariance", "correlation"}, default "covariance"
        The covariance of column j is ``x_j @ y / n``, with both centered. "correlation" needs a
        random design.
    bootstrap : {"empirical", "single", "wild", "permutation"}, default "empirical"
        "permutation" permutes ``y``. Its p-values are exact for a stronger null hypothesis, that
        a column is independent of ``y``; the intervals remain those of the empirical bootstrap.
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
    Screening
        A `GeneralizedScreening` unless ``family`` is "gaussian".

    Raises
    ------
    InputError
        If ``y`` is not one varying column with the rows of ``X``, and as for `means`.

    Notes
    -----
    A covariance is resampled as a mean of products [1]_. It is zero exactly when the correlation
    is, so in a random design with up to 1,000 units both kinds get the p-values of the more
    powerful test of correlations.

    References
    ----------
    .. [1] Zhang, C.-H. (2017). Beyond Gaussian approximation: bootstrap in large scale
       simultaneous inference. Van Dantzig Seminar, Amsterdam.

    Examples
    --------
    >>> import numpy as np, maxboot as mb
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(400, 1000))
    >>> y = X[:, 4] + rng.normal(size=400)
    >>> mb.screen(X, y, rng=0).retained(strength=0.8).tolist()
    ['x4']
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
        rng=as_seed(rng),  # The tests and the intervals use the same seed.
        executor=Executor(workers, progress),
    )
    check_family(family, offset=offset, event=event, strata=strata, ties=ties)
    if family != "gaussian":
        _check_likelihood_options(design, kind, options)
        source = as_source(X, "X")
        row_data = {"y": y, "offset": offset, "event": event, "strata": strata}
        inputs = ScreeningInputs.from_keywords(
            X, source, family, ties, controls, nan_policy, clusters=clusters, **row_data
        )
        return screen_likelihood(source, inputs, options)
    if controls is not None:
        hint = "For a linear model, call linear with X as the outcomes, and test y."
        message = 'controls needs family="binomial", "poisson" or "cox".'
        raise InputError(message, parameter="controls", hint=hint)
    is_fixed = check_choice(design, "design", Design) == "fixed"
    is_correlation = check_choice(kind, "kind", Kind) == "correlation"
    if is_fixed and is_correlation:
        message, hint = 'kind="correlation" needs design="random".', "Or standardize X and y first."
        raise InputError(message, parameter="kind", value=kind, hint=hint)
    if options.is_permutation and options.has_grouped_rows:
        message = "Rows in clusters or blocks are not exchangeable, so they can't be permuted."
        raise InputError(message, parameter="bootstrap", value=bootstrap, hint="Use the default.")
    table, response = as_source(X, "X"), as_source(y, "y")
    check_same_rows(X=X, y=y, clusters=clusters)
    if response.shape[1] != 1:
        raise InputError(f"y must be one column; its shape is {response.shape}.", parameter="y")
    return run_screening(table, response, is_fixed, is_correlation, options)


def _check_likelihood_options(design: Design, kind: Kind, options: Options) -> None:
    values_and_defaults = {
        "design": (design, "random"),
        "kind": (kind, "covariance"),
        "bootstrap": (options.bootstrap, "empirical"),
        "studentize": (options.studentize, True),
        "block_length": (options.block_length, None),
    }
    for parameter, (value, default) in values_and_defaults.items():
        if value != default:
            message = f'{parameter}={value!r} applies only to family="gaussian".'
            raise InputError(message, parameter=parameter, value=value, hint="Leave it out.")
