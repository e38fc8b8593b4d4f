"""The public function `hidden_markov`."""

from collections.abc import Callable
from itertools import islice
from typing import Literal

import numpy as np

from maxboot.core.data.options import check_choice, check_count, check_level, make_option_error
from maxboot.core.inference.quantiles import get_critical_rank
from maxboot.core.inference.result import warn_caveats
from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.weights import make_generator
from maxboot.markov.em import Fits
from maxboot.markov.emissions.gaussian import GaussianEmission
from maxboot.markov.emissions.nonparametric import NonparametricEmission
from maxboot.markov.emissions.poisson import PoissonEmission
from maxboot.markov.emissions.protocol import Emission, ParametricEmission
from maxboot.markov.inputs import read_inputs
from maxboot.markov.likelihood_ratio import run_likelihood_ratio_tests
from maxboot.markov.order import OrderTests
from maxboot.markov.rank_test import run_rank_tests
from maxboot.markov.result import HiddenMarkov
from maxboot.markov.search import generate_fits, refine_fit
from maxboot.markov.series import Series
from maxboot.markov.summary import build_result
from maxboot.utils.errors import InputError
from maxboot.utils.threads import limit_blas_threads
from maxboot.utils.types import Data, NanPolicy, Seed

type EmissionName = Literal["nonparametric", "gaussian", "poisson"]

EMISSIONS: dict[str, Callable[[Series], Emission]] = {
    "nonparametric": NonparametricEmission.from_series,
    "gaussian": GaussianEmission.from_series,
    "poisson": PoissonEmission.from_series,
}
STATE_LIMIT = 20
RANK_TEST_RESAMPLES, LIKELIHOOD_RATIO_RESAMPLES = 999, 79


@warn_caveats
def hidden_markov(
    y: Data,
    n_states: int | None = None,
    *,
    emission: EmissionName = "nonparametric",
    lengths: Data = None,
    max_states: int = 8,
    level: float = 0.975,
    nan_policy: NanPolicy = "raise",
    n_resamples: int | None = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool | None = None,
) -> HiddenMarkov:
    """Choose the number of states of a hidden Markov model, fit it, and decode the states.

    Parameters
    ----------
    y : array_like or data frame, shape (n,) or (n, d)
        Equally spaced observations in rows. A pandas input with a date index is analyzed in date
        order.
    n_states : int, optional
        The number of states. By default it is the smallest that the data do not reject.
    emission : {"nonparametric", "gaussian", "poisson"}, default "nonparametric"
        The distribution of a row given its state. The default assumes no shape.
    lengths : array_like of int, optional
        The row counts of independent sequences that are concatenated in ``y``.
    max_states : int, default 8
        The largest number of states to test, at most 20.
    level : float, default 0.975
        The probability that the chosen number of states is not too large.
    nan_policy : {"raise", "omit"}, default "raise"
        With "omit", missing cells are unobserved. Their rows keep their time step and get a state.
    n_resamples : int, optional
        The number of resamples in each test: 999 by default, or 79 for a parametric ``emission``.
    rng : int, Generator, BitGenerator or SeedSequence, optional
        The source of randomness, for the resamples and the EM starts.
    workers : int, optional
        The number of threads; by default, one for each CPU.
    progress : bool, optional
        Whether to show a progress bar; by default, in long interactive runs.

    Returns
    -------
    HiddenMarkov
        The fitted model, the state probabilities, the decoded path and the test of each order.

    Raises
    ------
    InputError
        If ``y`` has fewer than 20 rows, more than 100 columns or no column that varies, if its
        values are impossible for ``emission``, or if every fit has a collapsed state.

    Warns
    -----
    ValidityWarning
        If the series is not a hidden Markov chain of the fitted order, as with a trend or an
        autoregression.

    Notes
    -----
    With ``k`` states, the covariance between functions of the past and of the present has rank at
    most ``k - 1``, whatever the emissions. The default tests that rank with a multiplier bootstrap.
    A parametric ``emission`` uses likelihood ratios and a parametric bootstrap instead. Models are
    fitted by EM from many starts, and decoded by the Viterbi algorithm.

    References
    ----------
    Spokoiny, V. and Willrich, N. (2015). Bootstrap tuning in model choice problem. SFB 649, Motzen.

    Examples
    --------
    >>> import numpy as np, maxboot as mb
    >>> states = np.tile(np.repeat([0, 1], 25), 10)
    >>> y = 4 * states + np.random.default_rng(0).exponential(size=500)
    >>> fit = mb.hidden_markov(y, rng=0)
    >>> fit.n_states, fit.means.round().ravel()
    (2, array([1., 5.]))
    """
    check_choice(emission, "emission", EmissionName)
    level, max_states = check_level(level), _check_state_count(max_states, "max_states")
    if n_states is not None:
        n_states = _check_state_count(n_states, "n_states")
    inputs = read_inputs(y, lengths, nan_policy)
    family = EMISSIONS[emission](inputs.series)
    series = Series(family.encode_values(inputs.series.values), inputs.series.is_start)
    if n_resamples is None:
        is_parametric = isinstance(family, ParametricEmission)
        default = LIKELIHOOD_RATIO_RESAMPLES if is_parametric else RANK_TEST_RESAMPLES
        n_resamples = max(default, round(2 / (1 - level)) - 1)
    resampler = Resampler.from_keywords(
        series.n_rows,
        "rademacher",
        n_resamples=n_resamples,
        rng=rng,
        workers=workers,
        progress=progress,
    )
    start_rng = make_generator(resampler.weights.seed)

    tests: OrderTests | None = None
    with limit_blas_threads():
        if n_states is not None:
            fit = next(islice(generate_fits(series, family, start_rng), n_states - 1, None))
            fit = refine_fit(series, family, fit)
        else:
            get_critical_rank(level, resampler.n_resamples)  # Refuses before any fit.
            if isinstance(family, ParametricEmission):
                tests, fit = run_likelihood_ratio_tests(
                    series, family, max_states, resampler, level, start_rng
                )
            else:
                tests = run_rank_tests(inputs.series, max_states, resampler, level)
                fit = _fit_up_to(series, family, tests.n_states, start_rng)
        if fit.is_collapsed[0]:
            raise InputError(
                f"Every {emission} fit with n_states={fit.models.n_states} has a collapsed state: "
                "one with almost no rows, or with no variance in some direction.",
                parameter="n_states",
                value=fit.models.n_states,
                hint="Use fewer states. Outliers, repeated values and collinear columns need "
                'emission="nonparametric".',
            )
        return build_result(inputs, series, emission, family, fit, tests, resampler, level)


def _check_state_count(value: object, parameter: str) -> int:
    if (count := check_count(value, parameter)) > STATE_LIMIT:
        raise make_option_error(parameter, f"at most {STATE_LIMIT}", value)
    return count


def _fit_up_to(series: Series, emission: Emission, n_states: int, rng: np.random.Generator) -> Fits:
    """Return the fit with the most states, up to ``n_states``, that has no collapsed state."""
    fits = list(islice(generate_fits(series, emission, rng), n_states))
    return refine_fit(series, emission, [fit for fit in fits if not fit.is_collapsed[0]][-1])
