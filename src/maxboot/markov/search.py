"""The search for the global maximum of the likelihood."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from maxboot.markov.em import Fits, Models, run_em
from maxboot.markov.emissions.protocol import Emission, ParametricEmission
from maxboot.markov.separation import separate_emissions
from maxboot.markov.series import Series
from maxboot.markov.starts import draw_starts, make_start, split_states

MAX_SEARCH_ROWS = 20_000
"""Starts are compared on a subsample of this size, and the best is refined on all rows."""
RANDOM_START_ROWS = 50_000
"""Random starts times rows. Short series have more local maxima, and cost less for each start."""
MIN_RANDOM_STARTS, MAX_RANDOM_STARTS = 4, 500
FIRST_ROUND_ITERATIONS = 8
ROUND_FACTOR = 3
"""Each round divides the number of starts by this, and doubles their iterations."""
MAX_FINAL_ITERATIONS = 5000
MAX_FINAL_ROW_ITERATIONS = 10**8


def generate_fits(series: Series, emission: Emission, rng: np.random.Generator) -> Iterator[Fits]:
    """Yield the best fit found for 1, 2, ... states. `refine_fit` runs one to convergence."""
    series = series.take_subsample(MAX_SEARCH_ROWS)
    weights = np.ones((1, series.n_rows))
    start = make_start(series, emission, weights, np.ones((1, 1)), np.ones(1))
    best = run_em(series, emission, start, FIRST_ROUND_ITERATIONS)
    yield best
    # Smoothing removes the narrow local maxima that a parametric likelihood has.
    budget = RANDOM_START_ROWS if isinstance(emission, ParametricEmission) else 0
    random_count = min(max(budget // series.n_rows, MIN_RANDOM_STARTS), MAX_RANDOM_STARTS)
    for n_states in count(2):
        splits = split_states(series, emission, best.models)
        starts = draw_starts(series, emission, n_states, random_count, rng)
        best = _run_successive_halving(series, emission, Models.concatenate([splits, starts]))
        yield best


def refine_fit(series: Series, emission: Emission, fit: Fits) -> Fits:
    """Run EM to convergence on all rows, unless that collapses a state."""
    max_iterations = min(MAX_FINAL_ITERATIONS, max(MAX_FINAL_ROW_ITERATIONS // series.n_rows, 50))
    refined = run_em(series, emission, fit.models, max_iterations)
    if refined.is_collapsed[0]:
        return run_em(series, emission, fit.models, 0)
    if isinstance(emission, ParametricEmission) or fit.models.n_states == 1:
        return refined
    return separate_emissions(series, emission, refined)


def _run_successive_halving(series: Series, emission: Emission, starts: Models) -> Fits:
    iterations = FIRST_ROUND_ITERATIONS
    while True:
        fits = run_em(series, emission, starts, iterations)
        if len(starts) <= ROUND_FACTOR:
            return fits.take_best()
        starts, iterations = fits.take_best(-(-len(starts) // ROUND_FACTOR)).models, 2 * iterations
