"""Logistic, Poisson and Cox regression beside skein-glm, which does no bootstrap."""

from functools import partial

import numpy as np

import maxboot as mb
from benchmarks.harness import compare_timings
from studies.generalized import fit_skein
from studies.generalized_models import draw_columns, draw_outcome


def generate_rows():
    X, _ = draw_columns("Toeplitz 0.5", 200, 1000)
    for outcome, size in ("binary", 1.0), ("survival", 0.7), ("Poisson", 0.4):
        keywords, _ = draw_outcome(np.random.default_rng(0), X, outcome, 5, size)
        call = partial(mb.regress, X, **keywords, rng=0, workers=1)
        # On these counts skein-glm does not finish within 40 seconds.
        peers = {} if outcome == "Poisson" else {"skein-glm": partial(fit_skein, X, **keywords)}
        yield compare_timings(f"regress, {keywords['family']}", "200 x 1,000", call, peers=peers)
