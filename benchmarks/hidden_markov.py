"""`hidden_markov`, order and fit together, against hmmlearn's search over orders and starts."""

import logging
from functools import partial

import numpy as np
import sklearn.cluster  # noqa: F401  # Loads the OpenMP pool of hmmlearn, so that it is limited.
lazy from hmmlearn.hmm import GaussianHMM

import maxboot as mb
from benchmarks.harness import compare_timings
from studies.hidden_markov import EMISSIONS, simulate_chain

# Rows and states.
SIZES = [(1000, 2), (1000, 4), (10**6, 3)]


def search_hmmlearn(y):
    """Return the best BIC of 1 to 5 states from 10 starts, with the faster "scaling" recursion."""
    logging.getLogger("hmmlearn").setLevel(logging.ERROR)
    models = (
        GaussianHMM(n_states, n_iter=100, implementation="scaling", random_state=seed).fit(y)
        for n_states in range(1, 6)
        for seed in range(10)
    )
    return min(model.bic(y) for model in models)


def generate_rows():
    for n_rows, n_states in SIZES:
        rng = np.random.default_rng(0)
        y = EMISSIONS["Gaussian"](rng, simulate_chain(rng, n_states, n_rows))[:, None]
        peers = {"hmmlearn": partial(search_hmmlearn, y)} if n_rows <= 1000 else {}
        size, call = (
            f"{n_rows:,} x 1, order {n_states}",
            partial(mb.hidden_markov, y, rng=0, workers=1),
        )
        yield compare_timings("hidden_markov", size, call, peers=peers)
        if n_states == 2:
            yield compare_timings(
                "hidden_markov, gaussian", size, partial(call, emission="gaussian"), peers=peers
            )
