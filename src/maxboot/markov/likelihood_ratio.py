"""Likelihood ratio tests of the number of states, calibrated by a parametric bootstrap."""

from functools import partial

import numpy as np

from maxboot.core.resampling.reducers import Block
from maxboot.core.resampling.resampler import Resampler
from maxboot.core.resampling.weights import Weights, make_generator
from maxboot.markov.em import Fits, Models, run_em
from maxboot.markov.emissions.protocol import ParametricEmission
from maxboot.markov.order import OrderTests
from maxboot.markov.recursions import simulate_states
from maxboot.markov.search import generate_fits, refine_fit
from maxboot.markov.series import Series
from maxboot.markov.starts import split_states
from maxboot.utils.types import Floats

MAX_SIMULATED_ROWS = 4000
"""The null distribution hardly depends on the length, so longer series are simulated at this."""
SPLIT_ITERATIONS, FINAL_ITERATIONS = 4, 15
RESAMPLES_PER_BLOCK = 8


def run_likelihood_ratio_tests(
    series: Series,
    emission: ParametricEmission,
    max_states: int,
    resampler: Resampler,
    level: float,
    rng: np.random.Generator,
) -> tuple[OrderTests | None, Fits]:
    """Test increasing orders until one is accepted. Return the tests and the last order's fit.

    The sequence also ends at ``max_states``, and before an order whose fit has a collapsed state.
    """
    template = series.take_subsample(MAX_SIMULATED_ROWS)
    statistics, replicates = [], []
    fits = (refine_fit(series, emission, fit) for fit in generate_fits(series, emission, rng))
    tests, fit = None, next(fits)
    while not fit.is_collapsed[0]:
        n_states = fit.models.n_states
        statistics.append(compute_likelihood_ratio(series, emission, fit.models))
        weights = resampler.spawn(n_states).weights
        compute_block = partial(_compute_block, template, emission, fit.models, weights)
        replicates.append(
            resampler.collect_replicates(compute_block, 1, max_resamples=RESAMPLES_PER_BLOCK)
        )
        tests = OrderTests.from_replicates(np.array(statistics), np.array(replicates), level)
        if tests.is_accepted[-1] or n_states == max_states:
            break
        if (larger := next(fits)).is_collapsed[0]:
            break
        fit = larger
    return tests, fit


def compute_likelihood_ratio(series: Series, emission: ParametricEmission, model: Models) -> float:
    """Return twice the gain in log-likelihood from the best split of one of ``model``'s states.

    The search is short, but the same for the data and for each replicate, so the test is valid.
    """
    null_fit = run_em(series, emission, model, SPLIT_ITERATIONS)
    splits = split_states(series, emission, null_fit.models)
    best_split = run_em(series, emission, splits, SPLIT_ITERATIONS).take_best()
    larger_fit = run_em(series, emission, best_split.models, FINAL_ITERATIONS)
    return 2 * float(larger_fit.log_likelihoods[0] - null_fit.log_likelihoods[0])


def _compute_block(
    template: Series, emission: ParametricEmission, model: Models, weights: Weights, block: Block
) -> Floats:
    ratios = []
    for resample in range(block.resamples.start, block.resamples.stop):
        rng = make_generator(weights.seed, weights.stream, resample)
        uniforms = rng.random(template.n_rows)
        states = simulate_states(uniforms, model.initial[0], model.transition[0], template.is_start)
        values = emission.simulate_values(model.parameters, states, rng)
        values[~template.is_observed] = np.nan
        ratios.append(compute_likelihood_ratio(Series(values, template.is_start), emission, model))
    return np.array(ratios)
